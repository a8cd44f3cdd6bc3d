// The service in the cluster that it serves. Its DaemonSet is all the record that an upgrade needs.
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Cluster } from '../../cluster/cluster.ts'
import { readFacts } from '../../cluster/facts.ts'
import { readServiceAddress } from '../../cluster/settings.ts'
import { controlPlaneLabelsOf } from '../../distributions/control-plane.ts'
import { detectDistribution } from '../../distributions/target.ts'
import { storedSettings } from '../../install/install.ts'
import { applyObject, describeObject, waitUntil } from '../../install/objects.ts'
import type { Manifest } from '../../kube/objects.ts'
import { portOf } from '../../lib/addresses.ts'
import { ignoreProblem, Problem } from '../../lib/problems.ts'
import { parseJson } from '../../lib/text.ts'
import { NAMESPACE } from '../../model/names.ts'
import { dial } from '../../runtimes/node/dial.ts'
import type { Plan, Platform, PlatformOptions } from '../platform.ts'
import { idOf } from '../record.ts'
import { chooseAddress } from './address.ts'
import { CHOICES, DEPLOYMENT, daemonSetOf, packCode, SELECTOR } from './manifests.ts'
import { type Choices, pinned } from './options.ts'
import { listPods, requireAdmission, waitForPods, workloadsOf } from './pods.ts'

export interface ClusterOptions extends Choices, Pick<PlatformOptions, 'dist' | 'progress'> {
  url?: string
  distribution?: string
  readyWithin: number
}

const findDaemonSet = async (cluster: Cluster) =>
  (await workloadsOf(cluster, 'DaemonSet').list({ labels: SELECTOR }))[0]
const listCode = (cluster: Cluster) => cluster.configMaps().list({ labels: SELECTOR, metadataOnly: true })

async function refuseOtherWorkload(cluster: Cluster, isUpgrade: boolean): Promise<void> {
  for (const kind of isUpgrade ? (['Deployment'] as const) : (['Deployment', 'DaemonSet'] as const))
    if (await workloadsOf(cluster, kind).get(DEPLOYMENT.name))
      throw new Problem(
        'conflict',
        `${kind} ${NAMESPACE}/${DEPLOYMENT.name} runs the service already. Upgrade it as it was installed, or remove it first: helm uninstall keeps grants, keys and evictions.`,
      )
}

async function listNodes(cluster: Cluster, labels: string[], { nodeLabel }: Choices) {
  const all = (await Promise.all(labels.map((label) => cluster.nodes.list({ labels: label })))).flat()
  if (all.length > 0) return [...new Map(all.map((node) => [node.metadata.name, node])).values()]
  throw new Problem(
    'unsupported_cluster',
    nodeLabel
      ? `No Node has the label ${nodeLabel}. Add it with: kubectl label node NAME ${nodeLabel}=`
      : 'The control plane has no Node that could run the service. Choose other Nodes with --node-label, or run the service on a host.',
  )
}

/** An immutable ConfigMap that someone has made again with other contents can only be replaced. */
async function storeCode(cluster: Cluster, configMap: Manifest): Promise<void> {
  const found = (await cluster.configMaps().get(configMap.metadata.name)) as Manifest | undefined
  if (found && JSON.stringify(found.binaryData) !== JSON.stringify(configMap.binaryData))
    await cluster.configMaps().delete(configMap.metadata.name)
  await applyObject(cluster, configMap)
}

