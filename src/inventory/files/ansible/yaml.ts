// Reads an Ansible inventory in its YAML form, and what `ansible-inventory --list` prints.
import { isMap } from '../../../lib/is-map.ts'
import { createInventory, type Inventory, type Variables } from './inventory.ts'

/** `!vault` marks an encrypted value, which matters only if it is one that we read. */
export const ANSIBLE_TAGS = ['!vault', '!unsafe', '!vault-encrypted']

export const isInventory = (document: unknown): document is Variables =>
  isMap(document) &&
  !('kind' in document) &&
  Object.entries(document).some(
    ([key, group]) => key !== 'labels' && isMap(group) && ('hosts' in group || 'children' in group),
  )

const mapOf = (value: unknown) => (isMap(value) ? value : {})

/** A file has a map of names, or one name. `--list` prints a list of them. */
const membersOf = (value: unknown): [string, unknown][] =>
  isMap(value) ? Object.entries(value) : [value ?? []].flat().map((name) => [String(name), null])

/** In JSON, Ansible wraps text that it must not render, and text that is encrypted. */
const unwrapped = (value: unknown) => mapOf(value).__ansible_unsafe ?? mapOf(value).__ansible_vault ?? value

const variablesOf = (value: unknown) =>
  Object.fromEntries(Object.entries(mapOf(value)).map(([name, one]) => [name, unwrapped(one)]))

export function readYamlInventory({ _meta, ...groups }: Variables, origin: string): Inventory {
  const inventory = createInventory(origin)
  const hostVariables = mapOf(mapOf(_meta).hostvars)
  function addGroup(name: string, group: unknown): void {
    inventory.addVariables(name, {})
    for (const [key, value] of Object.entries(mapOf(group))) {
      if (key === 'vars') inventory.addVariables(name, variablesOf(value))
      for (const [member, inner] of membersOf(value))
        if (key === 'hosts') inventory.addHosts(name, member, variablesOf(inner ?? hostVariables[member]))
        else if (key === 'children') {
          addGroup(member, inner)
          inventory.addChild(name, member)
        }
    }
  }
  for (const [name, group] of Object.entries(groups)) addGroup(name, group)
  return inventory
}
