// Whether a CA that the grant names vouches for an endorsement key, directly or through issuers that the chip holds.
import type { X509Certificate } from 'node:crypto'
import { isIssuedBy, parseCertificates, parseDer, sha256Hex, spkiOf } from '../lib/certificates.ts'
import { oneLine } from '../lib/text.ts'

/** Intel's chips hold three. */
const MOST_ISSUERS = 6

export const tpmKeyOf = (spki: Uint8Array) => `sha256:${sha256Hex(spki)}`

/** Certificates in DER, one after another, with any padding between them. */
function splitChain(bytes: Uint8Array): X509Certificate[] {
  const found: X509Certificate[] = []
  for (let at = bytes.indexOf(0x30); at >= 0 && found.length < MOST_ISSUERS; ) {
    const next = parseDer(bytes.subarray(at))
    if (!next) break
    found.push(next)
    at = bytes.indexOf(0x30, at + next.raw.length)
  }
  return found
}

interface Offered {
  tpmKey: string
  certificate?: Uint8Array
  chain?: Uint8Array
}

/** Undefined if the key is certified. */
export function whyUncertified({ tpmKey, certificate, chain }: Offered, bundles: string[], now: number) {
  let last = certificate && parseDer(certificate)
  if (!last)
    return "Its TPM holds no endorsement certificate, and tpm2_getekcertificate fetched none. AMD's and older Intel chips need a way to their maker's server"
  if (tpmKeyOf(spkiOf(last)) !== tpmKey)
    return "Its endorsement certificate is for another key than the TPM's usual RSA one, so --tpm-ca cannot admit it"
  const authorities = bundles.flatMap(parseCertificates).map(({ x509 }) => x509)
  const unused = new Set(splitChain(chain ?? new Uint8Array()))
  for (;;) {
    const child: X509Certificate = last
    if (authorities.some((ca) => isIssuedBy(child, ca, now))) return undefined
    last = [...unused].find((ca) => isIssuedBy(child, ca, now))
    if (!last)
      return `Its endorsement certificate has expired, or leads only to "${oneLine(child.issuer ?? '').slice(0, 200)}". Name that CA with --tpm-ca`
    unused.delete(last)
  }
}
