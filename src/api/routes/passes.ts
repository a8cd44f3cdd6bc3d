import * as z from 'zod'
import type { Context } from '../../cluster/context.ts'
import { Revocation } from '../../containment/report.ts'
import { rotateGrant } from '../../grants/rotate.ts'
import { userDataOfGrant } from '../../grants/user-data.ts'
import { durationField, expiryField } from '../../lib/fields.ts'
import type { ProblemCode } from '../../lib/problems.ts'
import { parseDuration } from '../../lib/time.ts'
import { FormatOptions } from '../../userdata/formats/options.ts'
import { DEFAULT_FORMAT, FORMAT_NAMES } from '../../userdata/formats/table.ts'
import { text, wantsText } from '../answers.ts'
import { GRANT_EXAMPLE } from '../examples.ts'
import { LARGE_BODY_LIMIT } from '../input.ts'
import { adminRoute } from '../route.ts'
import { Action, Named } from '../schemas.ts'
import { GrantView, grantView, warningsField } from '../views.ts'

const tag = 'Grants'
const format = z.enum(FORMAT_NAMES).default(DEFAULT_FORMAT)

export const UserDataView = z
  .object({
    format: z.string(),
    userData: z.string().describe('It holds the pass, which is a secret.'),
    contentType: z.string(),
    passId: z.string(),
    expiresAt: expiryField.describe("The grant's expiry."),
    warnings: warningsField,
  })
  .meta({ id: 'UserData' })
export type UserDataView = z.infer<typeof UserDataView>

export const RotationView = z
  .object({
    dryRun: z.boolean().optional(),
    grant: GrantView,
    revocation: Revocation.optional(),
    warnings: warningsField,
  })
  .meta({ id: 'GrantRotation', description: 'It has a `revocation` only with no overlap.' })
export type RotationView = z.input<typeof RotationView>

const userData = {
  path: '/grants/{name}/user-data',
  tag,
  description:
    'It mints nothing, and is the same bytes each time. With `Accept: text/plain` the answer is the user-data alone.',
  access: { verb: 'create', resource: 'joingrants/pass' },
  params: Named,
  answers: {
    200: {
      description: 'The user-data.',
      schema: UserDataView,
      example: {
        format: 'pass',
        userData: 'eyJ...\n',
        contentType: 'text/plain',
        passId: '9c41f2a07be3d865',
        expiresAt: '2030-01-31T00:00:00Z',
        warnings: [],
      },
      text: ['text/plain'],
    },
  },
  problems: ['grant_revoked', 'grant_expired', 'grant_invalid'] as ProblemCode[],
}

async function render(ctx: Context, request: Request, name: string, formatName: string, options: FormatOptions) {
  const rendered = await userDataOfGrant(ctx, name, formatName, options)
  return wantsText(request) ? text(rendered.userData) : rendered
}

export const passRoutes = [
  adminRoute(
    {
      ...userData,
      id: 'getUserData',
      method: 'get',
      summary: "Render a grant's user-data",
      query: z.strictObject({ format }),
    },
    (ctx, { request, params, query }) => render(ctx, request, params.name, query.format, {}),
  ),

  adminRoute(
    {
      ...userData,
      id: 'renderUserData',
      method: 'post',
      summary: "Render a grant's user-data, with a format's options",
      body: {
        schema: z.strictObject({ format, ...FormatOptions.shape }),
        example: { format: 'sh' },
        limit: LARGE_BODY_LIMIT,
      },
    },
    (ctx, { request, params, body: { format, ...options } }) => render(ctx, request, params.name, format, options),
  ),

  adminRoute(
    {
      id: 'rotateGrant',
      method: 'post',
      path: '/grants/{name}/rotate',
      tag,
      summary: 'Give a grant a new pass',
      access: { verb: 'create', resource: 'joingrants/rotate' },
      params: Named,
      body: {
        schema: Action.extend({
          overlap: durationField('0', '365d')
            .default('0')
            .describe('How long earlier passes keep working. 0 ends them and their tokens now.'),
        }),
        example: { overlap: '7d' },
      },
      answers: {
        200: {
          description: 'The grant, and what was revoked.',
          schema: RotationView,
          example: { grant: GRANT_EXAMPLE, warnings: [] },
        },
      },
      problems: ['grant_revoked', 'conflict'],
    },
    async (ctx, { params: { name }, body }) => {
      const { grant, revocation } = await rotateGrant(ctx, name, parseDuration(body.overlap), body.reason, body.dryRun)
      const warnings = [`This changes the grant's user-data. Render it again with: kubejoin user-data ${name}`]
      return { dryRun: body.dryRun, grant: grantView(grant, ctx.now()), revocation, warnings }
    },
  ),
]
