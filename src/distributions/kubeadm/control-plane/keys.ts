// A control-plane join's token, together with the cluster's keys that it may read. A Secret in kubejoin's namespace
// records that kubeadm-certs is this token's, from before the upload until the keys are gone again.
import { bootstrapTokens, type NewToken, type TokenStore } from '../../../cluster/bootstrap-tokens.ts'
import type { Cluster } from '../../../cluster/cluster.ts'
import { forceOut, lastWords, type Pod, podsIn, stateOf } from '../../../cluster/pods.ts'
import type { Stored } from '../../../kube/collection.ts'
import { sha256Hex } from '../../../lib/certificates.ts'
import { doubling, poll, tries } from '../../../lib/poll.ts'
import { isProblem } from '../../../lib/problems.ts'
import { SECOND } from '../../../lib/time.ts'
import { hasCapability } from '../../../manifests/capabilities.ts'
import { CONTROL_PLANE_GROUP, KUBEADM_CERTS, KUBEADM_CERTS_BINDING, NAMESPACE, OURS } from '../../../model/names.ts'
import { conditionOf, listControlPlane } from '../../members.ts'
import { readClusterConfiguration } from '../config.ts'
import { readComponents } from './components.ts'
import { uploadConfiguration, uploadPod } from './upload-pod.ts'

const SYSTEM_SECRETS = '/api/v1/namespaces/kube-system/secrets'
const BRIEFLY = { within: 6 * SECOND, pause: doubling(750) }

const nameOf = (id: string) => `control-plane-keys-${id}`

const removalOf = (name: string) =>
  `kubectl -n ${NAMESPACE} delete --ignore-not-found secret/${name} pod/${name}; kubectl -n kube-system delete --ignore-not-found secret/${KUBEADM_CERTS} rolebinding/${KUBEADM_CERTS_BINDING}`

export const listUploads = async (cluster: Cluster) =>
  (await cluster.secrets.list({ metadataOnly: true })).flatMap(({ metadata: { name } }) =>
    /^control-plane-keys-[a-z0-9]{6}$/.test(name) ? { tokenId: name.slice(-6), removal: removalOf(name) } : [],
  )

/** The token has only the first part of the secret, so the key cannot be worked out from it. */
export const tokenOf = (token: NewToken): NewToken => ({
  ...token,
  secret: token.secret.slice(0, bootstrapTokens.secretLength),
})
export const certificateKeyOf = ({ secret }: NewToken) => sha256Hex(`kubejoin certificate key\n${secret}`)

/** Each upload lets kubeadm's own tokens read the Secret, and those are workers' tokens too. */
const unbindOtherTokens = (cluster: Cluster) =>
  cluster.call({
    method: 'DELETE',
    path: `/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/rolebindings/${KUBEADM_CERTS_BINDING}`,
    tolerate: [404],
  })

function holdUp(pod: Pod): string {
  const subject = `The pod that uploads the cluster's keys on node ${pod.spec.nodeName}`
  const said = (lastWords(pod) || pod.status?.message || 'it gave no reason').replace(/[0-9a-f]{64}/g, '[redacted]')
  if (pod.status?.phase === 'Failed')
    return `${subject} failed: ${said}. That node needs kubeadm in /usr/bin, /usr/local/bin or /opt/bin, and a working /etc/kubernetes/admin.conf.`
  const reason = stateOf(pod)?.waiting?.reason
  return `${subject} has not finished${reason ? ` (${reason})` : ''}. If this lasts, run: kubectl -n ${NAMESPACE} describe pod ${pod.metadata.name}`
}

async function startUpload(cluster: Cluster, token: NewToken): Promise<string> {
  const name = nameOf(token.id)
  const [config, nodes] = await Promise.all([readClusterConfiguration(cluster), listControlPlane(cluster)])
  const { apiServers } = await readComponents(
    cluster,
    nodes.map(({ metadata }) => metadata.name),
  )
  const ready = apiServers.filter((pod) => conditionOf(pod, 'Ready') === 'True')
  // Any of them will do, and a node on which the pod fails must not be chosen every time.
  const apiServer = ready[Math.floor(Math.random() * ready.length)]
  if (!config || !apiServer)
    return 'No control-plane node is ready to upload the keys. Check: kubectl -n kube-system get pods'
  const stringData = { 'kubeadm.yaml': uploadConfiguration(config, apiServer, certificateKeyOf(token)) }
  const record =
    (await cluster.secrets.create({ metadata: { name, labels: OURS }, stringData })) ??
    (await cluster.secrets.get(name))
  if (record?.data) await podsIn(cluster, NAMESPACE).create(uploadPod(config, apiServer, record))
  return "The cluster's keys are being uploaded."
}

