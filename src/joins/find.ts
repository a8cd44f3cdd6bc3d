import type { Context } from '../cluster/context.ts'
import { ifAllowed } from '../kube/reads.ts'
import { inRanges } from '../lib/addresses.ts'
import { nameField } from '../lib/fields.ts'
import { Problem } from '../lib/problems.ts'
import { isWithin, type Within } from '../model/grant.ts'
import { hasToken, hasUsedPass, holdsClaims, type Join, type JoinState } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { isHeldBy, joinIdOf, nameClaim } from './claims/leases.ts'
import { lastActive } from './record.ts'

export interface JoinFilter {
  within?: Within
  grant?: string
  node?: string
  state?: JoinState
  /** Only those that failed, expired or are held up. */
  failed?: boolean
  /** Only those whose machine warned of something. */
  warned?: boolean
  /** Only those that `countedAs` gives this outcome. `since` then goes by the time of the outcome. */
  outcome?: Counted['outcome']
  /** Only those that were active at or after this time, in milliseconds since the epoch. */
  since?: number
  pass?: string
  /** An address or a CIDR range. */
  source?: string
}

export interface Counted {
  outcome: 'joined' | 'failed'
  at: number
}

/** How a join has turned out, and when. One whose machine failed after its Node had registered has failed. */
export function countedAs(join: Join): Counted | undefined {
  const { state, nodeUid, trustedAt, failure } = join.status
  if (nodeUid && !failure) return { outcome: 'joined', at: trustedAt ? Date.parse(trustedAt) : lastActive(join) }
  return nodeUid || state === 'failed' || state === 'expired' ? { outcome: 'failed', at: lastActive(join) } : undefined
}

/** Some joins: the part that the API server can select by, and the rest. */
export interface JoinSelection {
  labels?: string
  where?(join: Join): boolean
}

/** Keeps the URL under the 8 KiB that proxies allow. */
export const NAMES_IN_A_CALL = 100

export function selectionOf(filter: JoinFilter): JoinSelection {
  const { within, grant, node, state, failed, warned, outcome, since = 0, pass, source } = filter
  const isInTime = (join: Join) => {
    const counted = outcome && countedAs(join)
    return outcome ? counted?.outcome === outcome && counted.at >= since : lastActive(join) >= since
  }
  const labels = {
    [LABEL.grant]: grant,
    [LABEL.node]: node,
    [LABEL.state]: state,
    [LABEL.failed]: failed && 'true',
    [LABEL.warned]: warned && 'true',
  }
  const range = source && (source.includes('/') ? source : `${source}/${source.includes(':') ? 128 : 32}`)
  return {
    labels: Object.entries(labels)
      .flatMap(([key, value]) => (value ? `${key}=${value}` : []))
      .concat(within && within.length <= NAMES_IN_A_CALL ? `${LABEL.grant} in (${within})` : [])
      .join(','),
    where: (join) =>
      isWithin(within, join.spec.grant) &&
      isInTime(join) &&
      (!pass || hasUsedPass(join, pass)) &&
      (!range || inRanges(join.spec.source, [range])),
  }
}

/** A page may be short, or even empty, and still have a next. */
export async function listJoins(ctx: Context, filter: JoinFilter, paging: { limit?: number; after?: string }) {
  const { labels, where = () => true } = selectionOf(filter)
  const { items, next } = await ctx.cluster.joins.page({ labels, ...paging })
  return { items: items.filter(where), next }
}

/** A Node that joined by other means may have a longer name than any join can. */
export const joinsNamed = async ({ cluster }: Context, name: string): Promise<Join[]> =>
  nameField.safeParse(name).success ? cluster.joins.list({ labels: `${LABEL.node}=${name}` }) : []

/** The join whose latest token has this id. Ids are short and come round again, so a live token goes first. */
export async function joinWithToken({ cluster }: Context, id: string): Promise<Join | undefined> {
  const joins = await cluster.joins.list({ labels: `${LABEL.token}=${id}` })
  return joins.find(hasToken) ?? joins.sort((a, b) => lastActive(b) - lastActive(a))[0]
}

/** The name's claim leads to its holder, so that a working node's join is found without going through every record. */
async function holderOfName({ cluster }: Context, name: string): Promise<Join | undefined> {
  const claim = await ifAllowed(cluster.claims.get(nameClaim(name)))
  const join = claim && joinIdOf(claim) ? await cluster.joins.get(joinIdOf(claim)) : undefined
  return join && isHeldBy(claim, join) && holdsClaims(join) ? join : undefined
}

const joinWithId = async ({ cluster }: Context, reference: string) =>
  /^[0-9a-f]{32}$/.test(reference) ? cluster.joins.get(reference) : undefined

const holderFirst = (a: Join, b: Join) =>
  Number(holdsClaims(b)) - Number(holdsClaims(a)) || lastActive(b) - lastActive(a)

/** The grants of the joins that have this id or node name, and of those only the ones that `where` selects, if it selects any. */
export async function grantsOfJoins(ctx: Context, reference: string, where = (_: Join) => true): Promise<string[]> {
  const byId = await joinWithId(ctx, reference)
  const all = byId ? [byId] : (await joinsNamed(ctx, reference)).sort(holderFirst)
  return [...new Set((all.some(where) ? all.filter(where) : all).map(({ spec }) => spec.grant))]
}

/** By id, or else by node name: the join that holds the name, or failing that the latest to try. */
export async function findJoin(ctx: Context, reference: string, within?: Within): Promise<Join> {
  const isVisible = ({ spec }: Join) => isWithin(within, spec.grant)
  const found = (await joinWithId(ctx, reference)) ?? (await holderOfName(ctx, reference))
  if (found && isVisible(found)) return found
  const [join] = (await joinsNamed(ctx, reference)).filter(isVisible).sort(holderFirst)
  if (!join)
    throw new Problem(
      'not_found',
      `No join has the id or node name "${reference}". See them all with: kubejoin join list`,
    )
  return join
}
