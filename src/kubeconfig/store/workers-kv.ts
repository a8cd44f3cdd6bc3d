// A Worker cannot change its own secrets, so it keeps each renewed token in Workers KV. More people can read KV than a
// secret. So an entry is found by, and encrypted with, the token in the secret that it succeeds. A new secret leaves the
// old entries unread, and they expire with their tokens.
import { createHmac } from 'node:crypto'
import { CompactEncrypt, compactDecrypt } from 'jose'
import { messageOf, Problem } from '../../lib/problems.ts'
import { SECOND } from '../../lib/time.ts'
import type { Source, Store } from '../clusters.ts'
import type { Kubeconfig } from '../format.ts'
import { serviceTokenClaims } from '../service-account.ts'

/** Cloudflare's KV binding. */
export interface KvNamespace {
  get(key: string): Promise<string | null>
  put(key: string, value: string, options: { expiration?: number }): Promise<void>
}

const derive = (first: string, purpose: 'name' | 'key') => createHmac('sha256', first).update(purpose).digest()
const entryOf = (first: string) => derive(first, 'name').toString('hex')
const tokensOf = ({ users }: Kubeconfig) => users.map(({ user }) => user?.token ?? '')

const unavailable = (error: unknown) =>
  new Problem(
    'cluster_unavailable',
    `The Worker's renewed tokens in Workers KV cannot be used (${messageOf(error)}). Try again; if it lasts, deploy the Worker again.`,
  )

/** The kubeconfig of `secrets`, with each token replaced by its latest renewal. */
export function withRenewalsIn(kv: KvNamespace, secrets: Source): Store {
  async function latest(first: string): Promise<string> {
    const claims = serviceTokenClaims(first)
    if (!claims) return first
    try {
      const sealed = await kv.get(entryOf(first))
      return sealed ? Buffer.from((await compactDecrypt(sealed, derive(first, 'key'))).plaintext).toString() : first
    } catch (error) {
      if ((claims.exp ?? 0) * SECOND > Date.now()) return first
      throw unavailable(error)
    }
  }

  async function save(first: string, token: string): Promise<void> {
    const sealed = await new CompactEncrypt(Buffer.from(token))
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .encrypt(derive(first, 'key'))
    await kv.put(entryOf(first), sealed, { expiration: serviceTokenClaims(token)?.exp }).catch((error) => {
      throw unavailable(error)
    })
  }

  async function read(): Promise<Kubeconfig> {
    const config = await secrets.read()
    await Promise.all(
      config.users.map(async ({ user }) => user?.token && Object.assign(user, { token: await latest(user.token) })),
    )
    return config
  }

  return {
    read,
    /** Saves only the tokens. Two runs may both renew one, and either result works. */
    async update(change) {
      const [firsts, current] = await Promise.all([secrets.read().then(tokensOf), read()])
      const before = tokensOf(current)
      const changed = await change(current)
      for (const [at, token] of (changed ? tokensOf(changed) : []).entries())
        if (token !== before[at]) await save(firsts[at] ?? '', token)
    },
  }
}
