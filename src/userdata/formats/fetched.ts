// Formats that hold only a URL, from which cloud-init itself fetches the stub.
import { Problem } from '../../lib/problems.ts'
import { type Stub, stubVariables } from '../../machine/stub/stub.ts'
import type { Format } from '../types.ts'
import type { FormatOptions } from './options.ts'

function serviceUrl(stub: Stub, { imageTrustsCa }: FormatOptions): string {
  if (stub.urlCA && !imageTrustsCa)
    throw new Problem(
      'invalid_request',
      "The service's certificate is from a private CA, and cloud-init fetches this URL with the image's own trust store. Use --format mime, which carries the CA, or add --image-trusts-ca if the image holds it.",
    )
  return stubVariables(stub).KJ_URL
}

const warnings = ({ spec }: Stub) => [
  'The pass is in the URL, which cloud-init writes to its log. Prefer --format mime or sh where it fits.',
  ...(spec.proxy
    ? ["cloud-init fetches the URL without the grant's proxy, so machines must reach the service directly."]
    : []),
]

export const include: Format = {
  contentType: 'text/plain',
  render: (stub, options) => `#include-once\n${serviceUrl(stub, options)}/v1/join/${stub.pass}/include\n`,
  warnings,
}

export const nocloud: Format = {
  contentType: 'text/plain',
  render: (stub, options) =>
    `ds=nocloud;s=${serviceUrl(stub, options)}/v1/nocloud/${stub.pass}/${options.machine ?? '__dmi.system-uuid__'}/\n`,
  warnings,
}
