import { expect, test } from 'vitest'
import { readMachines } from '../../../src/cli/commands/machine/file.ts'
import { decodeText } from '../../../src/lib/saved-text.ts'

const read = (saved: string | Buffer, name = 'standard input') =>
  readMachines(decodeText(Buffer.from(saved)), name, 'rack')
const entriesOf = (saved, name?) => read(saved, name).entries.map(({ source, ...entry }) => entry)

const RACK = [
  {
    nodeName: 'r7-01',
    serial: '007X',
    macs: ['3c:ec:ef:10:22:01', '3c:ec:ef:10:22:f1'],
    address: '192.0.2.21',
    labels: { slot: '1', gpu: 'no' },
  },
  {
    nodeName: 'r7-02',
    uuid: '4c4c4544-0058-4b10-8032-b7c04f505133',
    taints: [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }],
  },
]
const CLEAN = `name,serial,uuid,mac,address,labels,taints
r7-01,007X,,3c:ec:ef:10:22:01 3c:ec:ef:10:22:f1,192.0.2.21,"slot=1,gpu=no",
r7-02,,4c4c4544-0058-4b10-8032-b7c04f505133,,,,gpu=yes:NoSchedule
`
const delimited = (by: string) => CLEAN.replace(/,(?!gpu=no)/g, by)

test.each([
  ['clean', CLEAN],
  ['with semicolons', delimited(';').replaceAll('"', '')],
  ['with tabs', delimited('\t')],
  ['with spaces after commas', delimited(', ')],
  ['with a byte-order mark and CRLF', `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`],
  ["as Excel's Unicode text", Buffer.from(`\uFEFF${delimited('\t')}`, 'utf16le')],
  [
    'with titles and empty rows',
    `sep=;\n"Rack 7, 19"" wide";;\nname: hall B\n;;;;\n\n${delimited(';').replace('\nr7-02', '\n;;;;;;\n\n# spare\nr7-02')};;;;;;\n`,
  ],
  [
    'in other letter cases',
    CLEAN.toUpperCase().replace('SLOT=1,GPU=NO', 'slot=1,gpu=no').replace('GPU=YES', 'gpu=yes').replace('007X', '007x'),
  ],
  [
    'with hyphens and dots in MAC addresses',
    CLEAN.replace('3c:ec:ef:10:22:01 3c:ec:ef:10:22:f1', '3C-EC-EF-10-22-01;3cec.ef10.22f1'),
  ],
  [
    'with bare and spaced MAC addresses',
    CLEAN.replace('3c:ec:ef:10:22:01 3c:ec:ef:10:22:f1', '"3CECEF102201\n3c ec ef 10 22 f1"'),
  ],
  [
    'with other headers, in another order',
    `,Host Name,MAC Address 1,MAC Address 2,S/N,System UUID,IP Address,Labels,Taints
,r7-01,3cecef102201,3cecef1022f1,"=""007X""",-,192.0.2.21/24,slot=1 gpu=no
,r7-02,,,,{4C4C4544-0058-4B10-8032-B7C04F505133},,,gpu=yes:NoSchedule`,
  ],
  ['as JSON', JSON.stringify(RACK)],
  [
    'as `machine list` prints it',
    JSON.stringify({ items: RACK.map((one) => ({ grant: 'rack', ...one, state: 'joined' })) }),
  ],
  [
    'as manifests',
    RACK.map((one) => `---\n${JSON.stringify({ kind: 'JoinMachine', spec: { grant: 'rack', ...one } })}\n`).join(''),
  ],
  [
    'as YAML',
    `# rack 7
- name: r7-01
  serial: 007X
  mac: [3c:ec:ef:10:22:01, 3c-ec-ef-10-22-f1]
  address: 192.0.2.21
  labels: {slot: 1, gpu: no}
- {name: r7-02, uuid: 4c4c4544-0058-4b10-8032-b7c04f505133, serial: , taints: ["gpu=yes:NoSchedule"]}`,
  ],
])('an inventory %s gives the same machines', (_, saved) => {
  expect(entriesOf(saved)).toEqual(RACK)
})

test('a column that is left out is named', () => {
  expect(read('name,mac,BMC MAC,Notes\na,020000000001,020000000002,x').warnings).toEqual([
    'These columns were left out: BMC MAC, Notes.',
  ])
})

