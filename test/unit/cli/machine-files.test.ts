import { describe, expect, test } from 'vitest'
import { readMachines } from '../../../src/inventory/files/file.ts'

const read = (saved: string | Buffer, name = 'standard input', choices = {}) =>
  readMachines(Buffer.from(saved), name, 'rack', choices)
const entriesOf = (saved, name?, choices?) => read(saved, name, choices).entries.map(({ source, ...entry }) => entry)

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
  [
    'in a legacy code page, with accents in a column that is not used',
    Buffer.from(`Größe;${delimited(';').replaceAll('\nr7', '\nZürich;r7')}`, 'latin1'),
  ],
  ...['Total général;;;3', 'Total;2 unités', ';;;;;;\u00A0'].map((footer) => [
    `in a legacy code page, above "${footer}"`,
    Buffer.from(`${delimited(';')}${footer}\n`, 'latin1'),
  ]),
  [
    'as two tables with different columns',
    `name,serial,mac,address,labels
r7-01,007X,3cecef102201 3cecef1022f1,192.0.2.21,slot=1 gpu=no
Second half
Taints,Host name,UUID
gpu=yes:NoSchedule,r7-02,4c4c4544-0058-4b10-8032-b7c04f505133`,
  ],
  ...['Total;2', 'Total;7037034', 'TOTAL:;;2', 'Total machines: 2', ';Summe;2', 'Razem;2', '(2 rows)'].map((footer) => [
    `above "${footer}"`,
    `${delimited(';')}${footer}\n`,
  ]),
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
  ['name,hostname,serial\na,b,S1', /line 2: columns "name" and "hostname" both give.*--column nodeName='hostname'/],
  ['name,serial,ip,IPv4 address\na,S1,192.0.2.1,192.0.2.2', /line 2: columns "ip" and "IPv4 address" both give/],
  ['name,serial\na,S1\nname,owner\nb,ann', /line 3: it looks like a header/],
  ['name,serial\na,S1\nbox,mac\nb,020000000001', /line 3: it looks like a header/],
  ['name,serial,labels\na,S1,x=1\nb,S2,"\nc,",', /line 3: labels "〃" is a ditto mark.*\nline 4: serial/],
  ['name,serial,notes\na,S1,"spare\nb,S2,19"\nc,S3,', /line 2: a quote there is closed only after/],
  ['name,serial,notes\na,S1,"\nb,S2,19"\nc,S3,', /line 2: a quote there is closed only after/],
  ...['#REF!', '#N/A', '#NAME?', '#BEZUG!', '#DIV/0!', '######', 'Err:502', 'NaN', '=B2'].map((cell) => [
    `name;serial\na;${cell}`,
    /line 2: serial .* is a spreadsheet's formula or error/,
  ]),
  ['name,serial\na,S1\n#REF!,', /line 3: nodeName "#REF!" is a spreadsheet's/],
  ...['1234567.0', '1234567,00', '1,234,567', '1 234 567', 'inf', '1.234.567,00'].map((cell) => [
    `name;serial\na;${cell}`,
    /line 2: serial .* was formatted as a number/,
  ]),
  ['[{"name": "a", "serial": 1234567.0}]', /serial "1234567.0" was formatted as a number/],
  [Buffer.from('name,serial\na,SÉ1', 'latin1'), /line 2: serial .* not Unicode. Save the file as UTF-8/],
  ...['serial: SÉ1', 'serial: S1, labels: {a: é}', 'serial: S1, labels: {é: a}', 'serial: S1, taints: [{key: é}]'].map(
    (fields) => [Buffer.from(`[{name: a, ${fields}}]`, 'latin1'), /line 1: .* not Unicode. Save the file as UTF-8/],
  ),
  [Buffer.from('name,serial\na,S1', 'utf16le'), /UTF-16 with no byte-order mark.*Save it as UTF-8/],
  [Buffer.from('\uFEFFname,serial'.replace(/./g, '$&\0'), 'utf16le'), /UTF-32/],
  ...['', '\n', '# none yet\n', '---\n', '[]', 'machines:\n'].map((empty) => [empty, /holds no machine/]),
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

test.each([
  'name,serial,notes\na,S1,spare\nb,S2,"\nc,S3,"\nd,S4,"x, y"',
  'name,serial,notes\na,S1,spare\nb,S2,"\nc,S3,\nd,S4,"x, y"',
  'name;notes;serial\na;spare;S1\nb;";S2\nc; " ;S3\nd;";S4\n',
  'notes\tname\tserial\nspare\ta\tS1\n"\tb\tS2\n"\tc\tS3\n\td\tS4',
  'name,hall,notes,serial\na,B,spare,S1\nb,",",S2\nc,",",S3\nd,,,S4',
  'name,serial,notes\na,S1,"\nfirst line, second part\n"\nb,S2,", and so on"\nc,S3,""\nd,S4,"19"", ""wide"""',
  'name,serial,role,console\na,S1,host,serial\nb,S2,node,serial\nc,S3,,\nd,S4,,',
])('neither ditto marks, quotes nor words of a header lose a row of %j', (saved) => {
  expect(entriesOf(saved).map(({ nodeName, serial }) => nodeName + serial)).toEqual(['aS1', 'bS2', 'cS3', 'dS4'])
})

test('machines that look a little like totals or numbers stay, and a total that is left out is named', () => {
  const { entries, warnings } = read(
    'name;serial\nalpha;1\nbeta;2\ngamma;3\ntotal-1;1234567\ncount;7XK2\nnode;1.2.0\nTotal;6',
  )
  expect(entries.map(({ serial }) => serial)).toEqual(['1', '2', '3', '1234567', '7XK2', '1.2.0'])
  expect(warnings).toEqual([expect.stringMatching(/titles or totals.*: line 8\.$/)])
})

test('flags choose the column of a field, and make labels of others', () => {
  const choices = {
    fields: [
      ['serial', 'Asset tag'],
      ['nodeName', 'Gerät'],
    ],
    labels: [['rack', 'rack']],
  }
  expect(entriesOf('Gerät,Serial,Asset Tag,Rack,Labels\na,S1,A1,Hall B 7,x=1\nb,S2,A2,,', 'f.csv', choices)).toEqual([
    { nodeName: 'a', serial: 'A1', labels: { x: '1', rack: 'Hall-B-7' } },
    { nodeName: 'b', serial: 'A2' },
  ])
  const labels = [['rack', 'Rack']]
  expect(entriesOf('- {name: a, serial: S1, rack: 7}', 'f.yaml', { labels })[0].labels).toEqual({ rack: '7' })
  expect(() => read('name,serial\na,S1', 'f.csv', { labels })).toThrow(/no column "Rack". Name one of: name, serial/)
  expect(() => read('name,serial,rack\na,S1,a/b', 'f.csv', { labels })).toThrow(/line 2: labels.rack/)
  expect(() => read('name,serial,rack\na,S1,#N/A', 'f.csv', { labels })).toThrow(/line 2: .*formula or error/)
})

describe("NetBox's export of devices", () => {
  const USUAL = 'Name,Status,Tenant,Site,Location,Rack,Role,Manufacturer,Type,IP Address'
  const ALL = `${USUAL},ID,Serial number,Asset tag,Position,IPv4 Address,IPv6 Address,OOB IP,Comments,Tags`
  const device = (name, serial, primary = '', v4 = '', v6 = '') =>
    `${name},Active,,Hall B,,R7,Server,Dell,R650,${primary},1,${serial},A17,4.0,${v4},${v6},198.51.100.9/24,"Moved\r\nfrom R6, top","a,b"`
  const exported = (...devices) => `${[ALL, ...devices].join('\r\n')}\r\n`
  const dual = device('c', 'S3', '2001:db8::3/64', '192.0.2.3/24', '2001:db8::3/64')

  test('gives each device with a serial number its primary address', () => {
    const saved = exported(
      device('"\nA\n"', 'S1', '192.0.2.1/24', '192.0.2.1/24'),
      device('"\nb\n"', 'S2'),
      dual,
      device('Unnamed device', ''),
    )
    expect(entriesOf(saved, 'netbox_devices.csv', { labels: [['site', 'Site']] })).toEqual([
      { nodeName: 'a', serial: 'S1', address: '192.0.2.1', labels: { site: 'Hall-B' } },
      { nodeName: 'b', serial: 'S2', labels: { site: 'Hall-B' } },
      { nodeName: 'c', serial: 'S3', address: '2001:db8::3', labels: { site: 'Hall-B' } },
    ])
    expect(read(saved).warnings.join('\n')).toMatch(/--column address='IPv4 Address'\n.*left out.*: Unnamed device/)
  })

  test('gives the other family if asked', () => {
    expect(entriesOf(exported(dual), 'f.csv', { fields: [['address', 'IPv4 Address']] })[0].address).toBe('192.0.2.3')
  })

  test('is refused without serial numbers, with the way to get them', () => {
    expect(() => read(`${USUAL}\r\na,Active,,Hall B,,R7,Server,Dell,R650,\r\n`)).toThrow(/no serial number.*"All Data"/)
  })
})

test.each([
  ['a list', '', (n) => `- name: m${n}\n  serial: S${n}\n`, ''],
  ['a file of documents', '', (n) => `---\nname: m${n}\nserial: S${n}\n`, ''],
  [
    "Ansible's groups, which name a host twice,",
    '',
    (n) => `${n % 100 ? '' : `g${n}:\n  hosts:\n`}    m${n}: {serial: S${n}}\n${n < 100 ? '' : `    "m${n - 100}":\n`}`,
    '',
  ],
  ['JSON', '{"items": [', (n) => `{"name": "m${n}", "serial": "S${n}"},`, ']}'],
])(
  '%s may have 10,000 machines, and one with more is not read to its end',
  (_, start, item, end) => {
    const items = (length) => start + Array.from({ length }, (_, n) => item(n)).join('')
    expect(read(`${items(10_000)}${end}\n# end\n---\n`).entries).toHaveLength(10_000)
    // A reader that got as far as these brackets would refuse them instead.
    expect(() => read(items(10_005) + '['.repeat(100))).toThrow(/more than 10000 machines/)
  },
  120_000,
)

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

test("an Ansible inventory in a legacy code page is read, unless the accent is in a host's name or a variable that is used", () => {
  const hosts = (lines: string) => Buffer.from(`all:\n  hosts:\n    ${lines}\n`, 'latin1')
  expect(entriesOf(hosts('w1: {serial: AB1, owner: René}'), 'hosts.yml')).toEqual([{ nodeName: 'w1', serial: 'AB1' }])
  for (const host of ['w1: {serial: ÉB1}', 'é1: {serial: AB1}'])
    expect(() => read(hosts(host), 'hosts.yml')).toThrow(/not Unicode. Save the file as UTF-8/)
})
