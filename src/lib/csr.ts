// Reads and writes certificate requests. The library is large, so import this file only when it is needed.
import { sha256Hex } from './certificates.ts'
import 'reflect-metadata'
import {
  Pkcs10CertificateRequest,
  Pkcs10CertificateRequestGenerator,
  SubjectAlternativeNameExtension,
} from '@peculiar/x509'

// Exactly one block and nothing else, so that the signer cannot read another request than the one checked here.
const ONE_REQUEST =
  /^-----BEGIN CERTIFICATE REQUEST-----\r?\n([A-Za-z0-9+/=\r\n]{1,12288})-----END CERTIFICATE REQUEST-----\s*$/

export interface CertificateRequest {
  /** Sorted, such as `['CN=system:node:w1', 'O=system:nodes']`. */
  subject: string[]
  /** The subject's alternative names. */
  hosts: string[]
  /** It asks for alternative names or any other extension. */
  hasAttributes: boolean
  /** Its one extension is a list of DNS names and addresses. */
  asksOnlyForHosts: boolean
  /** The SHA-256 of its public key, in hex. */
  key: string
}

/** Reads a CSR's `spec.request`. Undefined unless that is exactly one PEM request. */
export function parseRequest(base64: string): CertificateRequest | undefined {
  try {
    const body = ONE_REQUEST.exec(Buffer.from(base64, 'base64').toString())?.[1]
    if (!body) return undefined
    const request = new Pkcs10CertificateRequest(new Uint8Array(Buffer.from(body, 'base64')))
    const subject = request.subjectName
      .toJSON()
      .flatMap((part) => Object.entries(part).flatMap(([type, values]) => values.map((value) => `${type}=${value}`)))
    const names = request.extensions
      .filter((extension) => extension instanceof SubjectAlternativeNameExtension)
      .flatMap(({ names }) => names.items)
    const hosts = names.map(({ value }) => value)
    const asksOnlyForHosts =
      request.attributes.length === 1 &&
      request.extensions.length === 1 &&
      names.every(({ type }) => type === 'dns' || type === 'ip')
    const key = sha256Hex(new Uint8Array(request.publicKey.rawData))
    return { subject: subject.sort(), hosts, key, asksOnlyForHosts, hasAttributes: request.attributes.length > 0 }
  } catch {
    return undefined
  }
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }

/** A kubelet's request, in base64, for a key that cannot be exported. */
export async function throwawayRequest(nodeName: string): Promise<string> {
  const request = await Pkcs10CertificateRequestGenerator.create({
    name: [{ O: ['system:nodes'] }, { CN: [`system:node:${nodeName}`] }],
    signingAlgorithm: ALGORITHM,
    keys: await crypto.subtle.generateKey(ALGORITHM, false, ['sign', 'verify']),
  })
  return btoa(request.toString('pem'))
}
