import type { Context } from '../cluster/context.ts'
import { Problem } from '../lib/problems.ts'
import type { Grant } from '../model/grant.ts'
import { type Hardware, identifiersOf, MachineSpec } from '../model/machine.ts'
import { contradictionOf, fits } from './compare.ts'
import { currentNames, keysOf, likelyNames } from './index-leases.ts'

export interface Match {
  entry?: MachineSpec
  /** Why an entry that shares an identifier with the machine is not its own. */
  contradiction?: string
}

/** The entry of a grant's inventory that describes this machine. `hardware.tpmKey` must have been proved. */
export async function findEntry(ctx: Context, { metadata }: Grant, hardware: Hardware): Promise<Match> {
  const { cluster } = ctx
  const keys = keysOf(metadata.name, hardware)
  if (keys.length === 0) return {}

  async function among(names: string[]): Promise<Match> {
    const stored = await Promise.all([...new Set(names)].map((name) => cluster.machines.get(name)))
    const entries = stored
      .flatMap((machine) => MachineSpec.safeParse(machine?.spec).data ?? [])
      .filter((entry) => entry.grant === metadata.name)
    const found = entries.filter((entry) => fits(entry, hardware))
    const proved = found.filter(({ tpmKey }) => tpmKey)
    const [entry, other] = proved.length > 0 ? proved : found
    if (!entry) return { contradiction: entries.map((one) => contradictionOf(one, hardware)).find(Boolean) }
    if (!other) return { entry }
    // The machine is told this, so it names no entry.
    throw new Problem(
      'machine_not_listed',
      `Several entries of the inventory fit this machine (${identifiersOf(hardware).join(', ')}). Correct them; see: kubejoin machine list --grant ${metadata.name}`,
    )
  }

  const hinted = await among(await likelyNames(cluster, keys))
  // A refusal is final, so it needs an index that lacks nothing.
  return hinted.entry ? hinted : among(await currentNames(ctx, keys))
}
