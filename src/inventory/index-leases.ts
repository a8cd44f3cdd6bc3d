// An index from identifiers to entries, so that a mint reads a few small objects however large the inventory is. It only
// gives hints: the entry itself decides. Before a miss counts, the index is built again if any entry has changed. So
// entries that kubectl writes need no controller, and losing the index loses nothing.
//
// Each part is a Lease that is named after its content and never changes. One more Lease, the head, lists the parts.
import { isDeepStrictEqual } from 'node:util'
import pLimit from 'p-limit'
import type { Cluster } from '../cluster/cluster.ts'
import type { Context } from '../cluster/context.ts'
import { UNTRACKED } from '../kube/collection.ts'
import type { Lease } from '../kube/objects.ts'
import { sha256Hex } from '../lib/certificates.ts'
import { isProblem, type Problem } from '../lib/problems.ts'
import { type Hardware, identifiersOf } from '../model/machine.ts'
import { GROUP, INVENTORY_INDEX, OURS } from '../model/names.ts'

const MARK = `${GROUP}/inventory-index`
/** The most that parts hold on average. Kubernetes allows eight times as much in annotations. */
const PART_BYTES = 32 * 1024
/** Up to this many entries, reading them all is quicker than watching for changes. */
const FEW = 100
/** Two are enough to see that an identifier is ambiguous. */
const NAMES_PER_KEY = 2

interface Head {
  /** The hash of each part. A part has a line for each key: the key and the names of its entries, with spaces between. */
  parts: string[]
  /** The version of the inventory up to which the parts have every entry. Absent for a small inventory. */
  version?: string
}

/** The last head that this instance saw. If it is outdated, the parts that have changed since are gone. */
const heads = new WeakMap<Cluster, Head>()

export const keysOf = (grant: string, hardware: Hardware) =>
  identifiersOf(hardware).map((identifier) => sha256Hex(`${grant}\n${identifier}`).slice(0, 12))

const partOf = (key: string, parts: unknown[]) => Number.parseInt(key.slice(0, 6), 16) % parts.length
const leaseOf = (hash: string) => `${INVENTORY_INDEX}-${hash}`

function namesIn(parts: string[], keys: string[]): string[] {
  const lines = new RegExp(`^(?:${keys.join('|')}) (.*)`, 'gm')
  return parts.flatMap((part) => [...part.matchAll(lines)].flatMap(([, names = '']) => names.split(' ')))
}

async function readHead(cluster: Cluster): Promise<Head | undefined> {
  const metadata = (await cluster.claims.get(INVENTORY_INDEX))?.metadata
  const { parts, version, uid } = metadata?.annotations ?? {}
  // A head that was restored from a backup has a new uid, and its version may be another cluster's.
  if (!parts || uid !== metadata?.uid) return undefined
  const head = { parts: parts.split(' '), version }
  heads.set(cluster, head)
  return head
}

/** Undefined if a part has gone. */
async function lookUp(cluster: Cluster, { parts }: Head, keys: string[]): Promise<string[] | undefined> {
  const hashes = new Set(keys.map((key) => parts[partOf(key, parts)] ?? ''))
  const leases = await Promise.all([...hashes].map((hash) => cluster.claims.get(leaseOf(hash))))
  const texts = leases.flatMap((lease) => lease?.metadata.annotations?.keys ?? [])
  return texts.length === hashes.size ? namesIn(texts, keys) : undefined
}

/** The names of the entries that had these keys when the index was last built. */
export async function likelyNames(cluster: Cluster, keys: string[]): Promise<string[]> {
  const known = heads.get(cluster)
  const names = known && (await lookUp(cluster, known, keys))
  if (names) return names
  const head = await cluster.shared('inventory/head', () => readHead(cluster))
  return (head && (await lookUp(cluster, head, keys))) ?? []
}

