import { describe, expect, test } from 'vitest'
import { readMachines } from '../../../src/inventory/files/file.ts'
import { byName, INI, MACHINES, YAML } from '../../ansible-inventories.ts'

const read = (text: string, choices = {}) => readMachines(Buffer.from(text), 'hosts', 'rack', choices)

describe.each([
  ['INI', INI],
  ['YAML', YAML],
])('an Ansible inventory in %s', (_, text) => {
  test("gives each host that has an identifier, with its groups' variables, and names what it left out", () => {
    const { entries, warnings } = read(text, { labels: [['rack', 'rack']] })
    expect(byName(entries)).toEqual(MACHINES)
    expect(warnings).toEqual([expect.stringMatching(/left out.*: bastion\.$/), expect.stringContaining('ansible_host')])
  })

  test('gives one group, and the address from another variable, if asked', () => {
    const { entries } = read(text, { group: 'rack7', fields: [['address', 'ansible_host']] })
    expect(entries.map(({ nodeName, address }) => [nodeName, address])).toEqual([
      ['r7-01', '198.51.100.1'],
      ['r7-02', undefined],
    ])
    expect(read(text, { group: 'workers' }).entries).toHaveLength(MACHINES.length)
    expect(() => read(text, { group: 'rack9' })).toThrow(/no group "rack9". Name one of: .*rack7/)
  })
})

test.each([
  ['[web]\nw[1:3] ansible_host=192.0.2.1', /no serial number.*ansible-inventory --list/],
  ['[web]\nw[1:2] serial=S1', /line 2, host w2: serial number S1 is a duplicate/],
  ['w1 serial="{{ asset }}"', /line 1, host w1: serial .* is a template/],
  ['web:\n  hosts:\n    w1:\n      serial: !vault |\n        $ANSIBLE_VAULT;1.1;AES256', /host w1: .* is encrypted/],
  ['[web]\nw1 ansible_password="sesame', /^hosts, line 2: a quote is not closed. Close it.$/],
  ['[web]\nw1 ansible_password= sesame', /^hosts, line 2: write each variable as KEY=VALUE.$/],
  ['[web:hostvars]\na=b', /line 1: a section is/],
  ['[a:children]\nb\n[b:children]\na\n[a]\nw1 serial=S1', /among its own children/],
  ['[web]\nw[0:99999999999]-[0:99999999999]', /more than 10000 machines/],
  ['[web]\nw[9:1] serial=S1', /nodeName: must be/],
])('%j is refused', (text, reason) => {
  expect(() => read(text)).toThrow(reason)
})
