import * as z from 'zod'
import { nameField, uuidField } from '../../lib/fields.ts'
import { Problem } from '../../lib/problems.ts'

export const MAX_PART_LENGTH = 64 * 1024

/** What some formats need to know besides the stub. */
export const FormatOptions = z.object({
  with: z
    .array(z.string().max(MAX_PART_LENGTH))
    .max(16)
    .optional()
    .describe('mime and formats that hold it: the texts of your own cloud-configs and scripts, which run first.'),
  imageTrustsCa: z.boolean().optional().describe("include, nocloud: the image trusts the service's private CA."),
  machine: uuidField.optional().describe("nocloud: the machine's system UUID. By default, cloud-init fills it in."),
  network: z.enum(['user-v2', 'shared']).optional().describe('lima: the network. By default, user-v2.'),
  secretName: nameField.optional().describe("capi, secret: the Secret's name. By default, GRANT-bootstrap."),
  secretNamespace: nameField.optional().describe("capi, secret: the Secret's namespace."),
  capiCluster: nameField.optional().describe("capi: the Cluster's name, for the Secret's label."),
  bootstrapFormat: z
    .enum(['cloud-config', 'ignition'])
    .optional()
    .describe('capi: what the image reads. By default, cloud-config.'),
})
export type FormatOptions = z.infer<typeof FormatOptions>

export const TAKEN_BY: Record<keyof FormatOptions, string[]> = {
  with: ['mime', 'maas', 'hetzner-autoscaler', 'secret'],
  imageTrustsCa: ['include', 'nocloud'],
  machine: ['nocloud'],
  network: ['lima'],
  secretName: ['capi', 'secret'],
  secretNamespace: ['capi', 'secret'],
  capiCluster: ['capi'],
  bootstrapFormat: ['capi'],
}

/** Ignoring an option could lose the user's own cloud-config without a word. */
export function refuseStrayOptions(format: string, options: FormatOptions): void {
  for (const [option, formats] of Object.entries(TAKEN_BY)) {
    if (options[option as keyof FormatOptions] === undefined || formats.includes(format)) continue
    const flag = `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`
    throw new Problem(
      'invalid_request',
      `The ${format} format does not take ${flag}. Use --format ${formats.join(' or ')}.`,
    )
  }
}