/** Takes the next step, which any instance can. Gives what is awaited, or nothing once the keys are there. */
async function upload(cluster: Cluster, token: NewToken): Promise<{ reason: string; hasFailed?: boolean } | undefined> {
  const name = nameOf(token.id)
  const pods = podsIn(cluster, NAMESPACE)
  const pod = await pods.get(name)
  const record = await cluster.secrets.get(name)
  // The record loses the certificate key when the upload is done, and that is how it says so.
  if (record && !record.data) return undefined
  if (!record || !pod) return { reason: await startUpload(cluster, token) }
  const phase = pod.status?.phase
  if (phase === 'Succeeded') {
    await unbindOtherTokens(cluster)
    await cluster.secrets.update(record, (current) => ({ ...current, data: {} }))
  }
  if (phase === 'Succeeded' || phase === 'Failed') await pods.delete(name, { uid: pod.metadata.uid })
  return phase === 'Succeeded' ? undefined : { reason: holdUp(pod), hasFailed: phase === 'Failed' }
}

interface Uploaded extends Stored {
  metadata: Stored['metadata'] & { ownerReferences?: { name: string; uid: string }[] }
}

const lastWritten = ({ metadata }: Uploaded) =>
  (metadata.managedFields ?? []).reduce<string>(
    (latest, { time = '' }: { time?: string }) => (time > latest ? time : latest),
    metadata.creationTimestamp,
  )

async function removeKeys(cluster: Cluster, name: string): Promise<void> {
  const pods = podsIn(cluster, NAMESPACE)
  if ((await pods.delete(name)) && !(await poll(async () => !(await pods.get(name)), BRIEFLY)))
    await forceOut(cluster, NAMESPACE, name)
  const { ok, body } = await cluster.call<Uploaded>({
    method: 'GET',
    path: `${SYSTEM_SECRETS}/${KUBEADM_CERTS}`,
    // Only the metadata, so that the keys never pass through the service.
    headers: { accept: 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1' },
    tolerate: [404],
  })
  // The next join starts only when the record has gone. So while it is there, what was just read is not that join's.
  const record = await cluster.secrets.get(name)
  if (!record) return
  // If the upload never got as far as writing, the Secret is from an admin's own run of kubeadm.
  if (ok && !(record.data && lastWritten(body) < record.metadata.creationTimestamp)) {
    const secrets = cluster.of({ apiVersion: 'v1', kind: 'Secret', path: SYSTEM_SECRETS })
    await unbindOtherTokens(cluster)
    // kubeadm makes a token of no use, whose expiry would delete the keys after two hours.
    for (const owner of body.metadata.ownerReferences ?? []) await secrets.delete(owner.name, { uid: owner.uid })
    await secrets.delete(KUBEADM_CERTS, { resourceVersion: body.metadata.resourceVersion })
  }
  await cluster.secrets.delete(name, { uid: record.metadata.uid })
}

export const tokensWithKeys: TokenStore = {
  secretLength: 64,

  async put(cluster, token) {
    const put = await bootstrapTokens.put(cluster, {
      ...tokenOf(token),
      groups: [...token.groups, CONTROL_PLANE_GROUP],
    })
    if (put.outcome === 'foreign') return put
    let reason = ''
    for await (const _ of tries(BRIEFLY)) {
      const awaited = await upload(cluster, token)
      if (!awaited) return put
      reason = awaited.reason
      if (awaited.hasFailed) break
    }
    return { outcome: 'pending', reason }
  },

  async remove(cluster, id) {
    await bootstrapTokens.remove(cluster, id)
    try {
      if (await cluster.secrets.get(nameOf(id))) await removeKeys(cluster, nameOf(id))
    } catch (error) {
      // The rights to the upload went with the capability, as did the token's right to read it. The doctor names what is left.
      if (!isProblem(error, 'service_misconfigured') || (await hasCapability(cluster, 'control-plane-joins')))
        throw error
    }
  },
}
