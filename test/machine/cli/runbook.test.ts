// Real machines go through docs/runbook.md. Every kubejoin command in a drill is taken from that page.
import { chmodSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { attempt, boot, CLI, runPod, startControlPlane, startKubejoin, waitForReady } from '../../lab/index.ts'
import { examplesOf } from '../../manual.ts'
import { ageCertificate } from '../aged-certificate.ts'

const KUBELET_CERTIFICATE = '/var/lib/kubelet/pki/kubelet-client-current.pem'

let plane, kubejoin, userData, w1, stray
const machines = []

/** The code blocks under a heading, each as a function that runs it and expects an exit status. */
function stepsOf(heading: string) {
  return examplesOf('runbook', heading).map((script) => async (expected = 0) => {
    const env = { PATH: `${plane.dir}:${process.env.PATH}`, KUBECONFIG: plane.kubeconfig }
    const { status, stdout, stderr } = await attempt('sh', ['-ec', script], { cwd: plane.dir, env })
    expect(status, script + stdout + stderr).toBe(expected)
    return stdout
  })
}

async function joined(name: string, options = {}) {
  const machine = await boot({ name, userData, ...options })
  machines.push(machine)
  await waitForReady(plane, machine)
  expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
  return machine
}

const nodeOf = (name: string) => plane.api('GET', `/api/v1/nodes/${name}`)
const rendered = () => readFileSync(join(plane.dir, 'user-data.txt'), 'utf8')
const csrsOf = async (name: string) =>
  (await plane.api('GET', '/apis/certificates.k8s.io/v1/certificatesigningrequests')).body.items.filter(
    ({ spec }) => spec.username === `system:node:${name}`,
  )

/** Restarts a kubelet with a certificate that is nearly out of time, so that it tries to renew at once. */
async function restartAndRenew(machine) {
  const pki = join(plane.dir, 'pki')
  const aged = await ageCertificate(await machine.run(`cat ${KUBELET_CERTIFICATE}`), pki)
  await machine.run(`cat >${KUBELET_CERTIFICATE} && systemctl restart kubelet`, { input: aged })
}

const kubeletLog = (machine) => () =>
  machine.run('journalctl --unit kubelet --output cat | grep -iE "register node|forbidden" | tail -n 20')

beforeAll(async () => {
  plane = await startControlPlane({ certSANs: ['198.51.100.1'] })
  kubejoin = await startKubejoin(plane)
  writeFileSync(join(plane.dir, 'kubejoin'), `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"\n`)
  chmodSync(join(plane.dir, 'kubejoin'), 0o755)
  await kubejoin.cli(['grant', 'create', 'workers', '--max-nodes', '3', '--label', 'pool=general'])
  userData = await kubejoin.cli(['user-data', 'workers'])
  w1 = await joined('w1')
})

afterAll(async () => {
  for (const machine of machines) if (machine.isOn()) await machine.stop()
  await kubejoin?.stop()
  await plane?.stop()
})

test('a re-imaged machine waits for its name, and joins once it is replaced', async () => {
  const before = (await nodeOf('w1')).body.metadata.uid
  await w1.stop()
  const reimaged = joined('w1')
  await expect
    .poll(() => kubejoin.cli(['join', 'list', '--failed']), { timeout: 180_000 })
    .toContain('kubejoin node replace w1')
  const [replace] = stepsOf('A machine is re-imaged')
  expect(await replace()).toContain('the old certificate is refused every write')
  w1 = await reimaged
  expect((await waitForReady(plane, w1)).metadata.uid).not.toBe(before)
  expect(await kubejoin.cli(['join', 'show', 'w1'])).toContain('Other holders of this name')
})

test('the same user-data joins after the signing key and the node endpoint have both changed', async () => {
  expect(await stepsOf('The signing key is due for rotation')[0]()).toContain('workers')
  expect(await stepsOf("The API server's address changes")[0]()).toMatch(/ok +endpoint +https:\/\/198.51.100.1:6443/)
  // Quicker than waiting for its cache to lapse.
  await kubejoin.stop()
  await kubejoin.serve()
  expect(await kubejoin.cli(['user-data', 'workers'])).toBe(userData)
  stray = await joined('stray', { interfaces: [['198.51.100.66/24']], gateway: '198.51.100.1' })
  expect(await stray.read('/etc/kubernetes/kubelet.conf')).toContain('server: https://198.51.100.1:6443')
  await kubejoin.cli(['install', '--node-endpoint', '192.0.2.1:6443'])
  await kubejoin.stop()
  await kubejoin.serve()
})

test('the drill goes from leaked user-data to an evicted node and a pool that grows again', async () => {
  writeFileSync(join(plane.dir, 'leaked.txt'), gzipSync(userData).toString('base64'))
  const [freeze, inspect, preview, evict, renew, verify, ...more] = stepsOf('User-data has leaked')
  expect(more).toEqual([])
  await freeze()
  expect(await inspect(3)).toMatch(/Grant: +workers[\s\S]+stray +joined +yes +198.51.100.66/)
  const [kept, plan] = (await preview()).split('This will evict')
  expect(kept).toMatch(/Still trusted[\s\S]+w1/)
  expect([plan.includes('stray'), plan.includes('w1'), (await nodeOf('stray')).status]).toEqual([true, false, 200])
  expect(await evict()).toMatch(/Evicted 1 node[\s\S]+Pods are not drained[\s\S]+refused every write/)
  expect((await nodeOf('stray')).status).toBe(404)
  await renew()

  const refused = await kubejoin.api('GET', '/v1/join', undefined, { token: /eyJ[\w.-]+/.exec(userData)[0] })
  expect(refused.status).toBe(403)
  userData = rendered()
  const [machine, checked] = await Promise.all([joined('w3'), verify()])
  expect(checked).toMatch(/"w3" has joined[\s\S]+stray.+user-data leaked/)
  expect((await nodeOf('w3')).body.metadata.labels.pool).toBe('general')
  await machine.stop()
})

test("an evicted node's restarted kubelet can neither register nor renew, while its neighbour does", async () => {
  const neighbour = (await nodeOf('w1')).body.metadata.uid
  await Promise.all([restartAndRenew(stray), restartAndRenew(w1)])
  await expect.poll(kubeletLog(stray)).toContain('Unable to register node')
  await expect.poll(kubeletLog(stray)).toMatch(/certificatesigningrequests.*is forbidden.*this node was evicted/)
  await expect.poll(async () => (await csrsOf('w1')).some(({ status }) => status.certificate)).toBe(true)
  expect([(await nodeOf('stray')).status, await csrsOf('stray')]).toEqual([404, []])
  expect(await runPod(plane, w1, 'echo unharmed')).toBe('unharmed\n')
  expect((await nodeOf('w1')).body.metadata.uid).toBe(neighbour)

  await kubejoin.cli(['node', 'readmit', 'stray', '--yes'])
  await waitForReady(plane, stray)
  await stray.stop()
})

test('a node whose logs fail for want of a serving certificate is named by the doctor, whose command mends it', async () => {
  await w1.run(
    'sed -i /^serverTLSBootstrap/d /var/lib/kubelet/config.yaml; echo "serverTLSBootstrap: true" >>/var/lib/kubelet/config.yaml; systemctl restart kubelet',
  )
  const finding = async () =>
    JSON.parse(await kubejoin.cli(['doctor', '-o', 'json'])).findings.find(({ check }) => check === 'serving-csrs')
  await expect.poll(async () => (await csrsOf('w1')).some(({ spec }) => spec.signerName.endsWith('serving'))).toBe(true)
  const logs = () => plane.api('GET', '/api/v1/nodes/w1/proxy/healthz')
  expect(JSON.stringify((await logs()).body)).toContain('tls: internal error')

  const { status, detail, fix } = await finding()
  expect([status, detail]).toEqual(['warning', expect.stringContaining('Node w1 waits for a serving certificate')])
  await plane.kubectl(fix.split('kubectl ')[1].split(' '))
  expect((await finding()).status).toBe('ok')
  expect(await runPod(plane, w1, 'echo mended')).toBe('mended\n')
})

test("the runbook's other steps end the user-data that they should", async () => {
  await kubejoin.cli(['grant', 'delete', 'workers', '--yes'])
  await kubejoin.cli(['grant', 'create', 'workers'])
  const standing = async (input) =>
    JSON.parse((await kubejoin.attempt(['inspect', '-o', 'json'], { input })).stdout).passes[0].standing
  const first = await kubejoin.cli(['user-data', 'workers'])
  await stepsOf('A machine is stolen or compromised')[0]()
  const second = rendered()
  expect([(await nodeOf('w1')).status, await standing(first), await standing(second)]).toEqual([
    404,
    'rotated',
    'works',
  ])
  expect(await stepsOf('The signing key has leaked')[0]()).toMatch(/Render these again.*\n +workers\n/)
  expect([await standing(second), await standing(rendered())]).toEqual(['retired', 'works'])
})
