// The short-lived pod that starts an update on its node. Only an admin's own rights can make it.
import type { Cluster } from '../../cluster/cluster.ts'
import { forceOut, type Pod, podsIn, stateOf } from '../../cluster/pods.ts'
import type { Draft, Stored } from '../../kube/collection.ts'
import type { KubeNode, Secret } from '../../kube/objects.ts'
import { doubling, poll } from '../../lib/poll.ts'
import { Problem } from '../../lib/problems.ts'
import { SECOND } from '../../lib/time.ts'
import { LABEL, OURS, UPDATE_SIGNER, UPDATES_NAMESPACE } from '../../model/names.ts'
import launch from './launch.sh'

const nameFor = ({ metadata }: KubeNode) => `update-${metadata.name}`
const inNamespace = <T extends Stored>(cluster: Cluster, kind: string) =>
  cluster.of<T>({ apiVersion: 'v1', kind, path: `/api/v1/namespaces/${UPDATES_NAMESPACE}/${kind.toLowerCase()}s` })

async function makeNamespace(cluster: Cluster): Promise<void> {
  const namespaces = cluster.of({ apiVersion: 'v1', kind: 'Namespace', path: '/api/v1/namespaces' })
  const labels = { ...OURS, [LABEL.installed]: 'true', 'pod-security.kubernetes.io/enforce': 'privileged' }
  const found =
    (await namespaces.get(UPDATES_NAMESPACE)) ??
    (await namespaces.create({ metadata: { name: UPDATES_NAMESPACE, labels } }))
  if (found && found.metadata.labels?.[LABEL.managedBy] !== OURS[LABEL.managedBy])
    throw new Problem(
      'conflict',
      `Namespace ${UPDATES_NAMESPACE} is not kubejoin's, and its users could read the grant's pass. Delete it, and run this again.`,
    )
  // A pod is refused until this account exists, and Kubernetes takes a moment to make it.
  await inNamespace(cluster, 'ServiceAccount').create({ metadata: { name: 'default' } })
}

/** Any image will do, as the pod runs the host's programs. The sandbox image needs no login, and is never collected. */
async function imageOn(cluster: Cluster, { metadata, status }: KubeNode, grant: string): Promise<string> {
  // A kubelet lists only its largest images, the smallest last, and each by its digest before its tags.
  const listed = (status?.images ?? []).flatMap(({ names }) => names?.at(-1) ?? [])
  const image = listed.findLast((name) => /\/(mirrored-)?pause[:@]/.test(name)) ?? listed.at(-1)
  if (image) return image
  const pods = cluster.of<Pod>({ apiVersion: 'v1', kind: 'Pod', path: '/api/v1/pods' })
  const [running] = await pods.list({ fields: `spec.nodeName=${metadata.name},status.phase=Running` })
  if (running?.spec.containers[0]?.image) return running.spec.containers[0].image
  throw new Problem(
    'conflict',
    `Node ${metadata.name} reports no image that a pod could use. Wait until it has one, or run: kubejoin script ${grant} --action update | ssh root@${metadata.name} sh`,
  )
}

function podFor(node: KubeNode, image: string): Draft<Pod> {
  const name = nameFor(node)
  const hostPaths = ['usr', 'bin', 'lib', ...(node.status?.nodeInfo?.architecture === 'amd64' ? ['lib64'] : [])]
  const enterHost = 'exec nsenter -t 1 -m -- /bin/sh -c "$0" </kubejoin/script >/dev/termination-log 2>&1'
  return {
    metadata: { name, labels: OURS },
    spec: {
      nodeName: node.metadata.name,
      restartPolicy: 'Never',
      hostPID: true,
      // It uses no network, and this way it does not need the cluster's.
      hostNetwork: true,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 1,
      tolerations: [{ operator: 'Exists' }],
      volumes: [
        { name: 'script', secret: { secretName: name, defaultMode: 0o400 } },
        ...hostPaths.map((path) => ({ name: path, hostPath: { path: `/${path}`, type: 'Directory' } })),
      ],
      containers: [
        {
          name: 'update',
          image,
          imagePullPolicy: 'Never',
          // Kubernetes expands $(NAME) in a command, and takes $$ for $.
          command: ['/bin/sh', '-c', enterHost, launch].map((word) => word.replaceAll('$', '$$$$')),
          workingDir: '/',
          env: [{ name: 'PATH', value: '/usr/sbin:/usr/bin:/sbin:/bin' }],
          securityContext: { privileged: true, runAsUser: 0 },
          terminationMessagePolicy: 'FallbackToLogsOnError',
          volumeMounts: [
            { name: 'script', mountPath: '/kubejoin', readOnly: true },
            ...hostPaths.map((path) => ({ name: path, mountPath: `/${path}`, readOnly: true })),
          ],
        },
      ],
    },
  }
}

export const hasPod = async (cluster: Cluster, node: KubeNode) =>
  Boolean(await podsIn(cluster, UPDATES_NAMESPACE).get(nameFor(node)))

/** Deletes the node's pod and its script. Work that the pod has started goes on. */
export async function removePod(cluster: Cluster, node: KubeNode): Promise<void> {
  await inNamespace(cluster, 'Secret').delete(nameFor(node))
  await forceOut(cluster, UPDATES_NAMESPACE, nameFor(node))
}

/** Deletes the CSRs by which the node showed who it is. Kubernetes would keep them for a day. */
export async function removeProofs(cluster: Cluster, { metadata }: KubeNode): Promise<void> {
  for (const csr of await cluster.csrs.list({ fields: `spec.signerName=${UPDATE_SIGNER}` }))
    if (csr.spec.username === `system:node:${metadata.name}`) await cluster.csrs.delete(csr.metadata.name)
}

export interface Run {
  succeeded: boolean
  /** What the script printed, or why it did not run. */
  output: string
}

function endOf(pod: Pod | undefined): Run | undefined {
  if (!pod) return { succeeded: false, output: 'Its pod was deleted.' }
  const { terminated, waiting } = stateOf(pod) ?? {}
  if (terminated) {
    const output =
      terminated.message?.trim() || `Its pod was stopped (${terminated.reason}), as by a restart of the machine.`
    return { succeeded: terminated.exitCode === 0, output }
  }
  const cannotStart =
    pod.status?.phase === 'Failed' || /^(ErrImage|InvalidImage|CreateContainerError)/.test(waiting?.reason ?? '')
  return cannotStart
    ? { succeeded: false, output: `Its pod cannot start: ${waiting?.message ?? pod.status?.message}` }
    : undefined
}

/** Checks what can be checked before the node is drained, and gives the function that runs the script on it. */
export async function preparePod(cluster: Cluster, node: KubeNode, grant: string) {
  const pods = podsIn(cluster, UPDATES_NAMESPACE)
  const draft = podFor(node, await imageOn(cluster, node, grant))
  const { name } = draft.metadata
  await makeNamespace(cluster)
  await pods.dryRun().create(draft)

  /** Undefined if the pod has not ended in time. */
  return async (script: string, within: number): Promise<Run | undefined> => {
    const secret = { metadata: { name, labels: OURS }, stringData: { script } }
    if (!((await inNamespace<Secret>(cluster, 'Secret').create(secret)) && (await pods.create(draft))))
      throw new Problem('conflict', `Another command is updating node ${node.metadata.name}. Wait for it to end.`)
    return poll(async () => endOf(await pods.get(name)), { within, pause: doubling(500, 2 * SECOND) })
  }
}
