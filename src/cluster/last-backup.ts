// Short hashes of what a backup must not fall behind on. The state keeps those of the last backup.
import type { Secret } from '../kube/objects.ts'
import { sha256Hex } from '../lib/certificates.ts'
import type { StoredGrant } from '../model/grant.ts'
import { revocationOf } from '../model/grant-copy.ts'
import type { State } from './state.ts'

interface Decisions {
  state: State
  grants: StoredGrant[]
  ca?: Secret
  evicted?: Record<string, string>
}

export const DIGEST_TITLES = {
  keys: 'the signing keys',
  ca: "the service's CA",
  passes: "grants' passes",
  revocations: 'revocations',
  evictions: 'evictions',
}

const digestOf = (items: string[]) => sha256Hex(items.toSorted().join('\n')).slice(0, 12)

export const digestsOf = ({ state, grants, ca, evicted = {} }: Decisions): typeof DIGEST_TITLES => ({
  keys: digestOf(state.keys.map(({ kid }) => kid)),
  ca: digestOf([ca?.data?.['tls.crt'] ?? '']),
  passes: digestOf(grants.flatMap(({ status }) => status?.passes?.map(({ id }) => id) ?? [])),
  revocations: digestOf(grants.filter(revocationOf).map(({ metadata }) => metadata.name)),
  evictions: digestOf(Object.keys(evicted)),
})
