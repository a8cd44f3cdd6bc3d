import { readFileSync } from 'node:fs'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { boot, runOrdinaryPod, succeeded, waitFor, waitForReady } from '../../lab/index.ts'
import { IMAGES, sideBySide } from '../host/images.ts'
import { afterItsReboot, hasJoined } from '../host/joined.ts'
import { NOEXEC, RASPBERRY_PI, SWAP_SERVICE } from '../host/quirks.ts'
import { startSite } from '../host/site.ts'

let site
beforeAll(async () => {
  site = await startSite()
})
afterAll(() => site?.stop())

async function bootOne(options) {
  const machine = await boot(options)
  onTestFinished(machine.stop)
  return machine
}

const addressesOf = async (name: string) =>
  (await site.node(name)).status.addresses.filter(({ type }) => type === 'InternalIP').map(({ address }) => address)

/** The cloud-config that the first release rendered, with this grant's variables. */
function releasedUserData({ sh }) {
  const { userData } = JSON.parse(readFileSync(new URL('../../fixtures/v1.json', import.meta.url), 'utf8'))
  const [variables] = /^KJ_PASS=.*?^KJ_NO_PROXY=[^\n]*/ms.exec(sh)
  return userData['/grants/workers/user-data?format=cloud-config'].replace(
    /^( +)KJ_PASS=.*?KJ_NO_PROXY=[^\n]*/ms,
    (_, indent) => variables.replace(/^/gm, indent),
  )
}

describe('a join survives', () => {
  test("a reboot in the user's own runcmd, before the stub has started", async () => {
    const grant = await site.grant()
    const userData = await site.userData(grant, 'mime', { with: ['#cloud-config\nruncmd: [reboot, sleep 30]\n'] })
    const machine = await bootOne({ name: grant.name, userData })

    await afterItsReboot(machine)

    await hasJoined(machine)
    await waitForReady(site.plane, machine)
    expect(await site.joins(grant)).toMatchObject([{ status: { state: 'joined' } }])
    expect(await machine.run('ls /etc/systemd/system /etc/systemd/system/*.wants')).not.toMatch(/-(start|resume)/)
  })

  test('a failure that the next boot cures, as on a Raspberry Pi whose runcmd turns on the memory cgroup', async () => {
    const grant = await site.grant()
    const own = "runcmd: [sed -i 's/$/ cgroup_enable=memory/' /boot/cmdline.txt]\npower_state: {mode: reboot}\n"
    const machine = await bootOne({ name: grant.name, userData: grant.cloudConfig + own, files: RASPBERRY_PI })

    await waitFor('the reboot', () => !machine.isOn(), { timeout: 300_000 })
    const [{ status }] = await site.joins(grant)
    expect(status.failure).toMatch(/^step requirements failed: the memory cgroup is off.*cgroup_enable=memory/)
    expect(status.token).toBeUndefined()
    await machine.reboot()

    await hasJoined(machine)
    await waitForReady(site.plane, machine)
  })

  test('/var and /tmp mounted noexec, where cloud-init runs no script', async () => {
    const grant = await site.grant()
    const machine = await bootOne({ name: grant.name, userData: grant.cloudConfig, files: NOEXEC })

    await hasJoined(machine)

    await waitForReady(site.plane, machine)
    expect(await machine.output()).not.toContain('kubejoin:')
  })
})

test('a join that keeps failing is tried at five more boots, and the admin is told that it has stopped', async () => {
  const grant = await site.grant({ skipPrepare: true, preJoin: ['echo >>/root/tries; false'] })
  const machine = await bootOne({ name: grant.name, userData: grant.sh })
  await machine.waitForCloudInit()
  // The unit is what a boot runs, and starting it saves four boots. The last attempt has a real one.
  const attempt = 'systemctl start kubejoin-resume; while systemctl -q is-active kubejoin-resume; do sleep 0.2; done'
  for (let boots = 1; boots < 5; boots++) await machine.run(attempt)
  expect((await site.joins(grant))[0].status.failure).not.toContain('will not be tried')

  await machine.reboot()

  const failure = async () => (await site.joins(grant))[0].status.failure
  await expect.poll(failure).toMatch(/preJoin command 1 exited.*will not be tried at the next/s)
  expect(await machine.read('/root/tries')).toBe('\n'.repeat(6))
  expect(await machine.run('ls /var/lib/kubejoin /etc/systemd/system /etc/systemd/system/*.wants')).not.toContain(
    'resume',
  )
})

