import ipaddr from 'ipaddr.js'
import type { NewToken, TokenStore } from '../../cluster/bootstrap-tokens.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { minorOf, readVersion } from '../../cluster/facts.ts'
import type { KubeNode } from '../../kube/objects.ts'
import { Problem } from '../../lib/problems.ts'
import { SECOND } from '../../lib/time.ts'
import { MICROK8S_CONTROL_PLANE_LABEL, OURS } from '../../model/names.ts'
import { isMicrok8sControlPlane } from './control-plane.ts'
import { nameOf } from './pod.ts'
import { abandon, advance, annotationsFor, placementOf, settled } from './token-jobs.ts'

export const agentToken = ({ id, secret }: Pick<NewToken, 'id' | 'secret'>) => id + secret

const isReady = (node: KubeNode) =>
  node.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True')

/** Token files are not replicated, so a machine must go to this very node. `microk8s join` takes only IPv4. */
async function chooseNode(cluster: Cluster) {
  for (const node of (await cluster.nodes.list({ labels: MICROK8S_CONTROL_PLANE_LABEL })).filter(isReady)) {
    const address = node.status?.addresses?.find(
      ({ type, address }) => type === 'InternalIP' && ipaddr.IPv4.isValidFourPartDecimal(address),
    )?.address
    // A worker that took the label would be handed the token, and the next machines would be sent to it.
    if (address && (await isMicrok8sControlPlane(cluster, node))) return { node: node.metadata.name, address }
  }
  return undefined
}

/** Lines in a file on a control-plane node. MicroK8s has no API for its tokens, so a short pod edits the file. */
export const microk8sTokens: TokenStore = {
  // With the id, the 32 characters that MicroK8s asks for.
  secretLength: 26,

  async put(cluster, token) {
    if (minorOf(await readVersion(cluster)) < 27)
      throw new Problem('unsupported_cluster', 'kubejoin needs MicroK8s 1.27 or later. Upgrade the cluster.')
    const name = nameOf(token.id)
    let created = false
    if (!(await cluster.secrets.get(name))) {
      const place = await chooseNode(cluster)
      if (!place) {
        const reason = `No Node with the label ${MICROK8S_CONTROL_PLANE_LABEL} is Ready and has an IPv4 address. Check: kubectl get nodes -o wide`
        return { outcome: 'pending', reason }
      }
      const expires = String(Math.floor(Date.parse(token.expiresAt) / SECOND))
      const metadata = { name, labels: OURS, annotations: annotationsFor({ ...place, expires }) }
      created = Boolean(await cluster.secrets.create({ metadata, stringData: { token: agentToken(token) } }))
    }
    const progress = await advance(cluster, token.id, 6 * SECOND)
    if (progress.state === 'gone') return { outcome: 'pending', reason: 'The token was removed while it was written.' }
    if (progress.state !== 'written') return { outcome: 'pending', reason: progress.reason }
    const { address, fingerprint = '' } = progress.placement
    return { outcome: created ? 'stored' : 'exists', details: { address, fingerprint } }
  },

  async remove(cluster, id) {
    const record = await cluster.secrets.get(nameOf(id))
    if (!record) return
    const { node } = placementOf(record)
    // A node that has left the cluster cannot add others to it.
    if (!(await cluster.nodes.get(node))) return abandon(cluster, id)

    await cluster.secrets.update(record, (now) =>
      placementOf(now).removing ? undefined : settled(now, { removing: true }),
    )
    const progress = await advance(cluster, id, 20 * SECOND)
    if (progress.state === 'gone') return
    // Its expiry is no reason to give up, as the signing tokens that a half-done join leaves behind never expire.
    const reason = progress.state === 'written' ? 'It was written again meanwhile.' : progress.reason
    throw new Problem('cluster_unavailable', `Token ${id} may still work; try again. ${reason}`)
  },
}
