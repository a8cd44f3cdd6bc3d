import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { boot, startControlPlane, startKubejoin, succeeded } from '../../lab/index.ts'
import { leaveCluster } from '../host/site.ts'

const UUID = '4c4c4544-0058-4b10-8032-b7c04f505133'
const SHEET = `\uFEFFRack 7;;;;;;\r
;;;;;;\r
Name;Serial Number;UUID;MAC Address;IP;Labels;Taints\r
R7-01;7xk2pq3;;;;slot=1;\r
R7-02;;${UUID.toUpperCase()};;;slot=2 node-role.kubernetes.io/gpu=;gpu=yes:NoSchedule\r
R7-03;;;0200.0000.0703;192.0.2.73;slot=3;\r
`

/** A container has no firmware tables, so each machine is given its own before the user-data runs. */
const firmware = ({ serial = 'To be filled by O.E.M.', uuid = '03000200-0400-0500-0006-000700080009', mac = '' }) => ({
  '/etc/cloud/cloud.cfg.d/99-firmware.cfg': 'runcmd: [/usr/local/sbin/firmware]\n',
  '/usr/local/sbin/firmware': `#!/bin/sh -e
mount -t tmpfs none /sys/class; mkdir -p /sys/class/dmi/id; ln -s ../devices/virtual/net /sys/class/net
echo '${serial}' >/sys/class/dmi/id/product_serial; echo ${uuid} >/sys/class/dmi/id/product_uuid
${mac && `ip link set eth0 address ${mac}`}\n`,
})

let plane, kubejoin, userData, last
beforeAll(async () => {
  plane = await startControlPlane()
  kubejoin = await startKubejoin(plane)
  await kubejoin.cli(['grant', 'create', 'rack', '--inventory', '--label', 'rack=7'])
  userData = await kubejoin.cli(['user-data', 'rack'])
})
afterAll(async () => {
  for (const part of [last, kubejoin, plane]) await part?.stop()
})

const absent = async () =>
  JSON.parse((await kubejoin.attempt(['machine', 'list', '--missing', '-o', 'json'])).stdout).items
const missing = async () => (await absent()).map(({ nodeName }) => nodeName)

test('three machines with one user-data and one host name get their names, labels, taints and address from one spreadsheet', async () => {
  expect(await kubejoin.cli(['machine', 'import', '--grant', 'rack', '-f', '-'], { input: SHEET })).toContain('3 added')
  expect(await missing()).toEqual(['r7-01', 'r7-02', 'r7-03'])

  const machines = [
    await boot({ name: 'ubuntu', userData, files: firmware({ serial: '7XK2PQ3 ' }) }),
    await boot({ name: 'ubuntu', userData, files: firmware({ uuid: UUID }) }),
    await boot({
      name: 'ubuntu',
      userData,
      files: firmware({ mac: '02:00:00:00:07:03' }),
      interfaces: [['192.0.2.72/24', '192.0.2.73/24']],
    }),
  ]
  last = machines[2]
  for (const machine of machines.slice(0, 2)) onTestFinished(machine.stop)
  for (const machine of machines) expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])

  const { items } = await succeeded(plane.api('GET', '/api/v1/nodes'))
  expect(items).toMatchObject([
    { metadata: { name: 'r7-01', labels: { rack: '7', slot: '1' } } },
    { metadata: { name: 'r7-02', labels: { rack: '7', slot: '2', 'node-role.kubernetes.io/gpu': '' } } },
    { metadata: { name: 'r7-03', labels: { rack: '7', slot: '3' } } },
  ])
  expect(items.map(({ spec }) => spec.taints?.some(({ key }) => key === 'gpu') ?? false)).toEqual([false, true, false])
  expect(items[2].status.addresses).toContainEqual({ type: 'InternalIP', address: '192.0.2.73' })
  expect(await missing()).toEqual([])
  const { items: joins } = JSON.parse(await kubejoin.cli(['join', 'list', '-o', 'json']))
  expect(joins.map(({ nodeName }) => nodeName).sort()).toEqual(['r7-01', 'r7-02', 'r7-03'])
})

test('an unlisted machine is refused, and the command in the message lists it, without its placeholders', async () => {
  await leaveCluster(last)
  await last.run('ip link set eth0 address 02:00:00:00:07:04')

  const { stdout } = await last.exec('sh 2>&1', { input: await kubejoin.cli(['user-data', 'rack', '--format', 'sh']) })

  expect(stdout).toMatch(/step admit failed: machine_not_listed: .*02:00:00:00:07:04/)
  await kubejoin.cli(/kubejoin (machine add .*)/.exec(stdout)[1].split(' '))
  const added = await absent()
  expect(added).toMatchObject([{ nodeName: 'ubuntu', macs: expect.arrayContaining(['02:00:00:00:07:04']) }])
  expect([added[0].serial, added[0].uuid]).toEqual([undefined, undefined])
})
