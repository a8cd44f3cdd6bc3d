// Follows the manual's recipe with the real Ansible, over SSH and sudo. Each test starts from what the one before left.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { boot, loadPodImage, startControlPlane, startKubejoin, succeeded, waitForReady } from '../../lab/index.ts'
import { ageCertificate } from '../../machine/aged-certificate.ts'
import { kubeletFlags, startsOf } from '../../machine/host/updates.ts'
import { examplesOf } from '../../manual.ts'
import { ifAtHand } from '../programs.ts'
import needs from './ansible.needs.ts'
import { newUser } from './ssh.ts'

const ansible = await ifAtHand(needs)
const [PLAY] = parse(examplesOf('provisioners', 'Ansible', 'yaml')[0])
const [SET_UP, CHECK, APPLY] = examplesOf('provisioners', 'Ansible')[0].replace(/ +#.*/g, '').split('\n')
const GRANT = '/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/joingrants/workers'

let plane, kubejoin, user, w1, w2, pass: string

/** The arguments and variables of every process in the lab, which includes the machines'. */
const processes = () =>
  readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => ['cmdline', 'environ'].map((part) => `/proc/${pid}/${part}`))
    .map((path) => {
      try {
        return readFileSync(path, 'latin1')
      } catch {
        return 'The process has ended.'
      }
    })

/** Runs the play at -vvv, sees that the pass shows nowhere, and gives each host's outcome. */
async function play(command: string, more = {}) {
  const post_tasks = [{ debug: { var: 'hostvars[inventory_hostname]' } }]
  writeFileSync(join(user.home, 'join.yaml'), stringify([{ ...PLAY, gather_facts: false, post_tasks, ...more }]))
  const seen = new Set<string>()
  const watcher = setInterval(() => processes().map((text) => seen.add(text)), 200)
  const { status, stdout } = await user
    .paste(`${SET_UP}\n${command} -vvv`, {
      ANSIBLE_SSH_COMMON_ARGS: `-F /dev/null -o UserKnownHostsFile=${user.knownHosts}`,
      ANSIBLE_PRIVATE_KEY_FILE: user.key,
    })
    .finally(() => clearInterval(watcher))
  expect([...seen].some((text) => text.includes('BECOME-SUCCESS'))).toBe(true)
  expect([...seen].filter((text) => text.includes(pass))).toEqual([])
  expect(stdout.includes(pass), 'the pass is in the output').toBe(false)
  expect(stdout).not.toContain('DEPRECATION')
  const recap = [...stdout.matchAll(/^(\S+) +: ok=\d+ +changed=(\d+) +unreachable=(\d+) +failed=(\d+)/gm)]
  const hosts = recap.map(([, host, changed, unreachable, failed]) => [
    host,
    Number(failed) + Number(unreachable) ? 'failed' : Number(changed) ? 'changed' : 'ok',
  ])
  return { status, hosts: Object.fromEntries(hosts), stdout }
}

async function expectPlay(command: string, hosts: Record<string, string>, more = {}) {
  const outcome = await play(command, more)
  const failures = outcome.stdout.match(/^(fatal|\[ERROR\]).*?(?=^TASK|^PLAY)/gms)?.join('')
  expect(outcome.hosts, failures ?? outcome.stdout.slice(-3000)).toEqual(hosts)
  expect(outcome.status === 0).toBe(!Object.values(hosts).includes('failed'))
  return outcome.stdout
}

const edit = (spec: object) => succeeded(plane.api('PATCH', GRANT, { spec }))
const nodes = async () => (await plane.kubectl(['get', 'nodes', '-o', 'name'])).split('\n').filter(Boolean)

