import { untilComplete } from '../api/client.ts'
import type { Revocation } from '../containment/report.ts'
import { EXIT } from './io/exit.ts'
import { count, section, table } from './io/layout.ts'
import { remark, show } from './io/output.ts'
import type { ApiOptions } from './options.ts'

export interface RevokeOptions extends ApiOptions {
  reason?: string
  dryRun?: boolean
}

/**
 * `untilComplete` for a rotation that also revokes. Each repeat rotates again, which is harmless, because nobody has seen the
 * pass or key that the last call made. Returns the first answer as well as the total.
 */
export async function rotateFully<T extends { revocation?: Revocation }>(rotate: () => Promise<T>) {
  const first = await rotate()
  return { first, total: await untilComplete(rotate, first) }
}

/** `which` names the tokens that it was about, as the cluster may have others that still work. */
export function describeRevocation(revocation: Revocation, which = 'such token'): string {
  const {
    dryRun,
    complete,
    deleted,
    failed,
    remaining,
    tokensValidUntil,
    stillTrusted,
    clashes = [],
    unpinned,
  } = revocation
  const lines = [
    dryRun
      ? `It will delete ${count(deleted.length, 'token')}${deleted.length ? `: ${deleted.join(', ')}` : ''}.`
      : `Deleted ${count(deleted.length, 'token')}.`,
    remaining > 0 && `${count(remaining, 'token')} left.`,
    !dryRun &&
      (complete ? `No ${which} works after ${tokensValidUntil}.` : `A token may work until ${tokensValidUntil}.`),
    unpinned > 0 && `${count(unpinned, 'unpinned token')} could take any name: look for Nodes that you do not know.`,
    revocation.remains,
  ]
  const trusted = table(stillTrusted, {
    NODE: ({ nodeName }) => nodeName,
    REGISTERED: ({ registered, released }) => (registered ? 'yes' : released ? 'removed, but can again' : 'no'),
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
export function requireComplete({ complete, dryRun }: Revocation, fix = 'Run the same command again.'): void {
  if (complete) return
  remark(`kubejoin: The ${dryRun ? 'preview' : 'revocation'} is partial. ${fix}`)
  process.exitCode = EXIT.finding
}

/** `done` is what to say if it is complete, such as `Revoked grant "workers".` */
export async function showRevocation(options: ApiOptions, revocation: Revocation, done: string): Promise<void> {
  await show(options, revocation, () => `${revocation.complete ? done : 'PARTIAL.'} ${describeRevocation(revocation)}`)
  requireComplete(revocation)
}

export function describeGrantRevocation(name: string, revocation: Revocation): string {
  const done = revocation.complete ? `Revoked grant "${name}".` : 'PARTIAL.'
  return `${revocation.dryRun ? `This will revoke grant "${name}" for good.` : done} ${describeRevocation(revocation)}`
}
