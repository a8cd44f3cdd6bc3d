import type { Cluster } from '../cluster/cluster.ts'
import { grantIdOf, usesInventory } from '../model/grant.ts'
import { identifiersOf, isPlaceholderSerial, isPlaceholderUuid } from '../model/machine.ts'
import { LABEL } from '../model/names.ts'
import { fits } from './compare.ts'
import type { ListedMachine } from './list.ts'

/** The machines that have asked to join a grant with an inventory, are refused or wait, and fit none of its `entries`. */
export async function listUnlisted(
  cluster: Cluster,
  entries: ListedMachine[],
  grant?: string,
): Promise<ListedMachine[]> {
  const racks = new Set((await cluster.grants.list()).filter(({ spec }) => usesInventory(Object(spec))).map(grantIdOf))
  if (racks.size === 0) return []
  const labels = [`${LABEL.state} in (waiting,failed)`, ...(grant ? [`${LABEL.grant}=${grant}`] : [])].join()
  const byIdentifier = new Map<string, ListedMachine>()
  for (const entry of entries) for (const one of identifiersOf(entry)) byIdentifier.set(`${entry.grant} ${one}`, entry)
  // A machine that boots again has a new join. Its newest is kept.
  const found = new Map<string, ListedMachine>()
  const joins = await cluster.joins.list({ labels, cached: true })
  joins.sort((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp))
  for (const { metadata, spec } of joins) {
    const { grant, nodeName, serial = '', uuid = '', macs, tpmKey } = spec
    const hardware = {
      serial: isPlaceholderSerial(serial) ? undefined : serial,
      uuid: isPlaceholderUuid(uuid) ? undefined : uuid || undefined,
      macs,
      tpmKey,
    }
    const known = identifiersOf(hardware)
    if (!racks.has(spec.grantUid) || known.length === 0) continue
    if (known.flatMap((one) => byIdentifier.get(`${grant} ${one}`) ?? []).some((entry) => fits(entry, hardware)))
      continue
    found.set(`${grant} ${known}`, { grant, nodeName, ...hardware, state: 'unlisted', join: metadata.name })
  }
  return [...found.values()]
}
