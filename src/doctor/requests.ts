// Loaded on demand, as the library is large.
import 'reflect-metadata'
import {
  Pkcs10CertificateRequest,
  Pkcs10CertificateRequestGenerator,
  SubjectAlternativeNameExtension,
} from '@peculiar/x509'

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

/** Whom a request is for and which hosts it names. Undefined if it cannot be read. */
export function readRequest(base64: string): { commonNames: string[]; hosts: string[] } | undefined {
  try {
    const request = new Pkcs10CertificateRequest(atob(base64))
    const names = request.extensions.filter((extension) => extension instanceof SubjectAlternativeNameExtension)
    return {
      commonNames: request.subjectName.getField('CN'),
      hosts: names.flatMap((extension) => extension.names.items.map(({ value }) => value)),
    }
  } catch {
    return undefined
  }
}
