// Each format that starts the stub by itself, against each thing that keeps cloud-init from running it, on both cloud-inits.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { boot, waitFor, waitForReady } from '../lab/index.ts'
import { afterItsReboot, hasJoined } from '../machine/host/joined.ts'
import { NOEXEC } from '../machine/host/quirks.ts'
import { startSite } from '../machine/host/site.ts'

let site
beforeAll(async () => {
  site = await startSite()
})
afterAll(() => site?.stop())

async function bootWith(format: string, own: string, options: object) {
  const grant = await site.grant()
  const userData =
    format === 'mime'
      ? await site.userData(grant, format, { with: [`#cloud-config\n${own}\n`] })
      : `${grant.cloudConfig}${own}\n`
  const machine = await boot({ name: grant.name, userData, ...options })
  onTestFinished(machine.stop)
  return { grant, machine }
}

test.each([
  ['cloud-config', 12, 'reboot'],
  ['mime', 13, 'reboot'],
  ['cloud-config', 13, 'touch /etc/cloud/cloud-init.disabled, reboot, sleep 30'],
  ['mime', 12, 'rm -r /var/lib/cloud/seed, reboot, sleep 30'],
])('%s on Debian %s joins after a runcmd of: %s', async (format, debian, commands) => {
  const { grant, machine } = await bootWith(format, `runcmd: [${commands}]`, { debian })

  await afterItsReboot(machine)

  await hasJoined(machine)
  await waitForReady(site.plane, machine)
  expect(await site.joins(grant)).toMatchObject([{ status: { state: 'joined' } }])
})

test.each([
  ['mime', 12],
  ['mime', 13],
  ['cloud-config', 13],
])('%s on Debian %s joins with /var mounted noexec', async (format, debian) => {
  const { machine } = await bootWith(format, 'timezone: UTC', { debian, files: NOEXEC })
  await hasJoined(machine)
})

test('a machine that loses power while the service is out of reach joins at its next boot', async () => {
  const grant = await site.grant()
  site.intercept(() => (response) => response.destroy())
  const machine = await boot({ name: grant.name, userData: grant.sh })
  onTestFinished(machine.stop)
  await waitFor('a failed call', async () => (await machine.output()).includes('will try again'))

  await machine.reboot('cut')
  site.intercept()

  await hasJoined(machine)
})

test('a clone with no user-data of its own stays out, and says whose disk it has', async () => {
  const { grant, machine } = await bootWith('cloud-config', '', {})
  await hasJoined(machine)
  const clone = await boot({ name: 'clone', copyOf: machine })
  onTestFinished(clone.stop)

  await expect
    .poll(() => clone.run('journalctl -b -o cat -u kubelet'))
    .toMatch(
      new RegExp(
        `kubelet.service may not start: this disk is a copy of ${grant.name}'s.*/usr/local/sbin/kubejoin-reset`,
      ),
    )

  expect(await clone.run('systemctl show -P ExecMainPID kubelet')).toBe('0\n')
  await clone.run('kubejoin-reset')
  expect(await clone.run('sh', { input: (await site.grant({ nodeName: 'clone' })).sh })).toContain('clone has joined')
})

test('a plain kubelet follows a new address, and joins again after kubejoin-reset', async () => {
  // What a kubelet in a container needs, and a kubeadm one gets from the lab's cluster.
  const kubeletArgs = {
    'cgroup-driver': 'cgroupfs',
    'cgroups-per-qos': 'false',
    'enforce-node-allocatable': '',
    'local-storage-capacity-isolation': 'false',
  }
  const grant = await site.grant({ nodeSoftware: 'kubelet', kubeletArgs })
  const machine = await boot({ name: grant.name, userData: grant.sh })
  onTestFinished(machine.stop)
  await hasJoined(machine)

  await machine.reboot('shutdown', { interfaces: [['192.0.2.53/24']] })

  const addresses = async () => (await site.node(grant.name)).status.addresses
  await expect.poll(addresses).toContainEqual({ type: 'InternalIP', address: '192.0.2.53' })
  await machine.run('kubejoin-reset')
  expect((await machine.exec('systemctl is-enabled kubelet')).stdout).toBe('disabled\n')
  await site.plane.kubectl(['delete', 'node', grant.name])
  expect(await machine.run('sh', { input: grant.sh })).toContain(`Node ${grant.name} has joined`)
})
