import { randomUUID } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { boot, startControlPlane, startKubejoin, succeeded, waitForReady } from '../../lab/index.ts'
import { NOVA_TOKEN, novaRequest, startKeystone } from '../../platforms/openstack.ts'
import { startProxy } from '../host/servers.ts'
import ignitionProgram from '../needs/ignition.ts'

let plane, kubejoin
beforeAll(async () => {
  plane = await startControlPlane()
  kubejoin = await startKubejoin(plane, { serveFlags: ['--tls-san', '192.0.2.1'] })
  await kubejoin.cli(['grant', 'create', 'workers'])
})
afterAll(async () => {
  await kubejoin?.stop()
  await plane?.stop()
})

const OWN_CONFIG = '#cloud-config\nwrite_files: [{path: /srv/own, content: "grüße"}]\nruncmd: [echo first >>/srv/ran]\n'

// MAAS sets up hardware sync, and the network of an in-memory deployment, with these two lists.
const MAAS_VENDOR_DATA =
  '#cloud-config\nwrite_files: [{path: /srv/vendor, content: "written\\n"}]\nruncmd: [echo ran >>/srv/vendor]\n'

// Debian builds Ignition to relabel what it writes, and a lab machine has no SELinux.
const NO_SELINUX = {
  '/etc/selinux/config': 'SELINUX=disabled\nSELINUXTYPE=none\n',
  '/usr/sbin/setfiles': '#!/bin/sh\ncat >/dev/null\n',
}

const render = (format: string, ...flags: string[]) =>
  kubejoin.cli(['user-data', 'workers', '--format', format, ...flags])
const trustingService = () => ({ '/etc/ssl/certs/ca-certificates.crt': kubejoin.ca })
const nodeOf = ({ name }) => succeeded(plane.api('GET', `/api/v1/nodes/${name}`))

async function started(options) {
  const machine = await boot(options)
  onTestFinished(() => machine.stop())
  const { errors, datasource } = await machine.waitForCloudInit()
  expect(errors, await machine.output()).toEqual([])
  return Object.assign(machine, { datasource })
}

async function joined(options) {
  const machine = await started(options)
  expect(await machine.output()).toContain(`Node ${machine.name} has joined`)
  await waitForReady(plane, machine)
  return machine
}

/** cloud-init's own verdict on the config that it merged from all of this boot's user-data. */
async function expectValidConfig(machine, path = '/var/lib/cloud/instance/cloud-config.txt') {
  expect(await machine.run(`cloud-init schema --config-file ${path}`)).toMatch(/^Valid /)
}

test("mime joins, after the user's own write_files, script and runcmd of two files", async () => {
  const files = [
    Buffer.from(`\uFEFF${OWN_CONFIG.replaceAll('\n', '\r\n')}`, 'utf16le'),
    '#cloud-config\nruncmd: [test -e /etc/kubernetes/kubelet.conf || echo second >>/srv/ran]',
    '#!/bin/sh\r\necho script >>/srv/ran\r\n',
  ]
  const flags = files.flatMap((content, index) => {
    writeFileSync(join(plane.dir, `own-${index}`), content)
    return ['--with', join(plane.dir, `own-${index}`)]
  })

  const machine = await joined({ name: 'mime', userData: await render('mime', ...flags) })

  expect([await machine.read('/srv/own'), await machine.read('/srv/ran')]).toEqual(['grüße', 'script\nfirst\nsecond\n'])
  await expectValidConfig(machine)
})

test("the default format joins, and leaves the vendor data's write_files, bootcmd and runcmd to run", async () => {
  const machine = await joined({
    name: 'default',
    userData: await kubejoin.cli(['user-data', 'workers']),
    files: { '/var/lib/cloud/seed/nocloud/vendor-data': `${MAAS_VENDOR_DATA}bootcmd: [echo booted >/srv/early]\n` },
  })

  expect(await machine.run('cat /srv/early /srv/vendor || true')).toBe('booted\nwritten\nran\n')
})

test('include joins a machine whose image trusts the CA', async () => {
  await joined({ name: 'include', userData: await render('include', '--image-trusts-ca'), files: trustingService() })
})

test('a NoCloud seed URL joins, and the node still boots cleanly as the same instance once the grant is revoked', async () => {
  const uuid = randomUUID()
  await kubejoin.cli(['grant', 'create', 'seeded'])
  const line = await kubejoin.cli([
    'user-data',
    'seeded',
    '--format',
    'nocloud',
    '--image-trusts-ca',
    '--machine',
    uuid,
  ])
  const machine = await joined({
    name: 'nocloud',
    seedUrl: line.trim().replace('ds=nocloud;s=', ''),
    files: trustingService(),
  })
  const fetches = () => kubejoin.log().match(/getNoCloudFile/g).length
  const before = fetches()

  await kubejoin.cli(['grant', 'revoke', 'seeded'])
  await machine.reboot()

  expect(await machine.waitForCloudInit()).toEqual({ errors: [], datasource: machine.datasource })
  expect(fetches()).toBeGreaterThan(before)
  expect(await machine.run('ls /var/lib/cloud/instances')).toBe(`${uuid}\n`)
})

