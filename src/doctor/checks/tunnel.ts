import type { Cluster } from '../../cluster/cluster.ts'
import { namespacesOf } from '../../install/namespaces.ts'
import { pathOf } from '../../install/objects.ts'
import { ifAllowed } from '../../kube/reads.ts'
import { tunnelPolicy } from '../../manifests/tunnel.ts'
import { LABEL } from '../../model/names.ts'
import { type Check, ok, type Verdict, warning } from '../finding.ts'
import { driftOf } from './install.ts'

/** Where infra/cloudflare-tunnel puts cloudflared. */
const BY_HAND = 'kubejoin-tunnel'
const REACH = "so whoever may use the tunnel in your Cloudflare account can reach the cluster's whole network"

async function checkConnector(cluster: Cluster, namespace: string): Promise<Verdict[]> {
  const { ok: exists, body } = await cluster.call<{ spec: { template: { spec: { hostNetwork?: boolean } } } }>({
    method: 'GET',
    path: pathOf({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'cloudflared', namespace } }),
    tolerate: [404],
  })
  if (!exists) return []
  const subject = `cloudflared in namespace ${namespace}`
  const again = namespace === BY_HAND ? 'apply infra/cloudflare-tunnel again' : 'run kubejoin deploy cloudflare again'
  if (body.spec.template.spec.hostNetwork)
    return [
      warning(
        `${subject} is on the host's network, where no NetworkPolicy applies, ${REACH}.`,
        `Once a node is ready, ${again}.`,
      ),
    ]
  const { missing, changed } = await driftOf(cluster, [await tunnelPolicy(cluster, namespace)])
  if (missing.length > 0)
    return [
      warning(
        `${subject} has no NetworkPolicy, ${REACH}.`,
        `To add it, ${again}. If the tunnel does not work with that one, write your own NetworkPolicy named cloudflared.`,
      ),
    ]
  const whose =
    changed.length > 0 ? 'a NetworkPolicy that is not the one for the present API servers' : 'its NetworkPolicy'
  const detail = `${subject} has ${namespace === BY_HAND ? 'a NetworkPolicy' : whose}.`
  return changed.length > 0 && namespace !== BY_HAND
    ? [warning(detail, `Unless you wrote it yourself, ${again}.`)]
    : [ok(`${detail} It holds only if the network plugin enforces such policies.`)]
}

/** Says nothing where there is no tunnel, or where the caller may not look for one, as the service may not. */
export const checkTunnel: Check = async ({ cluster }) => {
  if (cluster.identity === 'service') return []
  const deployed = await ifAllowed(namespacesOf(cluster).list({ labels: LABEL.deployment }))
  if (!deployed) return []
  const namespaces = new Set([...deployed.map(({ metadata }) => metadata.name), BY_HAND])
  return (await Promise.all([...namespaces].map((namespace) => checkConnector(cluster, namespace)))).flat()
}
