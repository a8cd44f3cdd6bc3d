// The Secrets that admission policies read as lists of nodes' names or certificates' hashes.
// An entry is added as a key of the Secret, because any number of instances can do that at once. But admission copies every key
// for each write that it looks at, so the keys of a long list are packed into one annotation, and their values into one key.
import { randomUUID } from 'node:crypto'
import { deflateSync, inflateSync } from 'node:zlib'
import { UNTRACKED } from '../kube/collection.ts'
import type { Secret } from '../kube/objects.ts'
import { Problem } from '../lib/problems.ts'
import { EVICTED_SECRET, GROUP, OURS, PACKED_KEYS } from '../model/names.ts'
import type { Cluster } from './cluster.ts'

export type List = Map<string, string>

export const MOST_KEYS = 100
/** An object's annotations may have 256 KiB together. The entries that do not fit stay keys. */
const MOST_PACKED = 250_000
/** The packed keys' values as a JSON list, deflated because admission copies each byte. No name or hash has an underscore. */
const PACKED_VALUES = '_values'

const keysOf = (secret: Secret) => Object.keys(secret.data ?? {})
const packedIn = (secret: Secret | undefined) => secret?.metadata.annotations?.[PACKED_KEYS] ?? ''

function packedValues({ data, metadata }: Secret): string[] {
  try {
    return data?.[PACKED_VALUES] ? JSON.parse(inflateSync(Buffer.from(data[PACKED_VALUES], 'base64')).toString()) : []
  } catch {
    throw new Problem(
      'service_misconfigured',
      `Secret kubejoin/${metadata.name} is damaged. Delete it, and make it again from the records with: kubejoin sweep`,
    )
  }
}

export function listIn(secret: Secret | undefined): List {
  const { [PACKED_VALUES]: _, ...unpacked } = secret?.data ?? {}
  const values = secret ? packedValues(secret) : []
  const packed = packedIn(secret).split(' ').filter(Boolean)
  const list: List = new Map(packed.map((key, index) => [key, values[index] ?? '']))
  for (const [key, value] of Object.entries(unpacked)) list.set(key, atob(value))
  return list
}

/** Always fresh. Undefined if the Secret is absent. */
export const readList = (cluster: Cluster, name: string): Promise<List | undefined> =>
  cluster.shared(`list ${name}`, async () => {
    const secret = await cluster.secrets.get(name)
    return secret && listIn(secret)
  })

/** Undefined if the list is there already. */
export const createList = (cluster: Cluster, name: string, data?: Record<string, string>) =>
  cluster.secrets.create({ metadata: { name, labels: OURS, ...UNTRACKED }, data })

/** Packs a list, without the keys in `drop`. It does nothing if the list has been written since it was read. */
export async function packList(cluster: Cluster, secret: Secret, drop: string[]): Promise<void> {
  const list = listIn(secret)
  for (const key of drop) list.delete(key)
  const data = new Map<string, string | null>(keysOf(secret).map((key) => [key, null]))
  const values: string[] = []
  let packed = ' '
  for (const [key, value] of list)
    if (packed.length < MOST_PACKED) {
      packed += `${key} `
      values.push(value)
    } else data.set(key, btoa(value))
  if (values.some(Boolean)) data.set(PACKED_VALUES, deflateSync(JSON.stringify(values)).toString('base64'))
  const { name, resourceVersion } = secret.metadata
  const metadata = { resourceVersion, annotations: { [PACKED_KEYS]: packed } }
  await cluster.secrets.patch(name, { metadata, data: Object.fromEntries(data) })
}

/**
 * Sets some keys and drops others, and leaves the rest alone. It creates the list if need be. A packed key stays if another
 * writer comes between, until it is dropped again.
 */
export async function changeList(cluster: Cluster, name: string, set: List, drop: string[] = []): Promise<void> {
  const added = Object.fromEntries([...set].map(([key, value]) => [key, btoa(value)]))
  const data = { ...Object.fromEntries(drop.map((key) => [key, null])), ...added }
  // The annotation changes the Secret even if it has these keys already, so that a writer who meant to drop them fails.
  const metadata = { annotations: { [`${GROUP}/change`]: randomUUID() } }
  const merge = () => cluster.secrets.patch(name, { metadata, data })
  const saved = (await merge()) ?? (await createList(cluster, name, added)) ?? (await merge())
  if (!saved) throw new Problem('cluster_unavailable', `Secret kubejoin/${name} was deleted meanwhile. Try again.`)
  // Admins also change the evicted names with kubectl, so those stay keys.
  if (name === EVICTED_SECRET) return
  const packed = packedIn(saved)
  const isLong = keysOf(saved).length > MOST_KEYS && packed.length < MOST_PACKED
  if (isLong || (packed && drop.length > 0)) await packList(cluster, saved, drop)
}
