import { createHash, X509Certificate } from 'node:crypto'

export interface Certificate {
  /** This certificate alone, in canonical PEM with a final newline. */
  pem: string
  x509: X509Certificate
}

const PEM_BLOCK = /-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----/g
const STRAY_MARK = /^[ \t]*-----(BEGIN|END) CERTIFICATE-----/m

/** The certificates of a PEM bundle, in order. Empty if there is none, or if any cannot be parsed. */
export function parseCertificates(bundle: string): Certificate[] {
  try {
    return [...bundle.matchAll(PEM_BLOCK)].map(([, body = '']) => {
      const lines = body.replace(/\s/g, '').replace(/.{1,64}/g, '$&\n')
      const pem = `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`
      return { pem, x509: new X509Certificate(pem) }
    })
  } catch {
    return []
  }
}

/** Whether a certificate is cut short or has a stray character, so that `parseCertificates` would pass it over. */
export const hasBrokenBlock = (bundle: string) => STRAY_MARK.test(bundle.replace(PEM_BLOCK, ''))

/** The certificates of a bundle, without the keys or comments that were beside them. */
export const certificatesOnly = (bundle: string) =>
  parseCertificates(bundle)
    .map(({ pem }) => pem)
    .join('')

export const sha256Hex = (data: string | Uint8Array) => createHash('sha256').update(data).digest('hex')

/** What kubeadm takes as `--discovery-token-ca-cert-hash`: one hash of the public key for each certificate. */
export const caCertHashes = (bundle: string) =>
  parseCertificates(bundle).map(({ x509 }) => `sha256:${sha256Hex(spkiOf(x509))}`)

/** One certificate in DER, which may have padding after it. */
export function parseDer(bytes: Uint8Array): X509Certificate | undefined {
  const [, form, high = 0, low = 0] = bytes
  try {
    return new X509Certificate(Buffer.from(form === 0x82 ? bytes.subarray(0, 4 + high * 256 + low) : bytes))
  } catch {
    return undefined
  }
}

export const spkiOf = (x509: X509Certificate) => x509.publicKey.export({ type: 'spki', format: 'der' })

const isCurrent = ({ validFrom, validTo }: X509Certificate, now: number) =>
  Date.parse(validFrom) <= now && now <= Date.parse(validTo)

/** Whether a CA signed this certificate, and both are valid at this time. */
export const isIssuedBy = (certificate: X509Certificate, ca: X509Certificate, now: number) =>
  ca.ca &&
  isCurrent(ca, now) &&
  isCurrent(certificate, now) &&
  certificate.checkIssued(ca) &&
  certificate.verify(ca.publicKey)