describe("a node that joined with the first release's user-data", () => {
  let grant, original
  beforeAll(async () => {
    grant = await site.grant({ nodeName: undefined })
    original = await boot({ name: 'original', userData: releasedUserData(grant), files: SWAP_SERVICE })
    await hasJoined(original)
  })
  afterAll(() => original?.stop())

  test('comes back from a reboot with a new address, though a service turns swap on again', async () => {
    await original.reboot('shutdown', { interfaces: [['192.0.2.53/24']] })

    await expect.poll(() => addressesOf('original')).toEqual(['192.0.2.53'])
    expect(await runOrdinaryPod(site.plane, original, 'echo back')).toBe('back\n')
    expect(await original.run('systemctl is-active board-swap; cat /proc/swaps')).not.toContain('/var/swap')
  })

  test('keeps swap that an admin has turned on and allowed, also when the kubelet restarts', async () => {
    onTestFinished(() => original.run('rm /etc/default/kubelet'))
    await original.write({ '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--fail-swap-on=false\n' })

    await original.run('swapon /var/swap; systemctl restart kubelet; sleep 6')

    expect(await original.run('systemctl is-active kubelet; cat /proc/swaps')).toContain('/var/swap')
  })

  test('follows a new lease without a reboot, though the kubelet then refuses the swap', async () => {
    await original.run(`ip address flush dev eth0 scope global
      ip address add 192.0.2.54/24 dev eth0; ip route add default via 192.0.2.1`)

    await expect.poll(() => addressesOf('original')).toEqual(['192.0.2.54'])
    expect(await original.run('cat /proc/swaps')).not.toContain('/var/swap')
  })

  test('is never impersonated by a clone of its disk, which joins under its own name', async () => {
    const before = (await site.node('original')).status.nodeInfo.machineID
    await original.run('systemctl stop kubelet')
    const clone = await bootOne({ name: 'clone', copyOf: original, userData: releasedUserData(grant) })

    await clone.waitForCloudInit()

    expect(await clone.output()).toMatch(/this disk is a copy of original's.*set aside.*Node clone has joined/s)
    await waitForReady(site.plane, clone)
    expect((await site.node('original')).status.nodeInfo.machineID).toBe(before)
    expect(await clone.run('journalctl -b -o cat -u kubelet')).not.toContain('node="original"')
    expect(await clone.run('journalctl -b -o cat -u kubelet')).toContain('node="clone"')
  })

  test('leaves with kubejoin-reset, which keeps no credential and no mounted data, and joins again', async () => {
    await original.run('systemctl start kubelet')
    const volume = '/var/lib/kubelet/pods/uid/volumes/a volume'
    await original.run(`mkdir -p /srv/data '${volume}'; touch /srv/data/kept; mount --bind /srv/data '${volume}'`)

    expect(await original.run('kubejoin-reset')).toContain('kubejoin node replace original')

    expect(await original.run('ls /srv/data; ls -A /etc/kubejoin; ctr -n k8s.io containers list -q')).toBe('kept\n')
    const secrets = 'grep -rlE "PRIVATE KEY|[.]eyJ" /etc/kubernetes /etc/systemd /var/lib/kubelet /var/lib/kubejoin'
    expect((await original.exec(secrets)).stdout).toBe('')
    await original.run('kubejoin-reset')
    await succeeded(site.plane.api('DELETE', '/api/v1/nodes/original'))
    expect(await original.run('sh', { input: grant.sh })).toContain('Node original has joined')
    expect(await runOrdinaryPod(site.plane, original, 'echo again')).toBe('again\n')
  })
})

test('a clone of a disk that waits for approval does not go on with the same join', async () => {
  const grant = await site.grant({ nodeName: undefined, approval: 'manual' })
  const waiting = await bootOne({ name: 'waiting', userData: grant.cloudConfig })
  await waitFor('it to wait', async () => (await waiting.output()).includes('join approve'))
  const key = await waiting.read('/var/lib/kubejoin/machine-key')

  const clone = await bootOne({ name: 'second', hostname: 'waiting', copyOf: waiting, userData: grant.cloudConfig })

  await expect.poll(async () => (await site.joins(grant)).length).toBe(2)
  expect(await clone.read('/var/lib/kubejoin/machine-key')).not.toBe(key)
})

// test/real/side-by-side.test.ts has the whole table.
test.each(Object.entries(IMAGES).filter(([name]) => /^(Vagrant|Flatcar)/.test(name)))(
  'kubejoin does as well as a pasted line with %s',
  (_, image) => sideBySide(site, image),
)
