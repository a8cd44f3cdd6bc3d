// What an update of one node would do. The preview prints this, and the update carries it out.
import { MACHINE_FIELDS, POD_LIMITS } from '../distributions/setup-fields.ts'
import type { KubeNode } from '../kube/objects.ts'
import type { Join } from '../model/join.ts'
import { marksOf, type NodeMarks } from '../model/setup-record.ts'
import { differencesOf, versionOf, type Wanted, wantedMarks } from './drift.ts'
import { changedMarks, describeMark, evictsPods, neededMarks } from './marks.ts'
import { isOlder } from './versions.ts'

export interface Plan {
  /** The fields whose steps the machine runs again. `unrecorded` is for a machine that an earlier release set up. */
  fields: string[]
  /** Set if the node software is upgraded. */
  version?: string
  marks: { before: NodeMarks; after: NodeMarks }
  /** Fields that have changed, and that only a new join can apply. */
  rejoin: string[]
  needsMachine: boolean
  changesMarks: boolean
  /** Whether running pods could be stopped, unless they are moved first. */
  disturbsPods: boolean
  /** Someone else set the node up, so a person must see the changes first. */
  asksFirst: boolean
  /** A line for each change. */
  changes: string[]
}

/**
 * A join of an earlier release has no record of its labels and taints. Those that its machine registered with count as
 * applied, so that a start-up taint which has been lifted does not come back.
 */
function marksBefore({ status }: Join, after: NodeMarks, registered: string[]): NodeMarks {
  if (status.setup || status.adopted) return marksOf(status.setup)
  const labels = Object.entries(after.labels ?? {}).filter(([key, value]) => registered.includes(`${key}=${value}`))
  const taints = (after.taints ?? []).filter(({ key, effect }) => registered.includes(`${key}:${effect}`))
  return {
    labels: { ...Object.fromEntries(labels), ...status.nodeLabels },
    taints: [...taints, ...(status.nodeTaints ?? [])],
  }
}

export interface PlanOptions {
  upgrade?: boolean
  /** Labels as `KEY=VALUE`, and taints as `KEY:EFFECT`, that the machine finds in its own settings. */
  registered?: string[]
}

export function planUpdate(join: Join, node: KubeNode, wanted: Wanted, options: PlanOptions): Plan {
  const { setup, adopted } = join.status
  const { fields, references, rejoin, parts } = differencesOf(join, wanted)
  const isUnrecorded = !setup && !adopted
  // An earlier release's join says only which generation of the grant it had.
  const limitsPods = parts.includes(POD_LIMITS) && !(isUnrecorded && join.status.grantGeneration === wanted.generation)
  const from = versionOf(join, node)
  const version = options.upgrade && isOlder(from, wanted.version) ? wanted.version : undefined
  const after = wantedMarks(wanted, join)
  const before = marksBefore(join, after, options.registered ?? [])
  const marks = neededMarks(node, before, after)
  const withSecrets = references.map(({ field }) => field.replace(/\..*/, ''))
  const changes = [
    ...fields.map((name) => `${name in wanted.fields ? 'apply' : 'undo'} ${name}`),
    ...new Set(references.map(({ name }) => `deliver Secret ${name}`)),
    ...(version ? [`upgrade from ${from} to ${version}`] : []),
    ...(setup ? [] : [adopted ? 'install kubejoin-node and kubejoin-reset' : 'replace the guard and kubejoin-reset']),
  ]
  return {
    fields: isUnrecorded
      ? [...MACHINE_FIELDS.filter((name) => name !== 'skipPrepare'), 'unrecorded']
      : [...new Set([...fields, ...withSecrets, ...parts.filter((name) => name !== POD_LIMITS)])],
    version,
    marks: { before, after },
    rejoin,
    needsMachine: !setup || changes.length > 0,
    changesMarks: changedMarks(before, after).length > 0,
    disturbsPods: Boolean(version) || limitsPods || marks.some(evictsPods),
    asksFirst: Boolean(adopted && !adopted.updated),
    changes: [...changes, ...marks.map(describeMark)],
  }
}
