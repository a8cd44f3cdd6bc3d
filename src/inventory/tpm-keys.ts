// An entry's TPM key stays with the board that it was learnt from.
import type { Cluster } from '../cluster/cluster.ts'
import type { Entry, Hardware, MachineSpec, StoredMachine } from '../model/machine.ts'
import { LABEL } from '../model/names.ts'
import { isOtherBoard } from './compare.ts'

/** The stored entries whose TPM key is that of another board than their new entry describes. */
export async function outdatedKeys(
  cluster: Cluster,
  grant: string,
  entries: Entry[],
  stored: Map<string, StoredMachine>,
): Promise<MachineSpec[]> {
  const inheriting = entries.flatMap((entry) => {
    const before = stored.get(entry.nodeName)?.spec
    return before?.tpmKey && !entry.tpmKey ? { entry, before } : []
  })
  // An entry that an approval made has only a key. The machine's join says what else the machine reported.
  const reported = new Map<string | undefined, Hardware>()
  if (
    inheriting.some(({ entry, before }) => (['serial', 'uuid', 'macs'] as const).some((id) => entry[id] && !before[id]))
  )
    for await (const { spec } of cluster.joins.each({ labels: `${LABEL.grant}=${grant}` }))
      reported.set(spec.tpmKey, spec)
  return inheriting
    .filter(({ entry, before }) => isOtherBoard({ ...reported.get(before.tpmKey), ...before }, entry))
    .map(({ before }) => before)
}
