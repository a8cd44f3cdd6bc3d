import * as z from 'zod'
import { stateOf } from '../auth/grants.ts'
import { importPublicKey, type Pass, peekPass, verifyPass } from '../auth/passes.ts'
import { judgePass } from '../auth/working-pass.ts'
import { reviewToken } from '../cluster/access.ts'
import { findToken } from '../cluster/bootstrap-tokens.ts'
import type { Context } from '../cluster/context.ts'
import { readState, type State } from '../cluster/state.ts'
import { GrantSpec } from '../distributions/grant-spec.ts'
import { startedAt } from '../joins/record.ts'
import { expiryField, timeField } from '../lib/fields.ts'
import { ignoreProblem, isProblem } from '../lib/problems.ts'
import { hasPassed, parseExpiry } from '../lib/time.ts'
import { grantIdOf, isRotatedOut, type StoredGrant } from '../model/grant.ts'
import { originalOf } from '../model/grant-copy.ts'
import { hasUsedPass, isTrusted, type Join, JoinState } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { InspectedDestination, inspectDestination, isStranded } from './destinations.ts'
import { exposureOf, limitsOf } from './exposure.ts'
import { type Destination, findSecrets, idOfToken } from './secrets-in-text.ts'

const STANDINGS = {
  works: 'It joins machines now.',
  stranded:
    'The pass is accepted, but the address or the CA beside it does not lead to the service. Whoever finds the service can still join with it.',
  frozen: 'Joins are frozen. It still fetches the script, and joins machines again after a thaw.',
  paused: 'Its grant is paused. It still fetches the script, and joins machines again once the grant is resumed.',
  spent: 'Its one machine has joined. It still fetches the script.',
  expired: 'Its grant has expired. It works again if the grant is extended.',
  invalid: 'Its grant is not valid. It works again once the grant is corrected.',
  copied: 'Its grant was made again from a saved object. It may work again after kubejoin restore.',
  revoked: 'Its grant was revoked or deleted.',
  rotated: 'A rotation has ended it.',
  retired: 'Its key was retired, so its signature could not be checked.',
  damaged: 'This copy is cut short or altered and joins nothing, but a whole one may have leaked too.',
  foreign: 'It is for another cluster, or for an earlier install. Try your other contexts.',
}
type Standing = keyof typeof STANDINGS

const InspectedPass = z.object({
  passId: z.string(),
  grant: z.string(),
  standing: z.enum(Object.keys(STANDINGS) as Standing[]),
  detail: z.string(),
  dangerous: z.boolean().describe('It works, or may work, until the grant is revoked or rotated.'),
  worksUntil: expiryField.optional(),
  destinations: z.array(InspectedDestination).describe('The addresses and CAs that were beside it.'),
  limits: z.array(z.string()).describe('What else a machine needs in order to join with it.'),
  exposed: z.array(z.string()).describe('What its holder could read, going by the grant as it is now.'),
  joins: z
    .array(
      z.object({
        id: z.string(),
        grant: z.string(),
        nodeName: z.string(),
        state: JoinState,
        trusted: z.boolean(),
        source: z.string().optional(),
        secrets: z.array(z.string()).optional().describe('The Secret values that it was given, as SECRET/KEY.'),
        createdAt: timeField,
      }),
    )
    .describe('The joins made with it that are still on record.'),
})
export type InspectedPass = z.infer<typeof InspectedPass>

export const Inspection = z
  .object({
    passes: z.array(InspectedPass),
    unreadable: z.int().describe('How many texts start like a pass, but are too damaged to name their grant.'),
    tokens: z
      .array(
        z.object({
          id: z.string(),
          standing: z
            .enum(['live', 'ended', 'unknown'])
            .describe('kubejoin has no record of an `unknown` one, and the cluster does not accept it.'),
          foreign: z.boolean().optional().describe('The cluster has a token with this id that kubejoin did not make.'),
        }),
      )
      .describe('What looks like a bootstrap token.'),
  })
  .meta({ id: 'Inspection' })
export type Inspection = z.infer<typeof Inspection>

const BY_CODE: Record<string, Standing> = {
  grant_revoked: 'revoked',
  grant_expired: 'expired',
  grant_invalid: 'invalid',
}

/** What the service would make of a true pass with these claims. */
function standingOf(pass: Pass, grant: StoredGrant | undefined, state: State, now: number): Standing {
  if (pass.clusterId !== state.clusterId) return 'foreign'
  if (!state.keys.some(({ kid }) => kid === pass.keyId)) return 'retired'
  if (grant && stateOf(grant, now).state === 'copied') return 'copied'
  try {
    judgePass(pass, grant, state, now)
  } catch (error) {
    if (!isProblem(error)) throw error
    const standing = BY_CODE[error.code] ?? 'rotated'
    return standing === 'revoked' || recordOf(pass, grant, now) ? standing : 'rotated'
  }
  if (grant?.status?.spent) return 'spent'
  return state.frozen ? 'frozen' : grant?.status?.paused ? 'paused' : 'works'
}

