import { revokeFully } from '../api/client.ts'
import type { Revocation } from '../joins/revoke.ts'
import { EXIT } from './io/exit.ts'
import { count, section, table } from './io/layout.ts'
import { remark, show } from './io/output.ts'
import type { ApiOptions } from './options.ts'

export interface RevokeOptions extends ApiOptions {
  reason?: string
}

/**
 * `revokeFully` for a rotation that also revokes. Each repeat rotates again, which is harmless, because nobody has seen the
 * pass or key that the last call made. Returns the first answer as well as the total.
 */
export async function rotateFully<T extends { revocation?: Revocation }>(rotate: () => Promise<T>) {
  const first = await rotate()
  let last = first
  const again = async () => {
    last = await rotate()
    return last.revocation as Revocation
  }
  const revocation = first.revocation && (await revokeFully(again, first.revocation))
  return { first, total: { ...last, revocation } }
}

/** `which` names the tokens that it was about, as the cluster may have others that still work. */
export function describeRevocation(revocation: Revocation, which = 'such token'): string {
  const { complete, deleted, failed, remaining, tokensValidUntil, stillTrusted, clashes = [], unpinned } = revocation
  const lines = [
    `Deleted ${count(deleted.length, 'token')}.`,
    remaining > 0 && `${count(remaining, 'token')} left.`,
    complete ? `No ${which} works after ${tokensValidUntil}.` : `A token may work until ${tokensValidUntil}.`,
    unpinned > 0 && `${count(unpinned, 'join')} had an unpinned token: look for Nodes that you do not know.`,
    revocation.remains,
  ]
  const trusted = table(stillTrusted, {
    NODE: ({ nodeName }) => nodeName,
    REGISTERED: ({ registered }) => (registered ? 'yes' : 'no'),
    JOIN: ({ join }) => join,
  })
  return (
    lines.filter(Boolean).join(' ') +
    section('Failed', failed.map(({ tokenId, detail }) => (tokenId ? `${tokenId}: ${detail}` : detail)).join('\n')) +
    section('Still trusted, until evicted with kubejoin node evict NAME', stillTrusted.length ? trusted : '') +
    section('Clashes, for which see the runbook', clashes.map(({ detail }) => detail).join('\n'))
  )
}

/** Makes the command fail if a token may be left. */
export function requireComplete({ complete }: Revocation, fix = 'Run the same command again.'): void {
  if (complete) return
  remark(`kubejoin: The revocation is partial. ${fix}`)
  process.exitCode = EXIT.finding
}

/** `done` is what to say if it is complete, such as `Revoked grant "workers".` */
export async function showRevocation(options: ApiOptions, revocation: Revocation, done: string): Promise<void> {
  await show(options, revocation, () => `${revocation.complete ? done : 'PARTIAL.'} ${describeRevocation(revocation)}`)
  requireComplete(revocation)
}
