// What CSRs tell of the certificates that were signed. Kubernetes deletes a signed CSR after an hour.
import type { X509Certificate } from 'node:crypto'
import type { Cluster } from '../../cluster/cluster.ts'
import type { Csr } from '../../kube/objects.ts'
import { parseCertificates, sha256Hex } from '../../lib/certificates.ts'
import { hasPassed, timestamp } from '../../lib/time.ts'
import { certificatesOf, type Fingerprint, type Join, type Signed } from '../../model/join.ts'
import { CREDENTIAL_ID, HASH_PREFIX, KUBELET_CLIENT_SIGNER, NODE_USER } from '../../model/names.ts'
import { joinTokenOf } from '../csr/decisions.ts'

/** How many unexpired certificates are kept for one join. A kubelet has two at most, but may ask for any number. */
export const MOST_PER_JOIN = 64

/** Nothing for a kind of key that the runtime cannot read. */
function keyOf(x509: X509Certificate) {
  try {
    return { key: sha256Hex(x509.publicKey.export({ type: 'spki', format: 'der' })) }
  } catch {
    return {}
  }
}

/** The certificate in a CSR's status, if it is for this node. */
function parse(issued: string | undefined, nodeName: string): Signed | undefined {
  const [{ x509 } = {}] = parseCertificates(Buffer.from(issued ?? '', 'base64').toString())
  if (!x509?.subject.split('\n').includes(`CN=${NODE_USER}${nodeName}`)) return undefined
  const expiresAt = timestamp(Date.parse(x509.validTo))
  return { serial: x509.serialNumber.toLowerCase(), sha256: sha256Hex(x509.raw), expiresAt, ...keyOf(x509) }
}

/** The signed kubelet certificates in the cluster, each as its CSR's status has it. */
export interface Issued {
  /** Those of join tokens, by the name of the CSR. */
  firsts: Map<string, string>
  /** The renewals, by the hash of the certificate that asked for them. */
  renewals: Map<string, string[]>
}

function indexOf(issued: Issued, csr: Csr | undefined): Issued {
  const certificate = csr?.status?.certificate
  if (!certificate) return issued
  const id = csr.spec.extra?.[CREDENTIAL_ID]?.[0]
  if (joinTokenOf(csr)) issued.firsts.set(csr.metadata.name, certificate)
  else if (id?.startsWith(HASH_PREFIX)) {
    const parent = id.slice(HASH_PREFIX.length)
    if (!issued.renewals.get(parent)?.push(certificate)) issued.renewals.set(parent, [certificate])
  }
  return issued
}

const nothingIssued = (): Issued => ({ firsts: new Map(), renewals: new Map() })

export const readIssued = (cluster: Cluster): Promise<Issued> =>
  cluster.shared('issued', async () => {
    const issued = nothingIssued()
    for await (const csr of cluster.csrs.each({ fields: `spec.signerName=${KUBELET_CLIENT_SIGNER}` }))
      indexOf(issued, csr)
    return issued
  })

const unhashed = (join: Join) => certificatesOf(join).filter(({ sha256 }) => !sha256)

/** What has been signed for a join and is not in its record yet, by the name of the CSR. */
export function newlySigned(join: Join, { firsts }: Issued): Record<string, Signed> {
  const found = unhashed(join).flatMap(({ csr, serial, nodeName = join.spec.nodeName }) => {
    const signed = parse(firsts.get(csr), nodeName)
    // Once a CSR has been deleted, another may take its name.
    return signed && (serial ?? signed.serial) === signed.serial ? [[csr, signed]] : []
  })
  return Object.fromEntries(found)
}

/** As `newlySigned`, and reads the join's own CSRs. It makes no call if the record is complete. */
export async function readSigned(cluster: Cluster, join: Join): Promise<Record<string, Signed>> {
  const csrs = await Promise.all(unhashed(join).map(({ csr }) => cluster.csrs.get(csr)))
  return newlySigned(join, csrs.reduce(indexOf, nothingIssued()))
}

/** The certificates that a join is known to have for its own name: those in its record, and `signed`. */
export function fingerprintsOf(join: Join, signed: Record<string, Signed> = {}): Fingerprint[] {
  const firsts = certificatesOf(join)
    .filter(({ nodeName }) => nodeName === undefined)
    .map((one) => ({ ...one, ...(Object.hasOwn(signed, one.csr) && signed[one.csr]) }))
    .flatMap(({ sha256, expiresAt }) => (sha256 && expiresAt ? [{ sha256, expiresAt }] : []))
  return [...firsts, ...(join.status.renewals ?? [])]
}

/**
 * One machine's certificates and all that descend from them, without the expired ones. A renewal belongs to the
 * certificate that asked for it. Its name would prove nothing, because two machines can have certificates for one name.
 */
export function withRenewals(known: Fingerprint[], nodeName: string, { renewals }: Issued, now: number): Fingerprint[] {
  const found = new Map(known.map((one) => [one.sha256, one]))
  const isCurrent = ({ expiresAt }: Fingerprint) => !hasPassed(expiresAt, now)
  let room = MOST_PER_JOIN - [...found.values()].filter(isCurrent).length
  // A Map's iterator also visits the entries that are added on the way.
  for (const parent of found.keys())
    for (const issued of renewals.get(parent) ?? []) {
      const renewal = room > 0 ? parse(issued, nodeName) : undefined
      if (!renewal || found.has(renewal.sha256)) continue
      found.set(renewal.sha256, { sha256: renewal.sha256, expiresAt: renewal.expiresAt, key: renewal.key })
      if (isCurrent(renewal)) room--
    }
  return [...found.values()].filter(isCurrent)
}
