import * as z from 'zod'
import { Revocation } from '../../containment/report.ts'
import { freeze, thaw } from '../../incidents/freeze.ts'
import { Inspection, inspect } from '../../incidents/inspect.ts'
import { KeyRotation, rotateKeys } from '../../incidents/rotate-keys.ts'
import { MOST_SECRETS } from '../../incidents/secrets-in-text.ts'
import { Act } from '../../lib/fields.ts'
import { UnrecordedTokens } from '../../tokens/unrecorded.ts'
import { REVOCATION_EXAMPLE } from '../examples.ts'
import { LARGE_BODY_LIMIT } from '../input.ts'
import { adminRoute } from '../route.ts'
import { Action, Reason } from '../schemas.ts'

const post = { method: 'post', tag: 'Operations' } as const
const ACT_EXAMPLE = { at: '2030-01-01T09:05:00Z', by: 'kubernetes-admin', reason: 'looking into a leak' }

const Freeze = Revocation.extend({
  frozen: Act.describe('Who froze joins first.'),
  notStopped: UnrecordedTokens.describe("Other tools' tokens, which still work."),
}).meta({ id: 'Freeze' })
const Thaw = z
  .object({ wasFrozen: Act.optional().describe('The freeze that ended, if there was one.') })
  .meta({ id: 'Thaw' })

export const incidentRoutes = [
  adminRoute(
    {
      ...post,
      id: 'inspect',
      path: '/inspect',
      summary: 'Find out what leaked user-data is worth',
      description: 'It spends nothing, and its answer holds no secret.',
      access: { verb: 'create', resource: 'joingrants/inspect' },
      body: {
        schema: z.strictObject({
          content: z.string().describe('The leaked text, in any wrapping of base64 and gzip. Send binary as base64.'),
          destinations: z
            .array(z.strictObject({ pass: z.string(), url: z.string().max(512), ca: z.string().optional() }))
            .max(MOST_SECRETS)
            .optional()
            .describe(
              'For a client that sends only the passes: the address and the CA, in PEM, that were beside each.',
            ),
        }),
        example: { content: '#cloud-config ...' },
        limit: LARGE_BODY_LIMIT,
      },
      answers: {
        200: {
          description: 'The passes and tokens that were found.',
          schema: Inspection,
          example: { passes: [], unreadable: 0, tokens: [{ id: 'abcdef', standing: 'live' }] },
        },
      },
    },
    (ctx, { body }) => inspect(ctx, body.content, body.destinations),
  ),

  adminRoute(
    {
      ...post,
      id: 'freeze',
      path: '/freeze',
      summary: 'Stop all joins',
      description:
        'Deletes every token that kubejoin made, classic ones too. Nothing is minted or approved until a thaw.',
      access: { verb: 'create', resource: 'clusters/freeze' },
      body: { schema: Action, example: { reason: ACT_EXAMPLE.reason } },
      answers: {
        200: {
          description: 'What was done. Check `complete`.',
          schema: Freeze,
          example: {
            ...REVOCATION_EXAMPLE,
            frozen: ACT_EXAMPLE,
            notStopped: { items: [], complete: true, warnings: [] },
          },
        },
      },
    },
    (ctx, { body }) => freeze(ctx, body),
  ),

  adminRoute(
    {
      ...post,
      id: 'thaw',
      path: '/thaw',
      summary: 'Resume joins',
      access: { verb: 'create', resource: 'clusters/thaw' },
      body: { schema: Reason, example: { reason: 'leak dealt with' } },
      answers: { 200: { description: 'Joins are allowed.', schema: Thaw, example: { wasFrozen: ACT_EXAMPLE } } },
    },
    (ctx, { body }) => thaw(ctx, body.reason),
  ),

  adminRoute(
    {
      ...post,
      id: 'rotateKeys',
      path: '/keys/rotate',
      summary: 'Make a new signing key',
      description: 'User-data goes on working, unless `retireNow` is set. Earlier keys that no pass needs are dropped.',
      access: { verb: 'create', resource: 'keys/rotate' },
      body: {
        schema: Action.extend({
          retireNow: z.boolean().default(false).describe('End every earlier key, with its passes and their tokens.'),
        }),
        example: { reason: 'yearly rotation' },
      },
      answers: {
        200: {
          description: 'The keys, and the grants that they affect.',
          schema: KeyRotation,
          example: {
            keyId: '6be0a4d1c97f2358',
            kept: ['27d0b6e1f49a53c8'],
            retired: [],
            onOldKeys: ['workers'],
            renderAgain: [],
          },
        },
      },
    },
    (ctx, { body }) => rotateKeys(ctx, body.retireNow, body.reason, body.dryRun),
  ),
]