test("maas, decoded, joins through a rack's proxy, and leaves MAAS's vendor data to work", async () => {
  const proxy = await startProxy('rack-password')
  onTestFinished(() => proxy.stop())
  await kubejoin.cli(['grant', 'create', 'rack', '--proxy', proxy.url])
  const line = await kubejoin.cli(['user-data', 'rack', '--format', 'maas'])
  const { port } = new URL(kubejoin.url)
  const noDirectWay = `#!/bin/sh\niptables -A OUTPUT -p tcp --dport ${port} -j REJECT\n`

  const machine = await joined({
    name: 'maas',
    userData: Buffer.from(line, 'base64'),
    files: {
      '/var/lib/cloud/scripts/per-boot/rack': noDirectWay,
      '/var/lib/cloud/seed/nocloud/vendor-data': MAAS_VENDOR_DATA,
    },
  })

  expect(await machine.run('iptables -S OUTPUT')).toContain(`--dport ${port}`)
  expect(await proxy.log()).toContain(`CONNECT 192.0.2.1:${port}`)
  expect(await machine.read('/srv/vendor')).toBe('written\nran\n')
})

test("OpenStack's config drive joins with user-data, and a Cluster API Secret's value leaves the sentinel", async () => {
  const { value } = parse(await render('capi')).stringData

  const machine = await joined({ name: 'drive', configDrive: {}, userData: value })

  expect(machine.datasource).toMatch(/^DataSourceConfigDrive/)
  expect(await machine.read('/run/cluster-api/bootstrap-success.complete')).toBe('success\n')
  await machine.write({ '/srv/plain.yaml': await render('cloud-config') })
  for (const path of ['/var/lib/cloud/instance/user-data.txt', '/srv/plain.yaml'])
    await expectValidConfig(machine, path)
})

test("OpenStack's config drive joins with our vendordata alone, beside the tenant's runcmd and the operator's script", async () => {
  const keystone = await startKeystone()
  onTestFinished(keystone.stop)
  const { keystoneUrl, novaUserId, projects } = keystone.rule
  await kubejoin.cli([
    'grant',
    'create',
    'nova',
    '--keystone-url',
    keystoneUrl,
    '--nova-user-id',
    novaUserId,
    '--openstack-project',
    projects[0],
  ])
  const instance = novaRequest()
  const answer = await succeeded(
    kubejoin.api('POST', '/v1/clusters/default/grants/nova/vendordata', instance, {
      headers: { 'x-auth-token': NOVA_TOKEN },
    }),
  )

  const machine = await joined({
    name: 'vendor',
    userData: OWN_CONFIG,
    configDrive: {
      'vendor_data.json': JSON.stringify({ 'cloud-init': '#!/bin/sh\necho operator >/srv/static\n' }),
      'vendor_data2.json': JSON.stringify({ 'cloud-init': answer }),
    },
  })

  expect((await nodeOf(machine)).spec.providerID).toBe(`openstack:///${instance['instance-id']}`)
  expect(await machine.read('/srv/ran')).toBe('first\n')
  expect(await machine.read('/srv/static')).toBe('operator\n')
})

test('Ignition writes a unit that joins at boot, and does not start again', async () => {
  // The lab has no initramfs, so Ignition's stages run in a booted machine, which then starts again.
  const program = readFileSync(await ignitionProgram())
  const machine = await started({
    name: 'ignition',
    files: { '/srv/ignition': program, ...NO_SELINUX, '/srv/config.ign': await render('ignition') },
  })
  await machine.run(`set -e; chmod +x /srv/ignition; export IGNITION_CONFIG_FILE=/srv/config.ign
    for stage in fetch-offline files; do /srv/ignition -platform file -stage $stage -root / -log-to-stdout 1>&2; done
    systemctl preset kubejoin.service`)
  expect(await machine.run('stat -c %a /etc/kubejoin/stub.sh')).toBe('600\n')

  await machine.reboot()

  await waitForReady(plane, machine)
  const shown = (name) => machine.run(`systemctl show --value -p ${name} kubejoin.service`)
  await expect.poll(() => shown('ActiveState')).toBe('inactive\n')
  expect(await shown('ConditionResult')).toBe('yes\n')
  await machine.run(`systemctl start kubejoin.service`)
  expect(await shown('ConditionResult')).toBe('no\n')
})

// Last, as it moves the service and leaves it stopped.
test("Lima's provision scripts reach host.lima.internal, choose the shared network's address, and run twice", async () => {
  await kubejoin.cli(['install', '--url', kubejoin.url.replace('192.0.2.1', 'host.lima.internal')])
  await kubejoin.stop()
  await kubejoin.serve()
  const { provision, probes } = parse(await render('lima', '--network', 'shared'))
  // eth0 stands for the NAT interface, and is the way to both the host and the cluster.
  const machine = await started({ name: 'lima-w1', interfaces: [['192.0.2.15/24'], ['198.51.100.21/24']] })
  await machine.run(
    'echo 192.0.2.1 host.lima.internal >>/etc/hosts; ip link set eth1 down; ip link set eth1 name lima0 up',
  )
  const probe = async () => (await machine.exec(probes[0].script.replace('sudo ', ''))).status
  const runAll = async () => {
    let output = ''
    for (const { script } of provision) output += await machine.run(script)
    return output
  }
  expect(await probe()).toBe(1)

  expect(await runAll()).toContain('Node lima-w1 has joined')
  await kubejoin.stop()
  expect(await runAll()).toBe('kubejoin: this machine has already joined\n')

  expect(await probe()).toBe(0)
  expect((await waitForReady(plane, machine)).status.addresses).toContainEqual({
    type: 'InternalIP',
    address: '198.51.100.21',
  })
})
