// The update action on one real node. test/real/updates has the rollouts, the upgrades and the power cut.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { createCa } from '../../../src/runtimes/node/service-ca.ts'
import { boot } from '../../lab/index.ts'
import { hasJoined } from '../host/joined.ts'
import { startSite } from '../host/site.ts'
import { fromSecret, kubeletFlags, startsOf, updatesAt } from '../host/updates.ts'

const file = (name: string, content = `${name}\n`) => ({ path: `/srv/${name}`, content })
const secretFile = (name: string) => ({ path: `/srv/${name}`, contentFrom: fromSecret('site', name) })
const KEPT = [file('edited and kept'), secretFile('rotated')]
let site, at, grant, machine, ca

async function update() {
  const { status, stdout } = await at.byScript(machine, grant)
  expect(status, stdout).toBe(0)
  expect(stdout).not.toContain('Zq7')
  expect(await at.drift(grant)).toEqual({ [machine.name]: [] })
  return stdout
}

beforeAll(async () => {
  site = await startSite()
  at = updatesAt(site)
  ca = (await createCa()).cert
  await at.setSecret('site', { rotated: 'Zq7-first', secret: 'Zq7-dropped' })
  grant = await site.grant({
    files: [...KEPT, file('dropped'), file('replaced'), file('edited and dropped'), secretFile('secret')],
    caCertificates: [ca],
    registryMirrors: { 'docker.io': ['https://mirror.example.com'] },
    proxy: { url: 'http://192.0.2.1:3128', noProxy: ['192.0.2.1'] },
    kubeletArgs: { 'max-pods': '77' },
    postJoin: ['echo ran >>/root/post-join'],
  })
  machine = await boot({ name: grant.name, userData: grant.cloudConfig, files: { '/srv/replaced': "the image's\n" } })
  await hasJoined(machine)
  await machine.waitForCloudInit()
})
afterAll(async () => {
  await machine?.stop()
  await site?.stop()
})

test('a node that is up to date is left as it is', async () => {
  const before = await startsOf(machine, 'kubelet containerd kubejoin-guard')
  await machine.run('touch /root/before')

  expect(await update()).toContain('is up to date')

  expect(await machine.run('find /etc /srv /usr/local -newer /root/before')).toBe('')
  expect(await startsOf(machine, 'kubelet containerd kubejoin-guard')).toBe(before)
})

test("files follow the grant and its Secrets, a person's edits stay, and nothing is restarted", async () => {
  const before = await startsOf(machine)
  await machine.run("cd /srv; echo mine | tee 'edited and kept' 'edited and dropped'")
  await at.edit(grant, { files: [...KEPT, file('added')], labels: { pool: 'blue' } })
  await at.setSecret('site', { rotated: 'Zq7-second' })

  expect(await update()).toContain('/srv/edited and dropped')

  expect((await machine.run('cd /srv; grep . *')).trim().split('\n')).toEqual([
    'added:added',
    'edited and dropped:mine',
    'edited and kept:mine',
    "replaced:the image's",
    'rotated:Zq7-second',
  ])
  expect((await site.node(machine.name)).metadata.labels.pool).toBe('blue')
  expect(await startsOf(machine)).toBe(before)
  expect(await machine.read('/root/post-join')).toBe('ran\n')
  expect((await machine.exec('grep -rlE "Zq7-(first|dropped)" /etc /var/lib/kubejoin* /var/log')).stdout).toBe('')
})

test('a kubelet that does not come back gets all the earlier settings again', async () => {
  const before = await kubeletFlags(machine)
  await at.edit(grant, { kubeletArgs: { 'no-such-flag': '1' }, files: KEPT })

  const { status, stdout } = await at.byScript(machine, grant)

  expect([status, stdout]).toEqual([
    1,
    expect.stringMatching(/unknown flag: --no-such-flag.*earlier settings are back/s),
  ])
  expect([await kubeletFlags(machine), await machine.read('/srv/added')]).toEqual([before, 'added\n'])
  expect((await at.drift(grant))[machine.name]).toEqual(['kubeletArgs', 'files'])
})

test("what the grant drops is undone, and a person's own kubelet flag stays", async () => {
  const trusted = async () => (await machine.read('/etc/ssl/certs/ca-certificates.crt')).includes(ca.split('\n')[2])
  expect(await trusted()).toBe(true)
  await machine.run(`sed -i 's/="/="--v=1 /' /var/lib/kubelet/kubeadm-flags.env`)
  await at.edit(grant, { kubeletArgs: null, caCertificates: null, registryMirrors: null, proxy: null })

  await update()

  expect(await kubeletFlags(machine)).toContain('--v=1')
  expect(await kubeletFlags(machine)).not.toContain('max-pods')
  expect(await trusted()).toBe(false)
  expect(await machine.run('tr "\\0" " " </proc/$(pgrep -ox containerd)/environ')).not.toContain('3128')
  const left =
    'find /etc/containerd /etc/systemd /var/lib/kubejoin -name hosts.toml -o -name "*proxy*" -o -name "*go-back*"'
  expect(await machine.run(left)).toBe('')
})