const recordOf = (pass: Pass, grant: StoredGrant | undefined, now: number) =>
  grant?.status?.passes?.find((record) => record.id === pass.id && !isRotatedOut(record, now))

async function isAltered(text: string, pass: Pass, { keys, clusterId }: State): Promise<boolean> {
  const key = clusterId === pass.clusterId && keys.find(({ kid }) => kid === pass.keyId)
  return key ? !(await verifyPass(text, await importPublicKey(key), clusterId).catch(ignoreProblem)) : false
}

const summaryOf = (join: Join) => ({
  id: join.metadata.name,
  grant: join.spec.grant,
  nodeName: join.spec.nodeName,
  state: join.status.state,
  trusted: isTrusted(join),
  secrets: join.status.secrets,
  source: join.spec.source,
  createdAt: startedAt(join),
})

async function inspectPass(
  ctx: Context,
  text: string,
  pass: Pass,
  state: State,
  beside: Destination[],
): Promise<InspectedPass> {
  const { cluster } = ctx
  const ours = pass.clusterId === state.clusterId
  const [found, joins = [], moved = []] = ours
    ? await Promise.all([
        cluster.grants.get(pass.grant),
        cluster.joins.list({ labels: `${LABEL.grant}=${pass.grant}` }),
        cluster.joins.list({ labels: `${LABEL.grant}!=${pass.grant},${LABEL.adopted}` }),
      ])
    : []
  const grant = found && (grantIdOf(found) === pass.grantUid || originalOf(found)) ? found : undefined
  const spec = GrantSpec.safeParse(grant?.spec).data
  const claimed = standingOf(pass, grant, state, ctx.now())
  const dangerous = !['revoked', 'rotated', 'retired', 'foreign'].includes(claimed)
  const ofPass = dangerous && (await isAltered(text, pass, state)) ? 'damaged' : claimed
  const destinations = ours ? await Promise.all(beside.map((one) => inspectDestination(ctx, one))) : []
  const standing = ofPass === 'works' && destinations.length > 0 && destinations.every(isStranded) ? 'stranded' : ofPass
  const isUnsure = standing === 'works' && destinations.some((one) => isStranded(one) || one.standing === 'unchecked')
  const ends = [spec?.expiresAt, recordOf(pass, grant, ctx.now())?.notAfter].filter((time) => time !== undefined)
  ctx.audit('pass.inspect', 'allowed', { grant: pass.grant, passId: pass.id.slice(0, 16), state: standing })
  return {
    passId: pass.id,
    grant: pass.grant,
    standing,
    detail: isUnsure ? 'The pass is accepted now.' : STANDINGS[standing],
    destinations,
    dangerous,
    worksUntil: dangerous ? ends.sort((a, b) => parseExpiry(a) - parseExpiry(b))[0] : undefined,
    limits: spec ? limitsOf(spec, pass) : [],
    exposed: spec ? exposureOf(spec, grant?.status) : [],
    joins: [...joins, ...moved]
      .filter((join) => hasUsedPass(join, pass.id))
      .map(summaryOf)
      .sort((a, b) => a.createdAt.localeCompare(b.createdAt)),
  }
}

/** `copies` are the texts that were found with this id. The cluster is asked about a token that no record vouches for. */
async function inspectToken(ctx: Context, id: string, copies: string[]): Promise<Inspection['tokens'][number]> {
  const { cluster } = ctx
  const record = (await cluster.tokens.get(id)) ?? (await cluster.joins.list({ labels: `${LABEL.token}=${id}` }))[0]
  const token = record?.status.token
  if (token && !token.deletedAt) return { id, standing: hasPassed(token.expiresAt, ctx.now()) ? 'ended' : 'live' }
  const found = await findToken(cluster, id)
  if (!found) return { id, standing: token ? 'ended' : 'unknown' }
  if (found.isOurs) return { id, standing: found.expiresAt && hasPassed(found.expiresAt, ctx.now()) ? 'ended' : 'live' }
  const users = await Promise.all(copies.map((copy) => reviewToken(cluster, copy)))
  return { id, standing: users.some(Boolean) ? 'live' : 'unknown', foreign: true }
}

function claimsOf(text: string): Pass | undefined {
  try {
    return peekPass(text.split('.').length < 3 ? `${text}.` : text)
  } catch {
    return undefined
  }
}

/** Says what the passes and tokens in leaked text are worth. It changes nothing, and its answer holds no secret. */
export async function inspect(ctx: Context, content: string, given: Destination[] = []): Promise<Inspection> {
  const found = findSecrets(Buffer.from(content))
  const state = await readState(ctx.cluster)
  const inspection: Inspection = { passes: [], unreadable: 0, tokens: [] }
  for (const text of found.passes) {
    const pass = claimsOf(text)
    const beside = [...found.destinations, ...given].filter((destination) => destination.pass === text)
    if (pass) inspection.passes.push(await inspectPass(ctx, text, pass, state, beside))
    else inspection.unreadable++
  }
  for (const id of new Set(found.tokens.map(idOfToken))) {
    const copies = found.tokens.filter((token) => idOfToken(token) === id)
    inspection.tokens.push(await inspectToken(ctx, id, copies))
  }
  return inspection
}
