import * as z from 'zod'
import { findGrant, validGrant } from '../../auth/grants.ts'
import type { Context } from '../../cluster/context.ts'
import { readServiceAddress } from '../../cluster/settings.ts'
import { Revocation } from '../../containment/report.ts'
import { readTarget } from '../../distributions/target.ts'
import { pauseGrant, resumeGrant } from '../../grants/pause.ts'
import { checkReadiness, refreshSome, refreshStatus } from '../../grants/readiness.ts'
import { deleteGrant, revokeGrant } from '../../grants/revoke.ts'
import { changeGrant, createGrant, type Saved } from '../../grants/save.ts'
import { Act, nameField, textField } from '../../lib/fields.ts'
import { mergePatch } from '../../lib/merge-patch.ts'
import { isWithin } from '../../model/grant.ts'
import { withExpiry } from '../../model/lifetime.ts'
import { egressOf } from '../../userdata/egress.ts'
import { GRANT_EXAMPLE, REVOCATION_EXAMPLE, SPEC_EXAMPLE } from '../examples.ts'
import { LARGE_BODY_LIMIT as limit } from '../input.ts'
import { adminRoute } from '../route.ts'
import { Action, Deletion, Named, Paging, Reason } from '../schemas.ts'
import { GrantView, grantView, pageOf, Spec, SpecDraft } from '../views.ts'

const tag = 'Grants'
const resource = 'joingrants'
const one = { tag, path: '/grants/{name}', params: Named }
const grantAnswer = { description: 'The grant. It never holds a pass.', schema: GrantView, example: GRANT_EXAMPLE }
const revocationAnswer = {
  description: 'What was done. Check `complete`.',
  schema: Revocation,
  example: REVOCATION_EXAMPLE,
}
const resourceVersion = z.string().max(64).optional().describe('Refuse if the grant has changed since this version.')
const dryRun = z.boolean().optional().describe('Make every check, and store nothing.')

const source = textField(256)
  .optional()
  .describe('The file or tool that the spec comes from. A check may be loosened by the user and source that added it.')
const force = z.boolean().optional().describe('Also remove or loosen checks that someone else added.')
const named = z
  .array(z.string().max(64))
  .max(128)
  .optional()
  .describe('For an edit: the fields that it means to change. It may loosen those.')

const readiness = z.enum(['true', 'false']).optional().describe('Also check whether a machine could join now.')

const PAUSE_EXAMPLE = { at: '2030-01-01T09:05:00Z', by: 'kubernetes-admin', reason: 'bad image' }

const savedView = (ctx: Context, { grant, ...told }: Saved) => ({ ...grantView(grant, ctx.now()), ...told })

