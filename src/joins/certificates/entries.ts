// The two lists of certificates. A join's certificates are *former* once it has given up its name, and they still work.
// They are *refused* once another join has registered under that name. An entry lasts until its certificate expires, and
// so can outlive its join's record.
import type { Cluster } from '../../cluster/cluster.ts'
import { minorOf, readVersion } from '../../cluster/facts.ts'
import { changeList, type List, readList } from '../../cluster/lists.ts'
import { hasPassed } from '../../lib/time.ts'
import type { Fingerprint, Join } from '../../model/join.ts'
import { FORMER_SECRET } from '../../model/names.ts'
import { fingerprintsOf, readSigned } from './signed.ts'

/** The minor version of Kubernetes from which admission sees the hash of a caller's certificate. */
const FIRST_WITH_HASHES = 32

export const tellsCertificatesApart = async (cluster: Cluster) =>
  minorOf(await readVersion(cluster)) >= FIRST_WITH_HASHES

/** With the longest names, this many entries take about 700 kB. An object may take 1.5 MB. */
export const MOST_ENTRIES = 4000

export interface Entry extends Fingerprint {
  nodeName: string
  joinId: string
}

export const entriesFor = ({ metadata, spec }: Join, certificates: Fingerprint[]): Entry[] =>
  certificates.map((one) => ({ ...one, nodeName: spec.nodeName, joinId: metadata.name }))

export const entriesIn = (list: List | undefined): Entry[] =>
  [...(list ?? [])].map(([sha256, value]) => {
    const [nodeName = '', joinId = '', expiresAt = ''] = value.split(' ')
    return { sha256, nodeName, joinId, expiresAt }
  })

export const readEntries = async (cluster: Cluster, name: string) => entriesIn(await readList(cluster, name))

/** Changes a list that was read as `before` so that it holds `wanted`. Entries that others have added since then stay. */
export async function saveEntries(cluster: Cluster, name: string, before: List | undefined, wanted: Entry[]) {
  const after: List = new Map(wanted.map((one) => [one.sha256, `${one.nodeName} ${one.joinId} ${one.expiresAt}`]))
  const added: List = new Map([...after].filter(([hash]) => !before?.has(hash)))
  const dropped = [...(before?.keys() ?? [])].filter((hash) => !after.has(hash))
  if (!before || added.size + dropped.length > 0) await changeList(cluster, name, added, dropped)
}

/** As many as a list holds, without the expired ones. Those that expire last are kept. */
export const longestLived = (entries: Entry[], now: number) =>
  [...new Map(entries.map((one) => [one.sha256, one])).values()]
    .filter(({ expiresAt }) => !hasPassed(expiresAt, now))
    .sort((a, b) => Date.parse(b.expiresAt) - Date.parse(a.expiresAt))
    .slice(0, MOST_ENTRIES)

/** Lists the certificates of a join that is about to give up its name, where the name's next holder will find them. */
export async function listAsFormer(cluster: Cluster, join: Join, now: number): Promise<void> {
  const entries = entriesFor(join, fingerprintsOf(join, await readSigned(cluster, join)))
  if (entries.length === 0) return
  const before = await readList(cluster, FORMER_SECRET)
  await saveEntries(cluster, FORMER_SECRET, before, longestLived([...entriesIn(before), ...entries], now))
}
