import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readMachines } from '../../src/inventory/files/file.ts'
import { byName, INI, MACHINES, YAML } from '../ansible-inventories.ts'
import { run } from '../lab/index.ts'
import ansibleInventory from './ansible-inventory.needs.ts'

const machinesIn = (text: string) =>
  byName(readMachines(Buffer.from(text), 'standard input', 'rack', { labels: [['rack', 'rack']] }).entries)

test.each([
  ['hosts.ini', INI],
  ['hosts.yaml', YAML],
])('Ansible reads %s as kubejoin does, and each form of its listing imports', async (name, text) => {
  const home = mkdtempSync(join(tmpdir(), 'ansible-'))
  writeFileSync(join(home, name), text)
  const env = { ANSIBLE_HOME: home, ANSIBLE_INVENTORY_UNPARSED_FAILED: 'true', LC_ALL: 'C.UTF-8' }
  for (const form of [[], ['--yaml'], ['--export']]) {
    const listing = await run(await ansibleInventory(), ['-i', name, '--list', ...form], { cwd: home, env, input: '' })
    expect(machinesIn(listing), form.join()).toEqual(MACHINES)
  }
})
