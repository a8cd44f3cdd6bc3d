// Whether two descriptions of hardware can be of one machine.
import { type Hardware, identifiersOf, isPlaceholderSerial, isPlaceholderUuid } from '../model/machine.ts'

function sharedBy(one: Hardware, other: Hardware): string[] {
  const given = identifiersOf(other)
  return identifiersOf(one).filter((identifier) => given.includes(identifier))
}

/** Firmware and the tools that read it disagree about the byte order of a UUID's first three groups. */
const inOtherOrder = (uuid: string) =>
  uuid
    .split('-')
    .map((group, index) => (index < 3 ? group.match(/../g)?.reverse().join('') : group))
    .join('-')

/** The identifiers that both have, with different values. MAC addresses are not among them, as cards get replaced. */
function contradictions(one: Hardware, other: Hardware): string[] {
  const serials = [one, other].flatMap(({ serial }) => (serial && !isPlaceholderSerial(serial) ? { serial } : []))
  const [uuid, otherUuid] = [one, other].flatMap(({ uuid }) =>
    uuid && !isPlaceholderUuid(uuid) ? uuid.toLowerCase() : [],
  )
  return [
    ...(new Set(serials.flatMap(identifiersOf)).size > 1 ? ['serial number'] : []),
    ...(uuid && otherUuid && uuid !== otherUuid && uuid !== inOtherOrder(otherUuid) ? ['UUID'] : []),
  ]
}

/**
 * Why a machine that shares an identifier with an entry is another machine, in words that give none of the entry away.
 * One identifier may differ if the other two agree, as after a VM is restored under a new UUID.
 */
export function contradictionOf(entry: Hardware, machine: Hardware): string | undefined {
  const [shared, differing] = [sharedBy(entry, machine), contradictions(entry, machine)]
  const agreeing = [{ serial: entry.serial }, { uuid: entry.uuid }, { macs: entry.macs }].filter(
    (kind) => sharedBy(kind, machine).length > 0,
  )
  if (entry.tpmKey || agreeing.length !== 1 || differing.length === 0) return undefined
  return `Its ${shared[0]} is listed for a machine with another ${differing.join(' and ')}`
}

/** An entry with a TPM key is matched by that alone. Otherwise a machine's own word could take a proven machine's name. */
export const fits = (entry: Hardware, machine: Hardware) =>
  entry.tpmKey
    ? entry.tpmKey === machine.tpmKey
    : sharedBy(entry, machine).length > 0 && !contradictionOf(entry, machine)

/** Whether a new description speaks of another board than the earlier one, and so of another TPM. */
export const isOtherBoard = (before: Hardware, after: Hardware) =>
  contradictions(before, after).length > 0 ||
  Boolean(before.macs?.length && after.macs?.length && sharedBy(before, after).length === 0)
