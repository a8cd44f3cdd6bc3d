import type { V1DaemonSetStatus } from '@kubernetes/client-node/dist/gen/models/V1DaemonSetStatus.js'
import type { Cluster } from '../../cluster/cluster.ts'
import { type Pod, podsIn } from '../../cluster/pods.ts'
import type { Stored } from '../../kube/collection.ts'
import { doubling, poll } from '../../lib/poll.ts'
import { Problem } from '../../lib/problems.ts'
import { oneLine } from '../../lib/text.ts'
import { SECOND } from '../../lib/time.ts'
import { NAMESPACE } from '../../model/names.ts'
import { PORT_IN_USE } from '../../runtimes/node/server.ts'
import { DEPLOYMENT, podOf, SELECTOR, type Workload } from './manifests.ts'

export const workloadsOf = (cluster: Cluster, kind: 'DaemonSet' | 'Deployment') =>
  cluster.of<Stored & { status?: V1DaemonSetStatus }>({
    apiVersion: 'apps/v1',
    kind,
    path: `/apis/apps/v1/namespaces/${NAMESPACE}/${kind.toLowerCase()}s`,
  })

export const listPods = (cluster: Cluster) => podsIn(cluster, NAMESPACE).list({ labels: SELECTOR })

/** A DaemonSet is accepted even if its pods will not be, so this asks about one pod. */
export async function requireAdmission(cluster: Cluster, workload: Workload): Promise<void> {
  const { status, body } = await cluster.call<{ message?: string }>({
    method: 'POST',
    path: podsIn(cluster, NAMESPACE).path,
    query: { dryRun: 'All' },
    body: { metadata: { generateName: 'kubejoin-' }, spec: podOf(workload) },
    tolerate: [403, 404],
  })
  if (status !== 403 || !body.message?.includes('PodSecurity')) return
  throw new Problem(
    'forbidden',
    `The pods use their node's network, which the Pod Security level of namespace ${NAMESPACE} forbids. Allow it, and run this again: kubectl label namespace ${NAMESPACE} pod-security.kubernetes.io/enforce=privileged --overwrite`,
  )
}

function fixFor(reason: string, cause: string): string | undefined {
  if (/Image/.test(reason)) return 'If nodes cannot reach that registry, name a mirror with --image.'
  if (cause.includes(PORT_IN_USE)) return 'If that is kubejoin up or serve, stop it now, and the pod takes its place.'
  return undefined
}

/** Why a pod does not serve, and what the admin can do about it. Undefined if it serves. */
function troubleOf({ metadata, spec, status }: Pod): { text: string; fix?: string } | undefined {
  if (status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True')) return undefined
  const unscheduled = status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False')
  const { state, lastState } =
    [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].find(({ ready }) => !ready) ?? {}
  const { reason = '', message } = state?.waiting ?? {}
  const cause = unscheduled?.message ?? (state?.terminated ?? lastState?.terminated)?.message ?? message ?? reason
  const why = cause ? `: ${oneLine(cause).slice(-400).trim()}` : '.'
  const fix = fixFor(reason, cause)
  return { text: `Pod ${metadata.name} on ${spec.nodeName ?? 'no node'} is not ready${why} ${fix ?? ''}`.trim(), fix }
}

/** Waits until every node has a ready pod of the present version. It says at once what only the admin can mend. */
export async function waitForPods(cluster: Cluster, within: number, say: (text: string) => void): Promise<void> {
  const said = new Set<string>()
  let trouble: ReturnType<typeof troubleOf>
  async function isRolledOut() {
    const { metadata, status } = (await workloadsOf(cluster, 'DaemonSet').get(DEPLOYMENT.name)) ?? {}
    const wanted = status?.observedGeneration === metadata?.generation && status?.desiredNumberScheduled
    if (wanted && status?.updatedNumberScheduled === wanted && status.numberAvailable === wanted) return true
    trouble = (await listPods(cluster)).map(troubleOf).find(Boolean)
    if (trouble?.fix && !said.has(trouble.fix)) {
      said.add(trouble.fix)
      say(trouble.text)
    }
    return false
  }
  if (await poll(isRolledOut, { within, pause: doubling(200, 2 * SECOND) })) return
  throw new Problem(
    'cluster_unavailable',
    `The pods were not ready within ${within / SECOND} s. ${trouble ? `${trouble.text} ` : ''}See "kubectl -n ${NAMESPACE} describe daemonsets,pods", and run this again.`,
  )
}
