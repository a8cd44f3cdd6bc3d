import * as z from 'zod'
import { isRevoked } from '../auth/grants.ts'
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
      .enum([...JoinState.options, 'missing', 'invalid', 'unlisted'])
      .describe('That of its latest join. `missing` if it has none, or its Node has gone.'),
    join: z.string().optional().describe('For an `unlisted` machine: the join by which it asked.'),
    problem: z.string().optional().describe('Why the entry is `invalid`, or why its join failed.'),
  })
  .meta({ id: 'Machine' })
export type ListedMachine = z.infer<typeof ListedMachine>

const byNumber = new Intl.Collator('en', { numeric: true })
const keyOf = ({ grant, nodeName }: { grant: string; nodeName: string }) => `${grant}/${nodeName}`

type Standing = Pick<ListedMachine, 'state' | 'problem'>

function standingOf({ status }: Join, hasNode: boolean): Standing {
  if (status.released || (status.state === 'joined' && !hasNode)) return { state: 'missing' }
  return { state: status.state, problem: status.failure?.split('\n', 1)[0] }
}

/** For each name of a grant, the standing of the join that holds it, and otherwise of the newest. */
async function readStandings(cluster: Cluster, grant?: string): Promise<Map<string, Standing>> {
  const nodes = new Set<string>()
  for await (const { metadata } of cluster.nodes.each({ metadataOnly: true })) nodes.add(metadata.name)
  const standings = new Map<string, Standing>()
  const ranks = new Map<string, string>()
  for await (const join of cluster.joins.each({ labels: grant && `${LABEL.grant}=${grant}` })) {
    const [key, rank] = [keyOf(join.spec), `${Number(isTrusted(join))} ${join.metadata.creationTimestamp}`]
    if (rank < (ranks.get(key) ?? '')) continue
    ranks.set(key, rank)
    standings.set(key, standingOf(join, nodes.has(join.spec.nodeName)))
  }
  return standings
}

/** The stored entries of one grant. Those of other grants are not kept in memory. */
export async function entriesOf(cluster: Cluster, grant: string): Promise<StoredMachine[]> {
  const entries = []
  for await (const machine of cluster.machines.each()) if (machine.spec.grant === grant) entries.push(machine)
  return entries
}

async function* eachMachine(cluster: Cluster, grant?: string): AsyncGenerator<ListedMachine> {
  const standings = await readStandings(cluster, grant)
  for await (const { spec } of cluster.machines.each()) {
    if (grant && spec.grant !== grant) continue
    const { error } = MachineSpec.safeParse(spec)
    if (error) yield { ...spec, state: 'invalid', problem: describeIssues(error.issues) }
    else yield { ...spec, ...(standings.get(keyOf(spec)) ?? { state: 'missing' }) }
  }
}

export const isMissing = ({ state }: ListedMachine) => state !== 'joined'

/** The entries of one grant or of all, by name, each with how far its machine has come. */
export async function listMachines({ cluster }: Context, grant?: string): Promise<ListedMachine[]> {
  const machines = []
  for await (const machine of eachMachine(cluster, grant)) machines.push(machine)
  return machines.sort((a, b) => byNumber.compare(keyOf(a), keyOf(b)))
}

/** For each grant that has an inventory and is not revoked, how many of its machines are not in the cluster. */
export async function countMissing(cluster: Cluster): Promise<Map<string, number>> {
  const racks = (await cluster.grants.list()).filter((grant) => Object(grant.spec).inventory && !isRevoked(grant))
  const counts = new Map(racks.map(({ metadata }) => [metadata.name, 0]))
  if (counts.size === 0) return counts
  for await (const machine of eachMachine(cluster)) {
    const count = counts.get(machine.grant)
    if (count !== undefined && isMissing(machine)) counts.set(machine.grant, count + 1)
  }
  return counts
}