describe.skipIf(!ansible)('the Ansible role', () => {
  beforeAll(async () => {
    plane = await startControlPlane({ clusterConfig: { imageRepository: '192.0.2.1:9/k8s' } })
    kubejoin = await startKubejoin(plane)
    const lookForFiles = 'find /home /root /tmp /var/tmp -name "AnsiballZ*" >/var/lib/ansible-files'
    await kubejoin.cli(['grant', 'create', 'workers', '--pre-join', lookForFiles])
    pass = (await kubejoin.cli(['user-data', 'workers', '--format', 'pass'])).trim()
    user = await newUser(plane, ansible)
    ;[w1, w2] = [await boot({ name: 'w1' }), await boot({ name: 'w2' })]
    for (const machine of [w1, w2]) await user.admitTo(machine).then(() => loadPodImage(machine))
    // Ansible's names for the hosts are not the Nodes'.
    const lines = [`one ansible_host=${w1.address}`, `two ansible_host=${w2.address}`]
    const variables = ['ansible_user=admin', 'ansible_python_interpreter=/usr/bin/python3']
    writeFileSync(join(user.home, 'hosts.ini'), ['[workers]', ...lines, '[workers:vars]', ...variables].join('\n'))
  })
  afterAll(() => plane?.stop())

  test("--check and a play's check_mode say what a join would do, and change nothing", async () => {
    expect(await expectPlay(CHECK, { one: 'changed', two: 'changed' })).toContain(`join as w2 at ${w2.address}`)
    await expectPlay(`${APPLY} --limit one`, { one: 'changed' }, { check_mode: true })
    expect(await nodes()).toEqual([])
    for (const machine of [w1, w2]) await machine.run('test ! -e /var/lib/kubejoin')
  })

  test('a grant that does not exist is named', async () => {
    const roles = [{ role: 'kubejoin', kubejoin_grant: 'wrokers' }]
    expect(await expectPlay(`${APPLY} --limit one`, { one: 'failed' }, { roles })).toMatch(
      /"msg": .*no grant.*wrokers/i,
    )
  })

  test("a host with a fault is left as it is, and the other joins with no pass in Ansible's files or its journal", async () => {
    await w1.run('iptables -A OUTPUT -p tcp --dport 6443 -j REJECT --reject-with tcp-reset')

    expect(await expectPlay(APPLY, { one: 'failed', two: 'changed' })).toContain('gave up checking 192.0.2.1:6443')

    await w1.run('test ! -e /var/lib/kubejoin')
    await waitForReady(plane, w2)
    expect(await w2.read('/var/lib/ansible-files')).toBe('')
    const journal = await w2.run('journalctl')
    expect([journal.includes('BECOME-SUCCESS'), journal.includes(pass)]).toEqual([true, false])
  })

  test('a fault that preJoin mends can be ignored, a failed join says why, and the next run finishes it', async () => {
    await edit({ preJoin: ['iptables -F OUTPUT'], postJoin: ['echo the disk is on fire; false'] })
    const failed = await expectPlay(`${APPLY} -e kubejoin_ignore_faults=true`, { one: 'failed', two: 'ok' })
    expect(failed).toContain('the disk is on fire')

    await edit({ preJoin: null, postJoin: null })
    await expectPlay(APPLY, { one: 'changed', two: 'ok' })
    await waitForReady(plane, w1)
  })

  test('an edit of the grant is previewed and applied, also after it has expired, and the next run changes nothing', async () => {
    await edit({ kubeletArgs: { 'max-pods': '33' }, expiresAt: new Date(Date.now() + 1000).toISOString() })
    const before = await startsOf(w1)
    expect(await expectPlay(CHECK, { one: 'changed', two: 'changed' })).toContain('apply kubeletArgs')
    await expectPlay(`${APPLY} --limit one -e kubejoin_update=false`, { one: 'ok' })
    await expectPlay(`${APPLY} --limit two`, { two: 'changed' })
    expect(await startsOf(w1)).toBe(before)

    await expectPlay(APPLY, { one: 'changed', two: 'ok' })

    for (const machine of [w1, w2]) expect(await kubeletFlags(machine)).toContain('--max-pods=33')
    const updated = await startsOf(w1)
    await expectPlay(APPLY, { one: 'ok', two: 'ok' })
    expect(await startsOf(w1)).toBe(updated)
  })

  test('an update that fails on the first node does not reach the second', async () => {
    await edit({ kubeletArgs: { 'no-such-flag': '1' } })
    const before = await startsOf(w2)
    const said = await expectPlay(APPLY, { one: 'failed', two: 'failed' })
    expect(said).toMatch(/The earlier settings are back.*not-reached/s)
    expect(await startsOf(w2)).toBe(before)
    await edit({ kubeletArgs: { 'no-such-flag': null }, expiresAt: new Date(Date.now() + 86_400_000).toISOString() })
  })

  test('a node whose certificate has expired joins again', async () => {
    const certificate = '/var/lib/kubelet/pki/kubelet-client-current.pem'
    await w2.run('systemctl stop kubelet')
    const aged = await ageCertificate(await w2.run(`cat ${certificate}`), `${plane.dir}/pki`, -1)
    await w2.run(`cat >${certificate}`, { input: aged })
    const conditions = [{ type: 'Ready', status: 'Unknown' }]
    await succeeded(plane.api('PATCH', '/api/v1/nodes/w2/status', { status: { conditions } }))
    await plane.api('DELETE', '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/w2')

    await expectPlay(`${APPLY} --limit two`, { two: 'changed' })

    await waitForReady(plane, w2)
  })

  test('a node that joined by hand is left alone until it is adopted, and its first update needs --yes', async () => {
    await w2.run('kubejoin-reset && rm /usr/local/sbin/kubejoin-*')
    await kubejoin.cli(['node', 'remove', 'w2', '--yes'])
    const line = await plane.kubeadm(['token', 'create', '--print-join-command', '--kubeconfig', plane.kubeconfig])
    await w2.run(`${line.trim().replace('127.0.0.1', '192.0.2.1')} --node-name old`)
    await waitForReady(plane, 'old')
    const apply = `${APPLY} --limit two`
    expect(await expectPlay(apply, { two: 'ok' })).toContain('kubejoin node adopt old --grant workers')

    await kubejoin.cli(['node', 'adopt', 'old', '--grant', 'workers', '--yes'])

    expect(await expectPlay(apply, { two: 'failed' })).toContain('add --yes')
    await expectPlay(`${apply} -e '{"kubejoin_update_flags": ["--yes"]}'`, { two: 'changed' })
    expect(await kubeletFlags(w2)).toContain('--max-pods=33')
  })
})
