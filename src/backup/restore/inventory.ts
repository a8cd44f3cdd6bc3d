import type { Cluster } from '../../cluster/cluster.ts'
import { isOtherBoard } from '../../inventory/compare.ts'
import { identifiersOf, type MachineSpec, type StoredMachine } from '../../model/machine.ts'
import { byName, draftOf } from '../contents.ts'
import { eachWithProgress, type Progress } from '../progress.ts'
import type { Situation } from './situation.ts'

const keysOf = ({ grant, nodeName, ...hardware }: MachineSpec) =>
  [`name ${nodeName}`, ...identifiersOf(hardware)].map((identifier) => `${grant} ${identifier}`)

/** An entry that was applied again from Git lacks the TPM key that an approval taught the saved one. */
const hasLostKey = (saved: StoredMachine, present: StoredMachine) =>
  saved.metadata.uid !== present.metadata.uid &&
  saved.spec.grant === present.spec.grant &&
  saved.spec.tpmKey !== undefined &&
  !present.spec.tpmKey &&
  !isOtherBoard(saved.spec, present.spec)

/** The saved entries to write. `apart` are the grants that have only their names in common with the backup's. */
export function planInventory({ backup, present }: Situation, apart: Set<string>): StoredMachine[] {
  const entries = byName(present.machines)
  // A machine that is listed under a new name would be refused if its earlier entry came back beside that.
  const listed = new Set(present.machines.flatMap(({ spec }) => keysOf(spec)))
  return backup.machines.filter((saved) => {
    if (apart.has(saved.spec.grant)) return false
    const found = entries.get(saved.metadata.name)
    return found ? hasLostKey(saved, found) : !keysOf(saved.spec).some((key) => listed.has(key))
  })
}

export const restoreInventory = ({ machines }: Cluster, entries: StoredMachine[], progress: Progress) =>
  eachWithProgress(entries, 'Restoring inventory entries', progress, async (saved) => {
    const found = !(await machines.create(draftOf(saved))) && (await machines.get(saved.metadata.name))
    const { tpmKey, accepted } = saved.spec
    if (found)
      await machines.update(found, (current) =>
        hasLostKey(saved, current) ? { ...current, spec: { ...current.spec, tpmKey, accepted } } : undefined,
      )
  })
