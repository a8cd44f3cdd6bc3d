// One machine hosts the service, first under systemd and then, as a Node, in the chart's pod and in that of deploy cluster.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import manifest from '../../../package.json' with { type: 'json' }
import { CHART, helm } from '../../lab/helm.ts'
import {
  boot,
  LAB_ADDRESS,
  loadPodImage,
  startControlPlane,
  startKubejoin,
  succeeded,
  waitFor,
  waitForReady,
} from '../../lab/index.ts'
import { examplesOf } from '../../manual.ts'
import { loadNodeImage, placeCommand, ROOT, writeImage } from './files.ts'

const PODS = '/api/v1/namespaces/kubejoin/pods'
// A copied Node looks for OpenSSL's settings in the home directory that it came from, which the unit hides.
const COPIED_NODE = 'OPENSSL_CONF=/dev/null\n'
let plane, host, kubejoin

const property = async (name) => (await host.run(`systemctl show kubejoin --value --property ${name}`)).trim()
const journal = () => host.run('journalctl --unit kubejoin --output cat')

async function startUnit() {
  await host.run('chmod -R go= /etc/kubejoin && systemctl daemon-reload && systemctl enable --now kubejoin')
  const guard = async () => expect(await property('NRestarts'), await journal()).toBe('0')
  await waitFor('the unit to listen', () => host.run('ss -Hltn sport 8443'), { guard, interval: 1000 })
}

/** The lab has no scheduler. The kubelet still checks the pod's affinity. */
async function schedulePod() {
  const unscheduled = () => succeeded(plane.api('GET', `${PODS}?fieldSelector=spec.nodeName%3D`))
  const { name } = await waitFor('a pod', async () => (await unscheduled()).items[0]?.metadata)
  await succeeded(plane.api('POST', `${PODS}/${name}/binding`, { metadata: { name }, target: { name: 'host' } }))
  return name
}

beforeAll(async () => {
  plane = await startControlPlane({ controllerManagerFlags: ['--controllers=deployment,replicaset,daemonset'] })
  host = await boot({ name: 'host' })
  kubejoin = await startKubejoin(plane, { host: host.address, port: 8443, serve: false })
  await kubejoin.cli(['grant', 'create', 'workers'])
})
afterAll(async () => {
  await host?.stop()
  await plane?.stop()
})

test('the systemd unit serves a join without root, and stops cleanly', async () => {
  await placeCommand(host.root)
  await host.write({
    '/etc/systemd/system/kubejoin.service': readFileSync(join(ROOT, 'infra/systemd/kubejoin.service')),
    '/etc/kubejoin/kubeconfig': await kubejoin.cli([
      'kubeconfig',
      '--name',
      'lab',
      '--api-server',
      `https://${LAB_ADDRESS}:6443`,
    ]),
    '/etc/kubejoin/env': `${COPIED_NODE}KUBEJOIN_FLAGS=--metrics-listen 127.0.0.1:9464\n`,
  })

  expect(await host.run('systemd-analyze verify /etc/systemd/system/kubejoin.service 2>&1')).toBe('')
  await startUnit()
  await host.run('sh', { input: await kubejoin.cli(['user-data', 'workers', '--format', 'sh']) })
  await waitForReady(plane, host)

  const status = await host.run(`cat /proc/${await property('MainPID')}/status`)
  expect(status).toMatch(/^Uid:\t[1-9]/m)
  expect(status).toContain('NoNewPrivs:\t1')
  expect(await host.run('curl -sS http://127.0.0.1:9464/metrics')).toContain('kubejoin_decisions_total{')
  await host.run('systemctl disable --now kubejoin')
  expect([await property('Result'), await property('ExecMainStatus')]).toEqual(['success', '0'])
  expect(await journal()).toContain('Finishing the requests')
})

test("with the manual's drop-in, the unit serves a certificate whose key only root can read", async () => {
  const [dropIn] = examplesOf('deploying', 'On a host', 'ini')
  await host.write({
    '/etc/systemd/system/kubejoin.service.d/override.conf': dropIn,
    '/etc/kubejoin/tls.crt': readFileSync(join(plane.dir, 'pki/apiserver.crt')),
    '/etc/kubejoin/tls.key': readFileSync(join(plane.dir, 'pki/apiserver.key')),
    '/etc/kubejoin/env': COPIED_NODE,
  })
  await startUnit()
  onTestFinished(() => host.run('systemctl disable --now kubejoin'))

  expect(await host.run('curl -sS --cacert /etc/kubernetes/pki/ca.crt https://127.0.0.1:8443/readyz')).toContain('"ok"')
})

test("the chart's pod passes its probes on a real kubelet, and a machine joins through it", async () => {
  const userData = await kubejoin.cli(['user-data', 'workers'])
  await writeImage(`lab.test/kubejoin:${manifest.version}`, join(host.root, 'var/lib/lab/kubejoin.tar'))
  await host.run('ctr --namespace k8s.io images import /var/lib/lab/kubejoin.tar')
  await loadPodImage(host)
  await plane.kubectl(['label', 'node', 'host', 'node-role.kubernetes.io/control-plane='])
  const values = {
    url: kubejoin.url,
    image: { repository: 'lab.test/kubejoin' },
    replicas: 1,
    // The lab has no kube-proxy, so Services lead nowhere.
    expose: 'HostNetwork',
    env: [
      { name: 'KUBERNETES_SERVICE_HOST', value: LAB_ADDRESS },
      { name: 'KUBERNETES_SERVICE_PORT', value: '6443' },
    ],
  }
  const install = ['install', 'kubejoin', CHART, '--namespace=kube-system', '--take-ownership', '--force-conflicts']
  await helm(install, values, plane.kubeconfig)

  const name = await schedulePod()
  const status = async () => (await succeeded(plane.api('GET', `${PODS}/${name}`))).status
  await expect
    .poll(status, { timeout: 240_000 })
    .toMatchObject({ containerStatuses: [{ ready: true, restartCount: 0 }] })

  const worker = await boot({ name: 'w1', userData })
  onTestFinished(worker.stop)
  await waitForReady(plane, worker)
  expect(await plane.kubectl(['-n', 'kubejoin', 'logs', name])).toContain(`"source":"${worker.address}"`)
})

test('deploy cluster refuses to run beside the chart, and then takes its place at the same address', async () => {
  const userData = await kubejoin.cli(['user-data', 'workers'])
  await expect(kubejoin.cli(['deploy', 'cluster'])).rejects.toThrow('helm uninstall')
  await Promise.all([
    loadNodeImage(host),
    helm(['uninstall', 'kubejoin', '--namespace=kube-system'], undefined, plane.kubeconfig),
  ])
  await expect.poll(async () => (await succeeded(plane.api('GET', PODS))).items, { timeout: 120_000 }).toEqual([])

  const [printed, name] = await Promise.all([kubejoin.cli(['deploy', 'cluster']), schedulePod()])

  expect(printed).toContain(kubejoin.url)
  const worker = await boot({ name: 'w2', userData })
  onTestFinished(worker.stop)
  await waitForReady(plane, worker)
  expect(await plane.kubectl(['-n', 'kubejoin', 'logs', name])).toContain(`"source":"${worker.address}"`)
})