export const grantRoutes = [
  adminRoute(
    {
      id: 'createGrant',
      method: 'post',
      path: '/grants',
      tag,
      summary: 'Create a grant',
      access: { verb: 'create', resource },
      body: {
        schema: z.strictObject({ name: nameField, spec: SpecDraft, source, dryRun }),
        example: { name: 'workers', spec: SPEC_EXAMPLE },
        limit,
      },
      answers: { 201: grantAnswer },
      problems: ['already_exists'],
    },
    async (ctx, { body }) => {
      ctx.note({ grant: body.name })
      return savedView(ctx, await createGrant(ctx, body.name, Spec.parse(withExpiry(body.spec, ctx.now())), body))
    },
  ),

  adminRoute(
    {
      id: 'listGrants',
      method: 'get',
      path: '/grants',
      tag,
      summary: 'List grants',
      access: { verb: 'list', resource, perGrant: { verb: 'get', resource } },
      query: Paging.extend({ readiness }),
      answers: {
        200: { description: 'A page of grants.', schema: pageOf(GrantView), example: { items: [GRANT_EXAMPLE] } },
      },
    },
    async (ctx, { query: { readiness, ...paging }, within }) => {
      const { items, next } = await ctx.cluster.grants.page(paging)
      const visible = items.filter(({ metadata }) => isWithin(within, metadata.name))
      const grants = await refreshSome(ctx, visible)
      const checked = readiness === 'true' ? await checkReadiness(ctx, grants) : []
      return {
        items: grants.map((grant, index) => ({ ...grantView(grant, ctx.now()), readiness: checked[index] })),
        next,
      }
    },
  ),

  adminRoute(
    {
      ...one,
      id: 'getGrant',
      method: 'get',
      summary: 'Read a grant',
      query: z.object({ readiness }),
      access: { verb: 'get', resource },
      answers: { 200: grantAnswer },
    },
    async (ctx, { params, query }) => {
      const grant = await refreshStatus(ctx, await findGrant(ctx.cluster, params.name))
      const [readiness] = query.readiness === 'true' ? await checkReadiness(ctx, [grant]) : []
      return { ...grantView(grant, ctx.now()), readiness }
    },
  ),

  adminRoute(
    {
      ...one,
      id: 'replaceGrant',
      method: 'put',
      summary: "Replace a grant's spec",
      description:
        'Its passes stay as they are, and a revoked grant stays revoked. It is refused if it would remove or loosen a check that someone else added.',
      access: { verb: 'update', resource },
      body: {
        schema: z.strictObject({ spec: SpecDraft, resourceVersion, source, named, force, dryRun }),
        example: { spec: SPEC_EXAMPLE },
        limit,
      },
      answers: { 200: grantAnswer },
      problems: ['conflict', 'check_loosened'],
    },
    async (ctx, { params, body }) =>
      savedView(ctx, await changeGrant(ctx, params.name, (stored) => withExpiry(body.spec, ctx.now(), stored), body)),
  ),

  adminRoute(
    {
      ...one,
      id: 'patchGrant',
      method: 'patch',
      summary: "Change part of a grant's spec",
      description:
        '`spec` is a JSON merge patch: objects merge, `null` removes a field, and anything else replaces it. It may loosen the checks that it names.',
      access: { verb: 'patch', resource },
      body: {
        schema: z.strictObject({ spec: z.record(z.string(), z.unknown()), resourceVersion, dryRun }),
        example: { spec: { expiresAt: '2030-06-30T00:00:00Z', maxNodes: null } },
        limit,
      },
      answers: { 200: grantAnswer },
      problems: ['conflict'],
    },
    async (ctx, { params, body }) => {
      const options = { ...body, named: Object.keys(body.spec) }
      return savedView(ctx, await changeGrant(ctx, params.name, (spec) => mergePatch(spec, body.spec), options))
    },
  ),

  adminRoute(
    {
      ...one,
      id: 'deleteGrant',
      method: 'delete',
      summary: 'Revoke a grant and delete it',
      description: 'It is deleted only when the revocation is complete. Its joins stay as history.',
      access: { verb: 'delete', resource },
      query: Deletion,
      answers: { 200: revocationAnswer },
    },
    (ctx, { params, query }) => deleteGrant(ctx, params.name, query),
  ),

  adminRoute(
    {
      ...one,
      id: 'revokeGrant',
      method: 'post',
      path: '/grants/{name}/revoke',
      summary: 'Revoke a grant for good',
      description:
        'No token is minted and no certificate approved after this returns. Machines that have a certificate keep it.',
      access: { verb: 'create', resource: 'joingrants/revoke' },
      body: { schema: Action, example: { reason: 'user-data was posted in a ticket' } },
      answers: { 200: revocationAnswer },
    },
    (ctx, { params, body }) => revokeGrant(ctx, params.name, body),
  ),

  adminRoute(
    {
      ...one,
      id: 'pauseGrant',
      method: 'post',
      path: '/grants/{name}/pause',
      summary: "Stop a grant's joins for now",
      description:
        'It deletes their tokens. Machines wait, and join once the grant is resumed. Nodes are not affected.',
      access: { verb: 'create', resource: 'joingrants/pause' },
      body: { schema: Action, example: { reason: PAUSE_EXAMPLE.reason } },
      answers: {
        200: {
          ...revocationAnswer,
          schema: Revocation.extend({ paused: Act.describe('Who paused it first.') }).meta({ id: 'Pause' }),
          example: { ...REVOCATION_EXAMPLE, paused: PAUSE_EXAMPLE },
        },
      },
      problems: ['grant_revoked'],
    },
    (ctx, { params, body }) => pauseGrant(ctx, params.name, body),
  ),

  adminRoute(
    {
      ...one,
      id: 'resumeGrant',
      method: 'post',
      path: '/grants/{name}/resume',
      summary: 'End a pause',
      access: { verb: 'create', resource: 'joingrants/resume' },
      body: { schema: Reason, example: { reason: 'the image is mended' } },
      answers: {
        200: {
          description: 'Machines can join again.',
          schema: z
            .object({ wasPaused: Act.optional().describe('The pause that ended, if there was one.') })
            .meta({ id: 'Resumption' }),
          example: { wasPaused: PAUSE_EXAMPLE },
        },
      },
      problems: ['grant_revoked'],
    },
    (ctx, { params, body }) => resumeGrant(ctx, params.name, body.reason),
  ),

  adminRoute(
    {
      ...one,
      id: 'getGrantEgress',
      method: 'get',
      path: '/grants/{name}/egress',
      summary: "List the hosts that a grant's machines contact",
      access: { verb: 'get', resource },
      answers: {
        200: {
          description: "Hosts, with the port where it is not the scheme's own.",
          schema: z.object({ hosts: z.array(z.string()) }).meta({ id: 'Egress' }),
          example: { hosts: ['join.example.com', '192.0.2.10:6443'] },
        },
      },
      problems: ['grant_invalid'],
    },
    async ({ cluster }, { params }) => {
      const { spec } = validGrant(await findGrant(cluster, params.name))
      return { hosts: egressOf(await readServiceAddress(cluster), spec, await readTarget(cluster, spec.nodeSoftware)) }
    },
  ),
]