/** The names of the entries that have these keys now. */
export async function currentNames(ctx: Context, keys: string[]): Promise<string[]> {
  const { cluster } = ctx
  const head = await cluster.shared('inventory/unchanged', async () => {
    const stored = await readHead(cluster)
    return stored?.version && !(await cluster.machines.changedSince(stored.version)) ? stored : undefined
  })
  const names = head && (await lookUp(cluster, head, keys))
  if (names) return names
  const { parts, fault } = await cluster.shared('inventory/rebuild', () => rebuildIndex(cluster))
  if (fault) ctx.audit('inventory.index', 'failed', { detail: notStored(fault) })
  return namesIn([...new Set(keys.map((key) => parts[partOf(key, parts)] ?? ''))], keys)
}

const notStored = (fault: Problem) =>
  `The inventory's index was not stored. Until the service stores it, each machine is found by reading all entries. ${fault.message}`

/** Brings the index up to date after entries were saved. Gives a warning if it could not. */
export async function updateIndex(cluster: Cluster): Promise<string[]> {
  const fault = await rebuildIndex(cluster).then((built) => built.fault, asFault)
  return fault ? [notStored(fault)] : []
}

const asFault = (error: unknown) => (isProblem(error) ? error : Promise.reject(error))

/** Indexes all entries, and stores the parts that have changed. Gives the text of every part, stored or not. */
async function rebuildIndex(cluster: Cluster): Promise<{ parts: string[]; fault?: Problem }> {
  // Both are read before the entries. Of two instances that rebuild at once, only the first to finish stores its head.
  const [head, version] = await Promise.all([cluster.claims.get(INVENTORY_INDEX), cluster.machines.version()])
  const lines = new Map<string, string>()
  let entries = 0
  for await (const { metadata, spec } of cluster.machines.each()) {
    entries++
    for (const key of keysOf(spec.grant, spec)) {
      const line = lines.get(key) ?? key
      if (line.split(' ').length <= NAMES_PER_KEY) lines.set(key, `${line} ${metadata.name}`)
    }
  }
  const parts = split([...lines.values()])
  const storing = store(cluster, head, parts, entries > FEW ? version : undefined)
  return { parts, fault: await storing.then(() => undefined, asFault) }
}

/** The number of parts is a power of two, so that it seldom changes. */
function split(lines: string[]): string[] {
  const bytes = lines.reduce((sum, line) => sum + line.length + 1, 0)
  const parts = Array.from({ length: 2 ** Math.max(0, Math.ceil(Math.log2(bytes / PART_BYTES))) }, (): string[] => [])
  for (const line of lines) parts[partOf(line, parts)]?.push(line)
  return parts.map((part) => `${part.join('\n')}\n`)
}

const draftOf = (name: string, annotations: Record<string, string>) => ({
  metadata: { name, labels: { ...OURS, [MARK]: 'true' }, annotations, ...UNTRACKED },
  spec: { holderIdentity: '' },
})

async function store(cluster: Cluster, read: Lease | undefined, texts: string[], version?: string): Promise<void> {
  const { claims } = cluster
  const parts = texts.map((text) => ({ text, hash: sha256Hex(text).slice(0, 12) }))
  const wanted = new Map(parts.map(({ text, hash }) => [leaseOf(hash), text]))
  const stored = (await claims.list({ labels: MARK, metadataOnly: true })).map(({ metadata }) => metadata.name)
  const missing = [...wanted].filter(([name]) => !stored.includes(name))
  await pLimit(4).map(missing, ([name, keys]) => claims.create(draftOf(name, { keys })))

  const lease = read ?? (await claims.create(draftOf(INVENTORY_INDEX, {})))
  if (!lease) return
  const head = { parts: parts.map(({ hash }) => hash), version }
  const annotations = { parts: head.parts.join(' '), uid: lease.metadata.uid, ...(version && { version }) }
  const isStored = isDeepStrictEqual(lease.metadata.annotations, annotations)
  if (!isStored && !(await claims.replace({ ...lease, metadata: { ...lease.metadata, annotations } }))) return
  heads.set(cluster, head)
  const outdated = stored.filter((name) => name !== INVENTORY_INDEX && !wanted.has(name))
  await pLimit(4).map(outdated, (name) => claims.delete(name))
}
