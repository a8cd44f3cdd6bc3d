import type { Cluster } from '../cluster/cluster.ts'
import { Problem } from '../lib/problems.ts'
import type { Grant } from '../model/grant.ts'
import { type Hardware, identifiersOf, MachineSpec } from '../model/machine.ts'
import { contradictionOf, fits } from './compare.ts'
import { type Index, keysOf, readIndex, writeIndex } from './index-leases.ts'

export interface Match {
  entry?: MachineSpec
  /** Why an entry that shares an identifier with the machine is not its own. */
  contradiction?: string
}

/** The entry of a grant's inventory that describes this machine. `hardware.tpmKey` must have been proved. */
export async function findEntry(cluster: Cluster, { metadata, spec }: Grant, hardware: Hardware): Promise<Match> {
  const keys = keysOf(metadata.name, hardware)
  if (keys.length === 0) return {}

  async function among(index: Index): Promise<Match> {
    const names = new Set(keys.flatMap((key) => index[key]?.split(',', 2) ?? []))
    const stored = await Promise.all([...names].map((name) => cluster.machines.get(name)))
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

  const rebuild = async () => writeIndex(cluster, await cluster.machines.list())
  // A refusal is final, so it needs a fresh look. A machine that waits for approval asks again every few seconds.
  const share = spec.approval === 'manual' || spec.approval === 'unlisted' ? cluster.cache.get : cluster.shared
  const hinted = await among(await readIndex(cluster, keys))
  return hinted.entry ? hinted : among(await share('inventory', rebuild))
}
