// What the caller of a request may do. The cluster decides, and is asked each question once.
import pLimit from 'p-limit'
import { connectionMay, isAllowed } from '../cluster/access.ts'
import type { Context } from '../cluster/context.ts'
import { nameField } from '../lib/fields.ts'
import { Problem } from '../lib/problems.ts'
import type { Within } from '../model/grant.ts'
import { NAMESPACE } from '../model/names.ts'
import { attributesOf, describeRight, placeOf, type Right } from '../model/rights.ts'
import { namesIn, readRules } from './roles.ts'

/** A right. `perGrant` does in its place, for the grants on whose names the caller has that. */
export interface Access extends Right {
  perGrant?: Right
}

/** How many names are worth a review each. */
const FEW = 8

const answers = new WeakMap<Context, Map<string, Promise<unknown>>>()

function once<T>(ctx: Context, question: unknown, ask: () => Promise<T>): Promise<T> {
  const known = answers.get(ctx) ?? new Map()
  const key = JSON.stringify(question)
  if (!known.has(key)) answers.set(ctx, known.set(key, ask()))
  return known.get(key)
}

/** With no name, whether the caller has the right on every name. */
export function may(ctx: Context, right: Right, name?: string): Promise<boolean> {
  const { cluster, user } = ctx
  const attributes = attributesOf(right, name)
  return once(ctx, attributes, () => (user ? isAllowed(cluster, user, attributes) : connectionMay(cluster, attributes)))
}

const rulesIn = (ctx: Context, namespace = NAMESPACE) =>
  once(ctx, ['rules', namespace], async () => (ctx.user ? readRules(ctx.cluster, ctx.user, namespace) : []))

/** The names on which the caller's Roles give a right. One review shows that the cluster goes by those Roles. */
async function namesWith(ctx: Context, right: Right): Promise<string[]> {
  const names = namesIn(await rulesIn(ctx, right.namespace), right).filter(Boolean)
  const isHonoured = () => once(ctx, ['honoured', right.namespace], () => may(ctx, right, names[0]))
  return names.length > 0 && (await isHonoured()) ? names : []
}

/** A Role may list any text, and these go into label selectors. */
export const grantsWith = async (ctx: Context, right: Right) =>
  (await namesWith(ctx, right)).filter((name) => nameField.safeParse(name).success)

async function allowedAmong(ctx: Context, right: Right, names: string[]): Promise<string[]> {
  const allowed = await pLimit(FEW).map(names, (name) => may(ctx, right, name))
  return names.filter((_, index) => allowed[index])
}

/** Those of `names` on which the caller lacks a right. Beyond a few, the caller's RoleBindings must list them. */
export async function lackingAmong(ctx: Context, right: Right, names: string[]): Promise<string[]> {
  if (names.length === 0 || (await may(ctx, right))) return []
  const given = names.length > FEW ? await namesWith(ctx, right) : []
  const rest = names.filter((name) => !given.includes(name))
  const allowed = await allowedAmong(ctx, right, ctx.user ? rest.slice(0, FEW) : rest)
  return rest.filter((name) => !allowed.includes(name))
}

/** `needs` are the rights that would each do, the narrowest first. */
export const refusal = ({ actor, user }: Context, what: string, place: Right, ...needs: string[]) =>
  new Problem(
    'forbidden',
    `${actor} may not ${what}. Ask an admin for ${needs.join(', or for ')} ${placeOf(place)}.${user?.caveat ? ` ${user.caveat}` : ''}`,
  )

export interface Target {
  /** The name that the right itself is asked about. */
  name?: string
  /** The grants that the request may be about. None for what belongs to no grant, and undefined for a listing. */
  grants?(): Promise<string[] | undefined> | string[] | undefined
  /** The grants were looked up, and not given by the caller. */
  isLookedUp?: boolean
  /** What is refused, if the right does not say it. */
  what?: string
}

async function refuse(ctx: Context, access: Access, target: Target, grants?: string[]): Promise<never> {
  const { name, isLookedUp, what = `${access.verb} ${access.resource}` } = target
  const { perGrant } = access
  const own = describeRight(access, name ? [name] : [])
  if (!perGrant) throw refusal(ctx, what, access, own)
  // Any pod can get a token. Only someone who has a role here learns whether a name exists, and whose it is.
  const told = isLookedUp && (await rulesIn(ctx)).length === 0 ? undefined : grants
  if (told?.length === 0) throw refusal(ctx, `${what} for what belongs to no grant`, access, own)
  throw refusal(ctx, what, access, describeRight(perGrant, [told?.[0] ?? 'GRANT']), own)
}

/** Throws unless the caller has this access, and gives the grants that it is limited to. */
export async function requireAccess(ctx: Context, access: Access, target: Target): Promise<Within> {
  const { perGrant } = access
  if (await may(ctx, access, target.name)) return undefined
  if (!perGrant) return refuse(ctx, access, target)
  if (await may(ctx, perGrant)) return undefined
  const grants = await target.grants?.()
  const within = await (grants && grants.length <= FEW
    ? allowedAmong(ctx, perGrant, grants)
    : grantsWith(ctx, perGrant))
  return within.length > 0 ? within : refuse(ctx, access, target, grants)
}

/** The same for a caller with a token. With a kubeconfig, the cluster itself judges each call that the route makes. */
export const authorize = async (ctx: Context, access: Access, target: Target): Promise<Within> =>
  ctx.user && requireAccess(ctx, access, target)
