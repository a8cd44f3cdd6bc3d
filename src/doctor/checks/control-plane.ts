import { readDistribution } from '../../distributions/target.ts'
import { cleanUpSteps, isAbandoned, listControlPlaneJoins } from '../../joins/control-plane/member.ts'
import { ifAllowed } from '../../kube/reads.ts'
import { hasToken, type Join } from '../../model/join.ts'
import { type Check, failed, orElse } from '../finding.ts'

const abandoned = (join: Join) =>
  failed(
    `The control-plane join of ${join.spec.nodeName} ended half way, and may have left an etcd member behind.`,
    `Boot that machine again, so that it finishes or cleans up. If it is gone: ${cleanUpSteps(join)}`,
  )

const leftover = ({ removal }: { removal: string }) =>
  failed(
    "The service lost its rights during a control-plane join, and could not delete the encrypted copy of the cluster's keys.",
    `Unless another control-plane node is joining, run: ${removal}`,
  )

export const checkControlPlaneJoins: Check = async ({ cluster }) => {
  const { controlPlane } = await readDistribution(cluster)
  const listUploads = typeof controlPlane !== 'string' && cluster.identity !== 'service' && controlPlane.listUploads
  // A token is recorded before its upload, so the joins are read last.
  const uploads = (listUploads && (await ifAllowed(listUploads(cluster)))) || []
  const joins = await listControlPlaneJoins(cluster)
  const inUse = joins.filter(hasToken).map(({ status }) => status.token?.id)
  return orElse(
    [
      ...joins.filter(isAbandoned).map(abandoned),
      ...uploads.filter(({ tokenId }) => !inUse.includes(tokenId)).map(leftover),
    ],
    'No control-plane join was left half done.',
  )
}
