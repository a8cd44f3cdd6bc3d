// What an admin is told about the certificate of a machine that gives up its name.
import type { Context } from '../cluster/context.ts'
import { tellsCertificatesApart } from '../joins/certificates/entries.ts'
import { fingerprintsOf, MOST_PER_JOIN, readIssued, readSigned, withRenewals } from '../joins/certificates/signed.ts'
import type { KubeNode } from '../kube/objects.ts'
import type { Join } from '../model/join.ts'

const COUNTS = "counts as the new node: it can write as that node, read its pods' Secrets and renew itself"
const ADVICE = 'Wipe the old disk, or evict the name and give the new machine another.'

/** What becomes of an old certificate when its name is used again. */
export const reuseNote = async ({ cluster }: Context) =>
  (await tellsCertificatesApart(cluster))
    ? `Once another machine has joined under the name through kubejoin, the old certificate is refused every write, renewal included. A renewal that no sweep saw escapes that. Reads cannot be stopped, so until it expires the old certificate can read the Secrets of the new node's pods. ${ADVICE}`
    : `Before 1.32, Kubernetes cannot tell two certificates of one name apart. If the name is used again, the old certificate ${COUNTS}. ${ADVICE}`

/** A warning if the name's last machine may have a certificate that kubejoin cannot refuse. `joins` are all of that name. */
export async function unknownCertificate(ctx: Context, name: string, joins: Join[], node?: KubeNode) {
  const { cluster } = ctx
  const [last] = joins
    .filter(({ status }) => status.trustedAt && !(node && status.released && status.nodeUid !== node.metadata.uid))
    .sort((a, b) => Date.parse(b.status.trustedAt ?? '') - Date.parse(a.status.trustedAt ?? ''))
  if ((!last && !node) || !(await tellsCertificatesApart(cluster))) return []
  const recorded = last ? fingerprintsOf(last, await readSigned(cluster, last)) : []
  const known = recorded.length > 0 ? withRenewals(recorded, name, await readIssued(cluster), ctx.now()).length : 0
  if (known > 0 && known < MOST_PER_JOIN) return []
  const cause =
    known > 0
      ? `it has renewed ${MOST_PER_JOIN} times or more`
      : 'it joined by other means, before kubejoin 0.2 or without a CSR, or renewed while no sweep ran'
  return [
    `kubejoin does not know the certificate of "${name}": ${cause}. If the name is used again, that certificate ${COUNTS}. ${ADVICE}`,
  ]
}
