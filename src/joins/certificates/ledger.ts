// Works out what the lists of workers, former certificates and refused certificates should hold, from joins and CSRs.
import type { Cluster } from '../../cluster/cluster.ts'
import { listIn, packList, readList } from '../../cluster/lists.ts'
import { hasPassed } from '../../lib/time.ts'
import { certificatesOf, type Fingerprint, hasToken, isTrusted, type Join, otherNamesOf } from '../../model/join.ts'
import { FORMER_SECRET, REFUSED_SECRET, WORKERS_SECRET } from '../../model/names.ts'
import { addWorkers } from '../worker-list.ts'
import {
  type Entry,
  entriesFor,
  entriesIn,
  longestLived,
  MOST_ENTRIES,
  saveEntries,
  tellsCertificatesApart,
} from './entries.ts'
import { fingerprintsOf, type Issued, newlySigned, readIssued, withRenewals } from './signed.ts'

/** A Secret's keys allow these characters only. Another approver may have signed any name. */
const LISTABLE = /^[a-z0-9][-a-z0-9.]*$/

/** The Node is known to be this join's own, and the machine has a certificate that no earlier join had. */
export const hasTakenName = (join: Join) =>
  Boolean(join.status.tookName) && isTrusted(join) && certificatesOf(join).some(({ nodeName }) => !nodeName)

/** Adds each join's renewals to its entries, and leaves out what has expired. */
function renewed(entries: Entry[], issued: Issued, now: number): Entry[] {
  const byJoin = new Map<string, [Entry, ...Entry[]]>()
  for (const entry of entries) if (!byJoin.get(entry.joinId)?.push(entry)) byJoin.set(entry.joinId, [entry])
  return [...byJoin.values()].flatMap((known) =>
    withRenewals(known, known[0].nodeName, issued, now).map((one) => ({ ...known[0], ...one })),
  )
}

/** Read the ledger before the joins. Then call `see` with each of them, and save. */
export async function readLedger(cluster: Cluster, now: number) {
  const [workers, former, refused, issued, hashesCount] = await Promise.all([
    cluster.secrets.get(WORKERS_SECRET),
    readList(cluster, FORMER_SECRET),
    readList(cluster, REFUSED_SECRET),
    readIssued(cluster),
    tellsCertificatesApart(cluster),
  ])
  const given = entriesIn(former)
  /** By node name: the id of the join that has taken it. */
  const holders = new Map<string, string>()
  const wantedWorkers = new Set<string>()
  let departed = 0

  /** The names to list for a join. A released worker's name is dropped once the policies can match its hashes instead. */
  function workerNamesOf(join: Join, certificates: Fingerprint[]): string[] {
    const { controlPlane, trustedAt, pinned } = join.status
    if (controlPlane) return []
    const names = [join.spec.nodeName, ...otherNamesOf(join).filter((name) => LISTABLE.test(name))]
    if (isTrusted(join) || (hasToken(join) && !pinned)) return names
    return trustedAt && !(hashesCount && certificates.length > 0) && departed++ < MOST_ENTRIES ? names : []
  }

  /** Gives what the CSRs add to the join's record. */
  function see(join: Join) {
    const signed = newlySigned(join, issued)
    const certificates = withRenewals(fingerprintsOf(join, signed), join.spec.nodeName, issued, now)
    if (join.status.released) given.push(...entriesFor(join, certificates))
    if (hasTakenName(join)) holders.set(join.spec.nodeName, join.metadata.name)
    for (const name of workerNamesOf(join, certificates)) wantedWorkers.add(name)
    const firsts = [...certificatesOf(join), ...Object.values(signed)].map(({ sha256 }) => sha256)
    return { signed, renewals: certificates.filter(({ sha256 }) => !firsts.includes(sha256)) }
  }

  /** Gives the certificates that should be refused and are not, because that list is full. */
  async function saveCertificates(): Promise<Entry[]> {
    const kept = renewed(entriesIn(refused), issued, now)
    const isKept = new Set(kept.map(({ sha256 }) => sha256))
    const others = renewed(given, issued, now).filter(({ sha256 }) => !isKept.has(sha256))
    const isDue = ({ nodeName, joinId }: Entry) => (holders.get(nodeName) ?? joinId) !== joinId
    const wanted = [...kept, ...others.filter(isDue)]
    const leftOut = wanted.splice(Math.max(MOST_ENTRIES, kept.filter(({ sha256 }) => refused?.has(sha256)).length))
    // An entry is in one list or the other at every moment, so the refusal is written first.
    await saveEntries(cluster, REFUSED_SECRET, refused, wanted)
    const waiting = [...leftOut, ...others.filter((one) => !isDue(one))]
    await saveEntries(cluster, FORMER_SECRET, former, longestLived(waiting, now))
    return leftOut
  }

  /** Give `only` if the ledger has seen the joins of that name alone. */
  async function saveWorkers(only?: string): Promise<void> {
    const listed = listIn(workers)
    const unwanted = [...listed.keys()].filter((name) => !wantedWorkers.has(name) && name === (only ?? name))
    if (workers && unwanted.length > 0) await packList(cluster, workers, unwanted)
    const missing = [...wantedWorkers].filter((name) => !listed.has(name))
    if (!workers || missing.length > 0) await addWorkers(cluster, missing)
  }

  /** A worker's hashes are listed before its name is dropped, so that it is never without limits. */
  async function save(only?: string): Promise<void> {
    await saveCertificates()
    await saveWorkers(only)
  }

  const returnable = new Set(given.filter(({ expiresAt }) => !hasPassed(expiresAt, now)).map(({ joinId }) => joinId))
  /** Whether a join that gave up its name has a certificate that is neither expired nor refused. */
  const mayReturn = ({ metadata }: Join) => returnable.has(metadata.name)

  return { see, mayReturn, saveCertificates, save }
}

export type Ledger = Awaited<ReturnType<typeof readLedger>>
