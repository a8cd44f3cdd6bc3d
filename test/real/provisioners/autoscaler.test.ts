// Follows the manual's recipe with the real cluster-autoscaler and scheduler, against a stand-in for Hetzner's API.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { readOutlooks } from '../../../src/grants/outlook.ts'
import { loadClusters } from '../../../src/runtimes/node/load-clusters.ts'
import {
  CLI,
  freePort,
  POD_IMAGE,
  run,
  startControlPlane,
  startDaemon,
  startKubejoin,
  succeeded,
  waitFor,
} from '../../lab/index.ts'
import { examplesOf, readPage } from '../../manual.ts'
import { ifAtHand } from '../programs.ts'
import needs, { hetznerPython } from './autoscaler.needs.ts'
import { startHetzner } from './hetzner.ts'

const [programs, python] = [await ifAtHand(needs), await ifAtHand(hetznerPython)]
const PODS = '/api/v1/namespaces/default/pods'
const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized'
const QUICKLY = [
  '--scan-interval=2s',
  '--scale-down-delay-after-add=5s',
  '--scale-down-unneeded-time=5s',
  '--unremovable-node-recheck-timeout=5s',
]

/** While the pool is empty, only kubejoin's output tells the autoscaler that this would run there. */
const POD = {
  metadata: { name: 'job' },
  spec: {
    nodeSelector: { 'example.com/card': 'large' },
    tolerations: [{ key: 'example.com/gpu', operator: 'Exists' }],
    hostNetwork: true,
    terminationGracePeriodSeconds: 1,
    containers: [
      { name: 'main', image: POD_IMAGE, imagePullPolicy: 'Never', command: ['sh', '-c', 'hostname; exec sleep 9999'] },
    ],
  },
}

test.skipIf(!python)("Hetzner's own library makes, lists and deletes a server of the stand-in", async () => {
  const cloud = await startHetzner()
  onTestFinished(cloud.stop)
  const env = { HCLOUD_ENDPOINT: cloud.endpoint, HCLOUD_TOKEN: cloud.token, no_proxy: '*' }
  expect(JSON.parse(await run(python, [join(import.meta.dirname, 'hetzner_client.py')], { env }))).toEqual({
    listed: [['probe', 'running', { pool: 'a' }, 4, 'debian-12']],
    left: 0,
    refusals: ['unauthorized', 'not_found', 'invalid_input'],
  })
})

/** Does what a cloud's controller does: gives a new Node its provider id, and deletes the Node of a server that is gone. */
async function controlOnce(plane, cloud) {
  for (const { metadata, spec } of (await succeeded(plane.api('GET', '/api/v1/nodes'))).items) {
    const path = `/api/v1/nodes/${metadata.name}`
    const found = [...cloud.servers.values()].find(({ server }) => server.name === metadata.name)
    const taints = spec.taints.filter(({ key }) => key !== UNINITIALIZED)
    const { resourceVersion } = metadata
    if (!found) await plane.api('DELETE', path)
    else if (taints.length < spec.taints.length)
      await plane.api('PATCH', path, {
        metadata: { resourceVersion },
        spec: { taints, providerID: `hcloud://${found.server.id}` },
      })
  }
}

test.skipIf(!programs).each([
  ['with', '--external-cloud-provider'],
  ['without', '--provider-id-preset hetzner --dead-nodes remove --dead-after 1m'],
])(
  "%s a cloud's controller, a pod scales a pool from zero, and the pool shrinks and frees its place",
  async (way, flags) => {
    const [plane, cloud] = [
      await startControlPlane({ clusterConfig: { imageRepository: '192.0.2.1:9/k8s' } }),
      await startHetzner(),
    ]
    const kubejoin = await startKubejoin(plane, { serveFlags: ['--sweep-every', '10s'] })
    const daemons = []
    onTestFinished(async () => {
      await Promise.all([...daemons, kubejoin, cloud].map((one) => one.stop()))
      await plane.stop()
    })
    const cwd = join(plane.dir, 'user')
    mkdirSync(cwd)
    symlinkSync(CLI, join(cwd, 'kubejoin'))
    const pool = `${flags} --max-nodes 2 --label example.com/card=large --taint example.com/gpu=yes:NoSchedule`
    const recipe = examplesOf('provisioners', 'Autoscalers')[0].replace('--external-cloud-provider', pool)
    await run('sh', ['-ec', recipe], { cwd, env: { PATH: `${cwd}:${process.env.PATH}`, KUBECONFIG: plane.kubeconfig } })
    const [nodes] = /--nodes=[^`]+/.exec(readPage('docs/provisioners.md'))
    const common = [`--kubeconfig=${plane.kubeconfig}`, '--leader-elect=false']
    const log = join(cwd, 'autoscaler.log')
    daemons.push(
      startDaemon(programs.scheduler, [...common, '--secure-port=0'], { log: join(cwd, 'scheduler.log') }),
      startDaemon(
        programs.autoscaler,
        [...common, ...QUICKLY, '--cloud-provider=hetzner', nodes, `--address=127.0.0.1:${await freePort()}`, '-v=2'],
        {
          log,
          cwd,
          env: {
            HCLOUD_ENDPOINT: cloud.endpoint,
            HCLOUD_TOKEN: cloud.token,
            HCLOUD_CLUSTER_CONFIG_FILE: 'cluster.json',
          },
        },
      ),
    )
    const until = (what: string, check) =>
      waitFor(
        what,
        async () => {
          if (way === 'with') await controlOnce(plane, cloud)
          return check()
        },
        { timeout: 300_000, interval: 1000, guard: () => daemons.forEach((one) => void one.assertRunning()) },
      ).catch((error) => {
        throw new Error(`${error.message}\n${readFileSync(log, 'utf8').slice(-4000)}`)
      })
    const [cluster] = await loadClusters({ kubeconfig: plane.kubeconfig, identity: 'caller' })
    const freePlaces = async () => (await readOutlooks(cluster)).find(({ name }) => name === 'gpu').freePlaces

    await succeeded(
      plane.api('POST', PODS, { metadata: { name: 'intolerant' }, spec: { ...POD.spec, tolerations: [] } }),
    )
    await until('the autoscaler to see the taint', async () =>
      (await plane.kubectl(['get', 'events', '--field-selector=reason=NotTriggerScaleUp'])).includes(
        'untolerated taint',
      ),
    )
    expect(cloud.actions).toEqual([])

    await succeeded(plane.api('POST', PODS, POD))
    const said = await until('the pod to run', () => succeeded(plane.api('GET', `${PODS}/job/log`)))

    const [{ server, machine }] = cloud.servers.values()
    expect(said).toBe(`${server.name}\n`)
    expect((await succeeded(plane.api('GET', `/api/v1/nodes/${server.name}`))).spec.providerID).toBe(
      `hcloud://${server.id}`,
    )
    expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
    expect(await machine.output()).not.toMatch(/taint/i)
    expect(await freePlaces()).toBe(1)

    await plane.kubectl(['delete', 'pod', 'job'])
    await until('the pool to shrink', () => !machine.isOn())
    await until('its place to be free', async () => (await freePlaces()) === 2)

    expect(await plane.kubectl(['get', 'nodes', '-o', 'name'])).toBe('')
    expect(cloud.actions.map(({ command }) => command)).toEqual(['create_server', 'delete_server'])
  },
)
