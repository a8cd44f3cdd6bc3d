import * as z from 'zod'
import type { Cluster } from '../cluster/cluster.ts'
import type { Context } from '../cluster/context.ts'
import { describeIssues } from '../lib/problems.ts'
import { isTrusted, type Join, JoinState } from '../model/join.ts'
import { MachineSpec, type StoredMachine } from '../model/machine.ts'
import { LABEL } from '../model/names.ts'

export const ListedMachine = z
  .object({
    ...MachineSpec.shape,
    state: z
      .enum([...JoinState.options, 'missing', 'invalid'])
      .describe('That of its latest join. `missing` if it has none, or its Node has been removed.'),
    problem: z.string().optional().describe('Why the entry is `invalid`, or why its join failed.'),
  })
  .meta({ id: 'Machine' })
export type ListedMachine = z.infer<typeof ListedMachine>

const byNumber = new Intl.Collator('en', { numeric: true })
const keyOf = ({ grant, nodeName }: { grant: string; nodeName: string }) => `${grant}/${nodeName}`

/** The join that holds the name comes last, and otherwise the newest. */
const byRelevance = (a: Join, b: Join) =>
  Number(isTrusted(a)) - Number(isTrusted(b)) ||
  a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp)

function standingOf(spec: MachineSpec, join: Join | undefined): Pick<ListedMachine, 'state' | 'problem'> {
  const { error } = MachineSpec.safeParse(spec)
  if (error) return { state: 'invalid', problem: describeIssues(error.issues) }
  if (!join || join.status.released) return { state: 'missing' }
  return { state: join.status.state, problem: join.status.failure?.split('\n', 1)[0] }
}

/** The stored entries of one grant or of all. Those of other grants are not kept in memory. */
export async function entriesOf(cluster: Cluster, grant?: string): Promise<StoredMachine[]> {
  const entries = []
  for await (const machine of cluster.machines.each()) if (!grant || machine.spec.grant === grant) entries.push(machine)
  return entries
}

/** The entries of one grant or of all, by name, each with how far its machine has come. */
export async function listMachines({ cluster }: Context, grant?: string): Promise<ListedMachine[]> {
  const [machines, joins] = await Promise.all([
    entriesOf(cluster, grant),
    cluster.joins.list({ labels: grant && `${LABEL.grant}=${grant}` }),
  ])
  const latest = new Map(joins.sort(byRelevance).map((join) => [keyOf(join.spec), join]))
  return machines
    .map(({ spec }) => spec)
    .sort((a, b) => byNumber.compare(keyOf(a), keyOf(b)))
    .map((spec) => ({ ...spec, ...standingOf(spec, latest.get(keyOf(spec))) }))
}
