// Draining, as kubectl does it. It needs rights over every pod, so it runs only with the caller's own kubeconfig.
import pLimit from 'p-limit'
import type { Cluster } from '../cluster/cluster.ts'
import { isSilent } from '../distributions/members.ts'
import type { Stored } from '../kube/collection.ts'
import type { KubeNode } from '../kube/objects.ts'
import { doubling, tries } from '../lib/poll.ts'
import { Problem } from '../lib/problems.ts'
import { SECOND } from '../lib/time.ts'

interface Pod extends Stored {
  metadata: Stored['metadata'] & { ownerReferences?: { kind: string; controller?: boolean }[] }
  spec: { volumes?: { emptyDir?: object }[] }
  status?: { phase?: string }
}

export interface DrainOptions {
  /** Also evict pods that no controller will start again. */
  force?: boolean
  /** Also evict pods that have data in an emptyDir volume. */
  deleteEmptydirData?: boolean
  /** The admin's word that an unreachable node's pods have stopped. */
  machineIsOff?: boolean
}

/** A pod, as `namespace/name`, and what stands in the way of its leaving. */
export interface PodReport {
  pod: string
  heldBy?: string
}

/** The pods that are still on the node after one round of a drain. */
export interface Round {
  left: PodReport[]
  /** No kubelet reports, so nothing confirms that a pod has stopped. */
  isUnreachable: boolean
}

const AT_ONCE = 8
const STOPPING = 'it is stopping'

const UNCONFIRMED = 'it may still be running, and no kubelet is there to stop it'

const nameOf = ({ metadata }: Pod) => `${metadata.namespace}/${metadata.name}`
const controllerOf = ({ metadata }: Pod) => metadata.ownerReferences?.find(({ controller }) => controller)?.kind

const hasEnded = ({ status }: Pod) => ['Succeeded', 'Failed'].includes(status?.phase ?? '')
const lacksKubelet = (node: KubeNode | undefined) => !node || isSilent(node)

/** A DaemonSet's pod would be back at once, and a static pod is the kubelet's own. */
const belongsToNode = (pod: Pod) =>
  controllerOf(pod) === 'DaemonSet' || pod.metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined

async function podsOn(cluster: Cluster, nodeName: string): Promise<Pod[]> {
  const pods = cluster.of<Pod>({ apiVersion: 'v1', kind: 'Pod', path: '/api/v1/pods' })
  return (await pods.list({ fields: `spec.nodeName=${nodeName}` })).filter((pod) => !belongsToNode(pod))
}

/** A StatefulSet promises that each of its pods runs at most once, and deleting their Node takes them for stopped. */
export const statefulPodsOn = async (cluster: Cluster, nodeName: string) =>
  (await podsOn(cluster, nodeName)).filter((pod) => controllerOf(pod) === 'StatefulSet' && !hasEnded(pod)).map(nameOf)

/** What evicting the pod would lose, unless the options accept that. */
function lossOf(pod: Pod, { force, deleteEmptydirData }: DrainOptions): string | undefined {
  if (pod.metadata.deletionTimestamp || hasEnded(pod)) return undefined
  const losses = [
    !force && !controllerOf(pod) && 'no controller would start it again (accept that with --force)',
    !deleteEmptydirData &&
      pod.spec.volumes?.some(({ emptyDir }) => emptyDir) &&
      'its emptyDir data would be lost (accept that with --delete-emptydir-data)',
  ]
  return losses.filter(Boolean).join(', and ') || undefined
}

/** Asks for one eviction, and gives the API server's reason if it says no. */
async function evict(cluster: Cluster, { metadata }: Pod, dryRun?: 'All'): Promise<string | undefined> {
  const { name, namespace, uid } = metadata
  const { status, message, body } = await cluster.call<{ details?: { causes?: { message: string }[] } } | undefined>({
    method: 'POST',
    path: `/api/v1/namespaces/${namespace}/pods/${encodeURIComponent(name)}/eviction`,
    query: { dryRun },
    body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name }, deleteOptions: { preconditions: { uid } } },
    // 404 and 409: the pod has gone. 429: a budget forbids it for now. 500: two budgets cover it.
    tolerate: [404, 409, 429, 500],
  })
  return status < 429 ? undefined : (body?.details?.causes?.[0]?.message ?? message)
}

/** The pods that a drain would evict, and whether any would lose something or could not be seen to stop. It changes nothing. */
export async function planDrain(cluster: Cluster, nodeName: string, options: DrainOptions) {
  const [node, pods] = await Promise.all([cluster.nodes.get(nodeName), podsOn(cluster, nodeName)])
  const mayRunOn = (pod: Pod) => lacksKubelet(node) && !options.machineIsOff && !hasEnded(pod)
  const reports = await pLimit(AT_ONCE).map(
    pods,
    async (pod): Promise<PodReport> => ({
      pod: nameOf(pod),
      heldBy: lossOf(pod, options) ?? (mayRunOn(pod) ? UNCONFIRMED : await evict(cluster, pod, 'All')),
    }),
  )
  return { node, pods: reports, losesWork: pods.some((pod) => lossOf(pod, options)), isBlind: pods.some(mayRunOn) }
}

export async function cordon(cluster: Cluster, { metadata: { name, uid } }: KubeNode): Promise<void> {
  if (!(await cluster.nodes.patch(name, { metadata: { uid }, spec: { unschedulable: true } })))
    throw new Problem('conflict', `Node "${name}" was deleted or replaced meanwhile. Look at it, and run this again.`)
}

/** Evicts a cordoned node's pods, in rounds, until none is left, the time is up or the node becomes unreachable. */
export async function* drain(
  cluster: Cluster,
  nodeName: string,
  within: number,
  options: DrainOptions,
): AsyncGenerator<Round> {
  let earlier: Pod[] = []
  for await (const _ of tries({ within, pause: doubling(250, 5 * SECOND) })) {
    const [node, pods] = await Promise.all([cluster.nodes.get(nodeName), podsOn(cluster, nodeName)])
    const isUnreachable = lacksKubelet(node)
    if (isUnreachable && !options.machineIsOff) {
      // A pod that has vanished since the last round was deleted by force, and may run on like the others.
      const latest = new Map([...earlier, ...pods].map((pod) => [nameOf(pod), pod]))
      const unconfirmed = [...latest.values()].filter((pod) => !hasEnded(pod))
      yield { left: unconfirmed.map((pod) => ({ pod: nameOf(pod), heldBy: UNCONFIRMED })), isUnreachable }
      return
    }
    earlier = pods
    const waiting = pods.filter(({ metadata }) => !(isUnreachable && metadata.deletionTimestamp))
    const left = await pLimit(AT_ONCE).map(waiting, async (pod) => ({
      pod: nameOf(pod),
      heldBy: pod.metadata.deletionTimestamp
        ? STOPPING
        : (lossOf(pod, options) ?? (await evict(cluster, pod)) ?? STOPPING),
    }))
    yield { left, isUnreachable }
    if (left.length === 0) return
  }
}
