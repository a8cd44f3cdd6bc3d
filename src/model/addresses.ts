import * as z from 'zod'
import { parseCertificates, sha256Hex } from '../lib/certificates.ts'

/** Where machines reach the service. */
export interface ServiceAddress {
  url: string
  /** PEM. Absent when the certificate is publicly trusted. */
  urlCA?: string
}

export const PUBLIC_CA = 'public'

/** A short name for what user-data trusts: the start of its CA's SHA-256 fingerprint, or `public`. */
export function caIdOf(bundle = ''): string {
  const certificates = parseCertificates(bundle).map(({ x509 }) => x509.raw)
  return certificates.length > 0 ? sha256Hex(Buffer.concat(certificates)).slice(0, 12) : PUBLIC_CA
}

/** What a machine's user-data held. A part is absent if that is not known. */
export const Origin = z.object({
  url: z.string().optional().describe("The service's address."),
  ca: z.string().optional().describe("The start of the SHA-256 fingerprint of the service's CA, or `public`."),
})
export type Origin = z.infer<typeof Origin>

/** The stub and the script send their origin in this header, as `URL,CA`. */
export const ORIGIN_HEADER = 'Kubejoin-User-Data'

export const formatOrigin = ({ url = '', ca = '' }: Origin) => `${url},${ca}`

export function parseOrigin(header: string): Origin {
  const [, url, ca] = /^(https?:\/\/[-\w.:/~[\]]{1,500})?,([0-9a-f]{12}|public)?$/.exec(header) ?? []
  return { url, ca }
}