async function plan(cluster: Cluster, options: ClusterOptions): Promise<Plan<undefined>> {
  const { progress } = options
  const [running, stored] = await Promise.all([findDaemonSet(cluster), storedSettings(cluster)])
  const isUpgrade = running !== undefined
  await refuseOtherWorkload(cluster, isUpgrade)
  const earlier = (parseJson(running?.metadata.annotations?.[CHOICES] ?? '') ?? {}) as Choices
  const choices = { image: options.image ?? earlier.image, nodeLabel: options.nodeLabel ?? earlier.nodeLabel }
  const distribution = (options.distribution ?? stored.distribution) || (await detectDistribution(cluster)).name
  const nodeLabels = choices.nodeLabel ? [choices.nodeLabel] : controlPlaneLabelsOf(distribution)
  const nodes = await listNodes(cluster, nodeLabels, choices)
  const { url, why } = await chooseAddress({ url: options.url, stored, nodes, isUpgrade })
  const code = packCode(await readFile(join(options.dist, 'cluster/kubejoin.mjs')))
  const workload = { code, choices, port: portOf(url), nodeLabels }
  await requireAdmission(cluster, workload)
  const wanted = code.configMaps.map(({ metadata }) => metadata.name)
  const stale = (await listCode(cluster)).map(({ metadata }) => metadata.name).filter((name) => !wanted.includes(name))
  const aboutAddress = `Machines will call ${url}, because ${why}.`

  return {
    route: undefined,
    advice: `Check that the address leads to a node with a pod, and that its firewall lets port ${workload.port} in. Stop any kubejoin up or serve on that node.`,
    preview: {
      url,
      notes: [aboutAddress],
      resources: [
        `${describeObject(daemonSetOf(workload))}: image ${pinned(choices.image)}, on port ${workload.port} of ${nodes.map(({ metadata }) => metadata.name).join(', ')}`,
        ...code.configMaps.map((configMap) => `${describeObject(configMap)}: the service's code`),
        ...stale.map((name) => `ConfigMap ${NAMESPACE}/${name}: earlier code, which is then deleted`),
      ],
    },

    async provision() {
      progress.note(aboutAddress)
      return [url]
    },

    async connect() {
      const nodeEndpoint = (await readFacts(cluster).catch(ignoreProblem))?.endpoint
      await requireAdmission(cluster, workload)
      progress.step(`Starting DaemonSet ${NAMESPACE}/${DEPLOYMENT.name}`)
      for (const configMap of code.configMaps) await storeCode(cluster, configMap)
      await applyObject(cluster, daemonSetOf({ ...workload, nodeEndpoint }))
    },

    async settle(waitForService) {
      await waitForPods(cluster, options.readyWithin, progress.warn)
      const dialled = await dial(`${url}/healthz`, (await readServiceAddress(cluster)).urlCA)
      if (dialled.outcome === 'unreachable')
        return [
          `The pods are ready, but ${url} cannot be reached from here (${dialled.reason}). Run kubejoin doctor on the nodes' network.`,
        ]
      await waitForService((await listPods(cluster)).map(({ metadata }) => metadata.uid))
      return []
    },

    async prune() {
      for (const name of stale) await cluster.configMaps().delete(name)
    },
  }
}

export function inCluster(cluster: Cluster, options: ClusterOptions): Platform<undefined> {
  let code: string[] = []
  async function destroy() {
    options.progress.step("Deleting the service's pods and code")
    const running = await findDaemonSet(cluster)
    if (running) await workloadsOf(cluster, 'DaemonSet').delete(running.metadata.name)
    await waitUntil(
      'the pods to go',
      async () => (await listPods(cluster)).length === 0,
      `See what holds them up with "kubectl -n ${NAMESPACE} describe pods", and run this again.`,
    )
    for (const name of code) await cluster.configMaps().delete(name)
  }
  return {
    ...DEPLOYMENT,
    async find() {
      code = (await listCode(cluster)).map(({ metadata }) => metadata.name)
      const exists = code.length > 0 || (await findDaemonSet(cluster))
      return {
        place: `context "${cluster.name}"`,
        members: exists ? [{ name: 'default', id: await idOf(cluster) }] : [],
      }
    },
    plan: () => plan(cluster, options),
    checkRemoval: async () => {},
    partsOf: () => [
      `DaemonSet ${NAMESPACE}/${DEPLOYMENT.name}`,
      ...code.map((name) => `ConfigMap ${NAMESPACE}/${name}`),
    ],
    disconnect: destroy,
    destroy,
    explain(error) {
      throw error
    },
  }
}