test.each([
  ['Rack\n\nname,serial\na,S1\n\nb,s1', /line 6: serial number S1 is a duplicate of that in line 4/],
  [
    'name,mac\na,02:00:00:00:00:01\nb,0200.0000.0001',
    /line 3: MAC address 02:00:00:00:00:01 is a duplicate of that in line 2/,
  ],
  ['name,serial,notes\na,S1,"two\nlines"\nA,S2', /line 4: name a is a duplicate of that in line 2/],
  ['name,serial,ip\na,S1,2001:db8::1\nb,S2,2001:DB8:0::1', /line 3: address 2001:db8::1 is a duplicate/],
  [
    'name,serial\na,To be filled by O.E.M.\nb,Default string\nc,0123456789',
    /line 2: serial: is a placeholder.*\nline 3: .*\nline 4: /,
  ],
  ['name,uuid\na,03000200-0400-0500-0006-000700080009', /line 2: uuid: is a placeholder/],
  ['name;serial\na;1,23E+11', /line 2: serial "1,23E\+11" was rounded by a spreadsheet/],
  ['name,mac\na,1122334455', /line 2: macs.0: must be a MAC address/],
  ['name,serial\na,\n,S2', /line 2: needs a serial number.*\nline 3: nodeName: is required/],
  ['name,serial\nnode_1,S1', /line 2: nodeName: must be lower-case letters.*"node_1"/],
  ['name,serial,labels\na,S1,x=1,y=2', /line 2: it has more cells than the header/],
  ['name,serial,labels\na,S1,gpu', /line 2: labels.gpu: must be written as KEY=VALUE/],
  ['name,serial,labels\na,S1,node-role.kubernetes.io/control-plane=', /line 2: labels/],
  ['name,hostname,serial\na,b,S1', /line 1: columns "name" and "hostname" both give/],
  ['name,serial\na,"S1\nb,S2', /not valid CSV/],
  ['a,S1\nb,S2', /has no header/],
  ['name,serial\n', /holds no machine/],
  ['PK\x03\x04', /is a workbook/],
  ['- name: a\n  serial: S1\n- name: b\n  serial: Not Specified', /line 3: serial: is a placeholder/],
  ['- name: a\n  serial: S1\n  lables: {a: b}', /line 1: "lables" is not a field/],
  ['kind: JoinMachine\nspec: {grant: other, nodeName: a, serial: S1}', /it is for grant "other"/],
  ['{"items": [{"grant": "other", "nodeName": "a", "serial": "S1"}]}', /it is for grant "other"/],
  ['Name,Serial,Grant\na,S1,Rack\nb,S2,\nc,S3,other', /again:\nline 4: it is for grant "other"[^\n]*$/],
])('%j is refused', (saved, reason) => {
  expect(() => read(saved)).toThrow(reason)
})

test('more machines than a grant can hold are refused, however many empty rows stand between them', () => {
  const rows = Array.from({ length: 10_001 }, (_, n) => `m${n},S${n}\n,\n,\n,\n`)
  expect(() => read(`name,serial\n${rows.join('')}`)).toThrow(/more than 10000 machines/)
})

test("MAAS's machines give their names, identifiers and physical interfaces, without placeholders", () => {
  const machine = (hostname, system_serial, hardware_uuid, mac_address) => ({
    system_id: `id-${hostname}`,
    hostname,
    fqdn: `${hostname}.maas`,
    hardware_uuid,
    hardware_info: { system_serial, mainboard_serial: 'Unknown' },
    interface_set: [
      { type: 'physical', mac_address },
      { type: 'bridge', mac_address: '52:54:00:00:00:01' },
    ],
  })
  const printed = JSON.stringify([
    machine('Brave-Ox', 'S1', RACK[1].uuid, '02:00:00:00:00:01'),
    machine('calm-elk', 'Unknown', null, '02:00:00:00:00:02'),
    machine('wise-emu', 'To be filled by O.E.M.', null, '02:00:00:00:00:03'),
  ])

  expect(entriesOf(`Success.\nMachine-readable output follows:\n${printed}`)).toEqual([
    { nodeName: 'brave-ox', serial: 'S1', uuid: RACK[1].uuid, macs: ['02:00:00:00:00:01'] },
    { nodeName: 'calm-elk', macs: ['02:00:00:00:00:02'] },
    { nodeName: 'wise-emu', macs: ['02:00:00:00:00:03'] },
  ])
  expect(read(printed).warnings).toEqual([expect.stringContaining('of wise-emu is a placeholder')])
})
