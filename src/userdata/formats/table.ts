import type { Cluster } from '../../cluster/cluster.ts'
import { Problem } from '../../lib/problems.ts'
import { cloudConfigStub, curlLine, firstFetchProxy, type Stub, shStub } from '../../machine/stub/stub.ts'
import type { GrantSpec } from '../../model/grant.ts'
import type { Format } from '../types.ts'
import { hetznerAutoscaler, secret } from './autoscalers.ts'
import { capi } from './capi.ts'
import { include, nocloud } from './fetched.ts'
import { ignition } from './ignition.ts'
import { lima } from './lima.ts'
import { maas, mime } from './mime.ts'
import type { FormatOptions } from './options.ts'

const FORMATS: Record<string, Format> = {
  pass: { contentType: 'text/plain', render: ({ pass }) => `${pass}\n` },
  curl: {
    contentType: 'text/plain',
    render: curlLine,
    warnings: () => [
      'This line shows the pass in the process list, and does not try again if the service cannot be reached. For unattended machines use the mime or sh format.',
    ],
  },
  sh: { contentType: 'text/x-shellscript', render: shStub },
  'cloud-config': {
    contentType: 'text/cloud-config',
    render: cloudConfigStub,
    warnings: () => [
      "A cloud-config's lists, such as write_files, replace those of the platform's vendor data and of the image. If yours has any, use --format mime.",
    ],
  },
  mime,
  include,
  maas,
  nocloud,
  ignition,
  lima,
  capi,
  'hetzner-autoscaler': hetznerAutoscaler,
  secret,
}

export const FORMAT_NAMES = Object.keys(FORMATS)

/** It holds no cloud-config, so it replaces no list of the platform's vendor data or of the image. */
export const DEFAULT_FORMAT = 'mime'

export interface UserData {
  userData: string
  contentType: string
  warnings: string[]
}

export async function renderUserData(
  name: string,
  stub: Stub,
  options: FormatOptions,
  cluster: Cluster,
): Promise<UserData> {
  const format = FORMAT_NAMES.includes(name) ? FORMATS[name] : undefined
  if (!format)
    throw new Problem('invalid_request', `There is no format "${name}". Choose one of ${FORMAT_NAMES.join(', ')}.`)
  return {
    userData: await format.render(stub, options, cluster),
    contentType: format.contentType,
    warnings: format.warnings?.(stub, options) ?? [],
  }
}

/** Whether an edit of a grant changes its user-data. */
export const stubChanges = (before: GrantSpec, after: GrantSpec) =>
  JSON.stringify(firstFetchProxy(before)) !== JSON.stringify(firstFetchProxy(after))
