// A Node's labels, annotations and taints. An update applies what the grant has changed, and leaves what others have done.
import type { Cluster } from '../cluster/cluster.ts'
import type { KubeNode } from '../kube/objects.ts'
import { Problem } from '../lib/problems.ts'
import type { NodeMarks } from '../model/setup-record.ts'

type Taint = NonNullable<NodeMarks['taints']>[number]
type Pairs = Record<string, string>

const idOf = ({ key, effect }: Taint) => `${key}:${effect}`
const taintPairs = (taints: Taint[] = []): Pairs =>
  Object.fromEntries(taints.map((one) => [idOf(one), one.value ?? '']))

const byKind = ({ labels = {}, annotations = {}, taints }: NodeMarks) => ({
  labels,
  annotations,
  taints: taintPairs(taints),
})
const KINDS = ['labels', 'annotations', 'taints'] as const

export interface MarkChange {
  kind: (typeof KINDS)[number]
  /** For a taint, `KEY:EFFECT`. */
  key: string
  /** Null removes it. */
  value: string | null
}

/** What the grant has added, changed or dropped. */
export function changedMarks(before: NodeMarks, after: NodeMarks): MarkChange[] {
  const [old, wanted] = [byKind(before), byKind(after)]
  return KINDS.flatMap((kind) => {
    const [was, is] = [new Map(Object.entries(old[kind])), new Map(Object.entries(wanted[kind]))]
    return [...new Set([...was.keys(), ...is.keys()])]
      .filter((key) => was.get(key) !== is.get(key))
      .map((key) => ({ kind, key, value: is.get(key) ?? null }))
  })
}

/** Those of the changes that the Node still needs. A dropped mark stays if someone has given it another value. */
export function neededMarks({ metadata, spec }: KubeNode, before: NodeMarks, after: NodeMarks): MarkChange[] {
  const [old, present] = [byKind(before), byKind({ ...metadata, taints: spec?.taints })]
  return changedMarks(before, after).filter(({ kind, key, value }) =>
    value === null ? present[kind][key] === old[kind][key] : present[kind][key] !== value,
  )
}

export const evictsPods = ({ kind, key, value }: MarkChange) =>
  kind === 'taints' && value !== null && key.endsWith(':NoExecute')

export function describeMark({ kind, key, value }: MarkChange): string {
  const shown =
    kind === 'taints' ? key.replace(':', value ? `=${value}:` : ':') : kind === 'labels' ? `${key}=${value}` : key
  return value === null ? `remove ${kind.slice(0, -1)} ${key}` : `set ${kind.slice(0, -1)} ${shown}`
}

function patchFor(node: KubeNode, changes: MarkChange[], after: NodeMarks) {
  const of = (wanted: MarkChange['kind']) =>
    Object.fromEntries(changes.filter(({ kind }) => kind === wanted).map(({ key, value }) => [key, value]))
  const isChanged = (taint: Taint) => idOf(taint) in of('taints')
  const taints = [
    ...(node.spec?.taints ?? []).filter((one) => !isChanged(one)),
    ...(after.taints ?? []).filter(isChanged),
  ]
  // The patch replaces the whole list of taints, so it must fail if another writer has changed the Node.
  const { resourceVersion } = node.metadata
  return { metadata: { resourceVersion, labels: of('labels'), annotations: of('annotations') }, spec: { taints } }
}

const TRIES = 8

export async function applyMarks(
  cluster: Cluster,
  found: KubeNode,
  before: NodeMarks,
  after: NodeMarks,
): Promise<void> {
  const { name, uid } = found.metadata
  let node: KubeNode | undefined = found
  for (let tries = 0; tries < TRIES && node?.metadata.uid === uid; tries++) {
    const changes = neededMarks(node, before, after)
    if (changes.length === 0 || (await cluster.nodes.patch(name, patchFor(node, changes, after)))) return
    node = await cluster.nodes.get(name)
  }
  throw new Problem('cluster_unavailable', `Node "${name}" keeps changing, or has been replaced. Try again.`)
}
