// What the tests of updates on real machines share.
import { expect } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { boot, loadPodImage, POD_IMAGE, succeeded, waitFor, waitForReady } from '../../lab/index.ts'
import { hasJoined } from './joined.ts'

export const PODS = '/api/v1/namespaces/default/pods'
const SECRETS = '/api/v1/namespaces/kubejoin-secrets/secrets'
export const SLOWLY = { timeout: 240_000, interval: 500 }

export const fromSecret = (name: string, key: string) => ({ secretKeyRef: { name, key } })

/** When each unit last started. */
export const startsOf = (machine, units = 'kubelet containerd') =>
  machine.run(`systemctl show -P InvocationID ${units}`)

export const kubeletFlags = (machine) => machine.run("tr '\\0' ' ' </proc/$(pgrep -ox kubelet)/cmdline")

export function updatesAt(site) {
  const api = (...call: [string, string, unknown?]) => succeeded(site.plane.api(...call))
  const cli = commandLine({ KUBECONFIG: site.plane.kubeconfig })

  /** A pod of `node update` needs an image that the Node lists. */
  async function giveImage(machine) {
    await loadPodImage(machine)
    await waitForReady(site.plane, machine)
    await waitFor(
      `${machine.name} to list its image`,
      async () => (await site.node(machine.name)).status.images,
      SLOWLY,
    )
    return machine
  }

  return {
    api,
    cli,
    giveImage,
    async join(grant, name: string, options = {}) {
      const machine = await boot({ name, userData: grant.cloudConfig, ...options })
      await hasJoined(machine)
      return giveImage(machine)
    },
    async setSecret(name: string, stringData: object) {
      if ((await site.plane.api('PATCH', `${SECRETS}/${name}`, { stringData })).status === 404)
        await api('POST', SECRETS, { metadata: { name }, stringData })
    },
    edit: ({ name }, spec: object) =>
      api('PATCH', `/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/joingrants/${name}`, { spec }),
    drift: async ({ name }) =>
      Object.fromEntries((await cli.json(`node list --grant ${name}`)).items.map((node) => [node.name, node.drift])),
    /** Pipes the update's script to the machine, as over SSH. */
    byScript: async (machine, { name }, flags = '') =>
      machine.exec('sh 2>&1', { input: await cli.out(`script ${name} --action update ${flags}`), timeout: 600_000 }),

    /** A running pod that has a controller, as far as a drain can tell. */
    async startPod(nodeName: string, name = `web-${nodeName}`) {
      const ownerReferences = [{ apiVersion: 'example.com/v1', kind: 'ReplicaSet', name, uid: name, controller: true }]
      const containers = [{ name: 'main', image: POD_IMAGE, imagePullPolicy: 'Never', command: ['sleep', '9999'] }]
      const spec = { nodeName, hostNetwork: true, terminationGracePeriodSeconds: 1, containers }
      await api('POST', PODS, { metadata: { name, labels: { app: 'web' }, ownerReferences }, spec })
      await waitFor(
        `pod ${name}`,
        async () => (await api('GET', `${PODS}/${name}`)).status.containerStatuses[0].ready,
        SLOWLY,
      )
    },
    /** Each pod, with what shows that its container has not been started again. */
    containers: async () =>
      (await api('GET', `${PODS}?labelSelector=app%3Dweb`)).items.map(({ metadata, status }) => [
        metadata.name,
        status.containerStatuses[0].containerID,
      ]),

    async expectNothingLeft() {
      for (const kind of ['pods', 'secrets'])
        expect((await api('GET', `/api/v1/namespaces/kubejoin-updates/${kind}`)).items).toEqual([])
      for (const { metadata, spec } of (await api('GET', '/api/v1/nodes')).items) {
        expect(spec.unschedulable, metadata.name).toBeUndefined()
        expect(Object.keys(metadata.annotations)).not.toContain('kubejoin.internal/updating')
      }
    },
  }
}
