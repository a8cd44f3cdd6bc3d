import * as z from 'zod'
import { revokeToken, TokenRevocation } from '../../containment/token.ts'
import { readTarget } from '../../distributions/target.ts'
import { durationField, textField } from '../../lib/fields.ts'
import { parseDuration } from '../../lib/time.ts'
import { createClassicToken } from '../../tokens/create.ts'
import { listTokens } from '../../tokens/list.ts'
import { TokenSummary } from '../../tokens/summary.ts'
import { listUnrecordedTokens, UnrecordedTokens } from '../../tokens/unrecorded.ts'
import { limaCommand, refuseUnlessLimaFits } from '../../userdata/formats/lima.ts'
import { CREDENTIAL_EXAMPLE, REVOCATION_EXAMPLE } from '../examples.ts'
import { adminRoute } from '../route.ts'
import { Deletion, Paging } from '../schemas.ts'
import { CredentialFields, credentialFields, pageOf, warningsField } from '../views.ts'

const tag = 'Tokens'
const resource = 'jointokens'

export const ClassicTokenView = z
  .object({
    id: z.string(),
    ...CredentialFields.shape,
    command: z.string().describe('A line to paste on a machine.'),
    warnings: warningsField,
  })
  .meta({ id: 'ClassicToken' })
export type ClassicTokenView = z.infer<typeof ClassicTokenView>

const flagField = z.enum(['true', 'false']).optional()

const TokenPage = pageOf(TokenSummary)
  .extend(UnrecordedTokens.omit({ items: true }).partial().shape)
  .meta({ id: 'TokenList' })

const { token, caCertHashes, expiresAt } = CREDENTIAL_EXAMPLE

export const tokenRoutes = [
  adminRoute(
    {
      id: 'createToken',
      method: 'post',
      path: '/tokens',
      tag,
      summary: 'Mint a classic token',
      description:
        'For pasting by hand. It is shown once, and is not pinned: until it expires it joins any number of machines, under any name.',
      access: { verb: 'create', resource },
      body: {
        schema: z.strictObject({
          ttl: durationField('1m', '24h').default('15m'),
          description: textField(256).optional(),
          format: z
            .enum(['command', 'lima'])
            .optional()
            .describe("With lima, `command` starts a worker from Lima's own k8s or k3s template."),
        }),
        example: { ttl: '30m', description: 'rack 7' },
      },
      answers: {
        201: {
          description: 'The token.',
          schema: ClassicTokenView,
          example: {
            id: 'abcdef',
            ...CREDENTIAL_EXAMPLE,
            command: `kubeadm join 192.0.2.10:6443 --token ${token} --discovery-token-ca-cert-hash ${caCertHashes[0]}`,
            warnings: [],
          },
        },
      },
      problems: ['cluster_frozen', 'conflict'],
    },
    async (ctx, { body }): Promise<ClassicTokenView> => {
      if (body.format === 'lima') refuseUnlessLimaFits(await readTarget(ctx.cluster))
      const { id, credential, expiresAt, command, target } = await createClassicToken(
        ctx,
        parseDuration(body.ttl),
        body.description,
      )
      const { endpoint, advertisedEndpoint, warnings } = target.facts
      const diverted = target.distribution.classic.signing && advertisedEndpoint && advertisedEndpoint !== endpoint
      const diversion = `After discovery, kubeadm leaves ${endpoint} for ${advertisedEndpoint}, which cluster-info names. If machines cannot reach that, use a grant.`
      return {
        id,
        ...credentialFields(credential, expiresAt, target),
        command: body.format === 'lima' ? limaCommand(id, credential, target) : command,
        warnings: [...warnings, ...(diverted ? [diversion] : []), ...(target.distribution.warnings ?? [])],
      }
    },
  ),

  adminRoute(
    {
      id: 'listTokens',
      method: 'get',
      path: '/tokens',
      tag,
      summary: 'List tokens',
      description: 'Classic tokens, and then those that joins have now. No secret is listed.',
      access: { verb: 'list', resource },
      query: Paging.extend({
        all: flagField.describe('End the last page with the bootstrap tokens that kubejoin has no record of.'),
      }),
      answers: {
        200: {
          description: 'A page of tokens.',
          schema: TokenPage,
          example: { items: [{ id: 'abcdef', kind: 'classic', state: 'live', expiresAt }] },
        },
      },
    },
    async (ctx, { query }) => {
      const page = await listTokens(ctx, query)
      if (query.all !== 'true' || page.next) return page
      const others = await listUnrecordedTokens(ctx)
      return { ...others, items: [...page.items, ...others.items] }
    },
  ),

  adminRoute(
    {
      id: 'revokeToken',
      method: 'delete',
      path: '/tokens/{id}',
      tag,
      summary: 'Revoke a token',
      description: "If it is a join's, that join ends for good.",
      access: { verb: 'delete', resource },
      params: z.object({
        id: z.string().regex(/^[a-z0-9]{6}$/, "must be the token's id: the six characters before the dot"),
      }),
      query: Deletion.extend({
        any: flagField.describe('Even if kubejoin did not make it. That needs the capability `any-token-revocation`.'),
      }),
      answers: {
        200: { description: 'What was done. Check `complete`.', schema: TokenRevocation, example: REVOCATION_EXAMPLE },
      },
    },
    (ctx, { params, query }) => {
      ctx.note({ tokenId: params.id })
      return revokeToken(ctx, params.id, { ...query, any: query.any === 'true' })
    },
  ),
]
