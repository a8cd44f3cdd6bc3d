import * as z from 'zod'
import { fileFields } from '../../distributions/node-files.ts'
import type { ProblemCode } from '../../lib/problems.ts'
import { NodeFacts } from '../../model/node-facts.ts'
import { ScriptSetup } from '../../model/setup-record.ts'
import { beginUpdate, continueUpdate } from '../../updates/exchange.ts'
import { json, keyValues, text, wantsText } from '../answers.ts'
import { passRoute } from '../route.ts'
import { KEY_EXAMPLE } from './machines.ts'

const key = z.string().regex(/^[0-9a-fA-F]{64}$/, 'must be 64 hex digits')
const caller = {
  machineKey: key.describe('Random for each update. The node has filed a CSR that is named after its hash.'),
  updateKey: key.describe('What the machine has kept since its join, or its first update.'),
}
const example = { machineKey: KEY_EXAMPLE, updateKey: KEY_EXAMPLE }
const problems: ProblemCode[] = [
  'grant_revoked',
  'grant_invalid',
  'grant_paused',
  'source_not_allowed',
  'cluster_frozen',
  'node_evicted',
  'invalid_proof',
  'unsupported_cluster',
  'conflict',
]

const UpdateAnswer = z
  .object({
    state: z.enum(['current', 'unconfirmed', 'updating']),
    nodeName: z.string(),
    changes: z.array(z.string()).describe('For people.'),
    fields: z.array(z.string()).describe('The fields whose steps the machine runs again.'),
    rejoin: z.array(z.string()).describe('Changed fields that only a new join applies.'),
    version: z.string().optional().describe('The version to upgrade to.'),
    apiServers: z.array(z.string()).optional().describe('With `version`: each must report at least that version.'),
    secrets: z.record(z.string(), z.string()).optional().describe('In base64, by field.'),
  })
  .meta({ id: 'Update' })

export const updateRoutes = [
  passRoute(
    {
      id: 'beginUpdate',
      method: 'post',
      path: '/v1/updates',
      tag: 'Machines',
      summary: 'Ask what a joined node must change',
      description:
        'For the script. The node first files CSR `kubejoin-update-HASH` for the signer `kubejoin.internal/update` with its own certificate. HASH is the first 32 hex digits of the SHA-256 of `machineKey`.',
      body: {
        schema: z.strictObject({
          ...caller,
          fields: ScriptSetup.shape.fields,
          upgrade: z.boolean().optional(),
          confirmed: z.boolean().optional().describe("A person has seen an adopted node's first changes."),
          registered: z
            .array(z.string().max(400))
            .max(128)
            .optional()
            .describe('Labels and taints in its own settings.'),
        }),
        example: { ...example, fields: {} },
      },
      answers: {
        200: {
          description: 'The plan.',
          schema: UpdateAnswer,
          example: { state: 'current', nodeName: 'w1', changes: [], fields: [], rejoin: [] },
          text: ['text/plain'],
        },
      },
      problems,
    },
    async (ctx, { pass, body, request }) => {
      const { values, ...update } = await beginUpdate(ctx, pass, body)
      const secrets = [...values].map(([field, value]) => [field, value.toString('base64')])
      if (!wantsText(request)) return json({ ...update, secrets: Object.fromEntries(secrets) })
      const lines = [
        ...secrets.map(([field, value]) => [`secret.${field}`, value]),
        ['changes', update.changes.join('; ')],
      ]
      return text(keyValues({ ...update, ...Object.fromEntries(lines) }))
    },
  ),

  passRoute(
    {
      id: 'reportUpdate',
      method: 'post',
      path: '/v1/updates/progress',
      tag: 'Machines',
      summary: "Get an update's settings or serving certificate, or report its end",
      body: {
        schema: z.strictObject({
          ...caller,
          step: z.enum(['settings', 'serving-certificate', 'done']),
          addresses: NodeFacts.shape.externalAddresses.describe("The node's own."),
          facts: NodeFacts.optional(),
          failure: z.string().max(8192).optional(),
          warnings: z.array(z.string().max(1000)).max(80).optional(),
        }),
        example: { ...example, step: 'done' },
      },
      answers: {
        200: {
          description: 'It is recorded.',
          schema: z
            .object({
              state: z.literal('joined'),
              detail: z.string().optional(),
              files: z.record(z.string(), z.string()).optional().describe('For the step `settings`.'),
              servingCertificate: z.enum(['pending', 'issued']).optional(),
            })
            .meta({ id: 'UpdateProgress' }),
          example: { state: 'joined' },
          text: ['text/plain'],
        },
      },
      problems,
    },
    async (ctx, { pass, body, request }) => {
      const { files, ...fields } = { state: 'joined', ...(await continueUpdate(ctx, pass, body)) }
      return wantsText(request) ? text(keyValues({ ...fields, ...fileFields(files) })) : json({ ...fields, files })
    },
  ),
]
