import type { Cluster } from '../../cluster/cluster.ts'
import { type Entry, MOST_ENTRIES, readEntries, tellsCertificatesApart } from '../../joins/certificates/entries.ts'
import { hasPassed } from '../../lib/time.ts'
import { STANDING } from '../../model/join.ts'
import { FORMER_SECRET, LABEL, REFUSED_SECRET } from '../../model/names.ts'
import { admissionAgrees } from '../../nodes/evicted.ts'
import { type Check, failed, ok, orElse, REINSTALL, someOf, warning } from '../finding.ts'

const namesOf = (entries: Entry[]) => someOf([...new Set(entries.map(({ nodeName }) => nodeName))])

/** The former certificates whose name is another join's Node by now. */
async function stillCounting(cluster: Cluster, former: Entry[]): Promise<Entry[]> {
  if (former.length === 0) return []
  const holders = new Map<string, string>()
  for await (const { metadata, spec, status } of cluster.joins.each({
    labels: `${LABEL.standing}=${STANDING.trusted}`,
  }))
    if (status.nodeUid) holders.set(spec.nodeName, metadata.name)
  return former.filter(({ nodeName, joinId }) => (holders.get(nodeName) ?? joinId) !== joinId)
}

export const checkEarlierCertificates: Check = async ({ cluster, now }) => {
  const current = async (list: string) =>
    (await readEntries(cluster, list)).filter(({ expiresAt }) => !hasPassed(expiresAt, now()))
  const [refused, former] = await Promise.all([current(REFUSED_SECRET), current(FORMER_SECRET)])
  if (!(await tellsCertificatesApart(cluster))) {
    const limit =
      "Before 1.32, Kubernetes cannot tell two certificates of one name apart, so a replaced machine's certificate counts as the new node."
    return refused.length === 0
      ? ok(`${limit} No name is known to have such a certificate.`)
      : warning(
          `${limit} These names have one: ${namesOf(refused)}.`,
          'Wipe the old disks, or evict these names and use others. An upgrade to 1.32 stops the writes of those that have not renewed by then.',
        )
  }
  const [sample] = refused
  const counting = await stillCounting(cluster, former)
  return orElse(
    [
      sample &&
        !(await admissionAgrees(cluster, [sample.sha256], true)) &&
        failed("Admission does not refuse the certificates of a name's earlier machines.", REINSTALL),
      refused.length >= MOST_ENTRIES &&
        failed(
          `The list of refused certificates is full, with ${refused.length} that have not expired. Machines still join, but the certificates of those that they replace can go on writing.`,
          `If the earlier machines were wiped, delete Secret kubejoin/${REFUSED_SECRET}: the next sweep lists only those that still have a record. A shorter --cluster-signing-duration on kube-controller-manager keeps the list short.`,
        ),
      refused.length < MOST_ENTRIES &&
        counting.length > 0 &&
        warning(
          `An earlier machine's certificate still counts as: ${namesOf(counting)}. Such a Node registered after its new join had ended, so it may be the earlier machine's.`,
          'If kubejoin sweep does not end this, run kubejoin node replace NAME, and kubejoin-reset and the user-data on the machine that should have the name.',
        ),
    ],
    `Certificates of earlier machines that are refused every write: ${refused.length}. They can still read, and a renewal that no sweep saw escapes.`,
  )
}
