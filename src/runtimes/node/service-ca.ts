import 'reflect-metadata'
import { createPrivateKey, generateKeyPairSync, type KeyObject, randomBytes } from 'node:crypto'
import { isIP } from 'node:net'
import * as x509 from '@peculiar/x509'
import type { Cluster } from '../../cluster/cluster.ts'
import { EARLIER_CA, fieldOf, overlapOf, ownCaIn } from '../../cluster/own-ca.ts'
import type { Secret } from '../../kube/objects.ts'
import { parseCertificates } from '../../lib/certificates.ts'
import { Problem } from '../../lib/problems.ts'
import { DAY } from '../../lib/time.ts'
import { OURS, SERVICE_CA_SECRET } from '../../model/names.ts'

/** A certificate and its private key, in PEM. */
export interface KeyPair {
  cert: string
  key: string
}

// User-data embeds the CA, so it must outlive every grant.
const CA_LIFE = 20 * 365 * DAY
export const CERTIFICATE_LIFE = 30 * DAY
// At first boot a machine's clock may be wrong by a whole time zone.
const BACKDATED = 2 * DAY
const CLOCK_AHEAD = DAY
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }

/** The CA that new user-data holds, and during an overlap the one before it. */
export interface ServiceCa extends KeyPair {
  earlier?: KeyPair & { until: number }
}

/** The certificate, in PEM, of the CA behind `serve`'s own certificates. It is made when absent. */
export const ensureServiceCa = async (cluster: Cluster): Promise<string> => (await readServiceCa(cluster)).cert

export async function readServiceCa(cluster: Cluster): Promise<ServiceCa> {
  const found = await cluster.secrets.get(SERVICE_CA_SECRET)
  if (found) return serviceCaIn(found, cluster.now())
  const { cert, key } = await createCa()
  const made = await cluster.secrets.create({
    metadata: { name: SERVICE_CA_SECRET, labels: OURS },
    type: 'kubernetes.io/tls',
    stringData: { 'tls.crt': cert, 'tls.key': key },
  })
  return serviceCaIn(made ?? (await cluster.secrets.get(SERVICE_CA_SECRET)), cluster.now())
}

export function serviceCaIn(secret: Secret | undefined, now: number): ServiceCa {
  const present = pairOf(fieldOf(secret, 'tls.crt'), fieldOf(secret, 'tls.key'))
  const stored = ownCaIn(secret)
  const overlap = stored && overlapOf(stored, now)
  if (!overlap) return present
  return { ...present, earlier: { ...pairOf(overlap.cert, fieldOf(secret, EARLIER_CA.key)), until: overlap.until } }
}

function pairOf(cert: string, key: string): KeyPair {
  const [certificate] = parseCertificates(cert)
  try {
    const parsed = createPrivateKey(key)
    if (certificate?.x509.checkPrivateKey(parsed) && parsed.asymmetricKeyDetails?.namedCurve === 'prime256v1')
      return { cert: certificate.pem, key }
  } catch {}
  throw new Problem(
    'service_misconfigured',
    `Secret kubejoin/${SERVICE_CA_SECRET} does not hold a P-256 CA and its key. Restore it; or make a new one, which strands all user-data, with: kubejoin ca rotate --overlap 0`,
  )
}

const caExtensions = (pathLength: number) => [
  new x509.BasicConstraintsExtension(true, pathLength, true),
  new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
]

/** Its path length is 1, so that it can vouch for the CA that it replaces. */
export const createCa = (now = Date.now()): Promise<KeyPair> =>
  withNewKey({
    subject: `CN=kubejoin service CA ${randomBytes(4).toString('hex')}`,
    now,
    until: now + CA_LIFE,
    extensions: caExtensions(1),
  })

/**
 * A server certificate for these DNS names and IP addresses. During an overlap the earlier CA issues it, and it comes
 * with a cross-certificate in which the new CA signs the earlier one's key. So it is valid with either CA as the root.
 */
export async function issueCertificate(ca: ServiceCa, hosts: string[], now = Date.now()): Promise<KeyPair> {
  const { earlier } = ca
  const until = now + CERTIFICATE_LIFE
  const names = hosts.map((value) => ({ type: isIP(value) ? ('ip' as const) : ('dns' as const), value }))
  const extensions = [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    new x509.SubjectAlternativeNameExtension(names),
  ]
  const leaf = await withNewKey({ subject: 'CN=kubejoin', now, until, extensions }, earlier ?? ca)
  if (!earlier) return leaf
  const { subjectName: subject, publicKey } = new x509.X509Certificate(earlier.cert)
  // Anyone can keep the cross-certificate, so new user-data trusts the earlier key until it expires.
  const cross = { subject, now, until: Math.min(until, earlier.until + CLOCK_AHEAD), extensions: caExtensions(0) }
  return { ...leaf, cert: leaf.cert + (await sign(cross, publicKey, ca)) }
}

interface Contents {
  subject: string | x509.Name
  now: number
  until: number
  extensions: x509.Extension[]
}

/** Makes a key and its certificate, self-signed when there is no issuer. */
async function withNewKey(contents: Contents, issuer?: KeyPair): Promise<KeyPair> {
  const pair = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  const key = pair.privateKey.export({ type: 'pkcs8', format: 'pem' }).toString()
  const publicKey = new x509.PublicKey(pair.publicKey.export({ type: 'spki', format: 'pem' }).toString())
  return { cert: await sign(contents, publicKey, issuer ?? { key }), key }
}

async function sign(
  { subject, now, until, extensions }: Contents,
  publicKey: x509.PublicKey,
  signer: { key: string; cert?: string },
): Promise<string> {
  const issuer = signer.cert ? new x509.X509Certificate(signer.cert) : undefined
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subjectName ?? subject,
    notBefore: new Date(now - BACKDATED),
    notAfter: new Date(until),
    publicKey,
    signingKey: await forSigning(createPrivateKey(signer.key)),
    signingAlgorithm: ALGORITHM,
    extensions: [
      ...extensions,
      ...(issuer ? [await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey)] : []),
      await x509.SubjectKeyIdentifierExtension.create(publicKey),
    ],
  })
  return `${certificate.toString('pem')}\n`
}

const forSigning = (key: KeyObject) =>
  crypto.subtle.importKey('pkcs8', new Uint8Array(key.export({ type: 'pkcs8', format: 'der' })), ALGORITHM, false, [
    'sign',
  ])
