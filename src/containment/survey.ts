// Which tokens and machines a grant, a token or the whole cluster answers for. Nothing in this file writes, so a preview
// and its action can start from the same survey.
import pLimit from 'p-limit'
import { findToken } from '../cluster/bootstrap-tokens.ts'
import type { Context } from '../cluster/context.ts'
import { readEvicted, readState } from '../cluster/state.ts'
import { readDistribution } from '../distributions/target.ts'
import { isApproved, joinTokenOf, UNHANDLED } from '../joins/csr/decisions.ts'
import { readApproval } from '../joins/csr/other-approver.ts'
import { joinWithToken } from '../joins/find.ts'
import { foresee } from '../joins/reconcile.ts'
import { claimedGrantOf, findReturn, mayHaveReturned } from '../joins/recover.ts'
import { TRANSITIONS } from '../joins/state.ts'
import type { Csr, KubeNode } from '../kube/objects.ts'
import { isProblem, Problem } from '../lib/problems.ts'
import { requireCapability } from '../manifests/capabilities.ts'
import { hasToken, holdsClaims, isOpen, type Join, otherNamesOf, phaseOf } from '../model/join.ts'
import { KUBELET_CLIENT_SIGNER, LABEL } from '../model/names.ts'
import type { ClassicToken } from '../model/token.ts'
import { listUnrecordedTokens, summaryOf, type UnrecordedTokens } from '../tokens/unrecorded.ts'

/** With no `grant` and no `where`, every join of the cluster. */
export interface Scope {
  /** By name, so that it covers the machines of an earlier grant that was deleted and applied again. */
  grant?: string
  where?(join: Join): boolean
  /** Also the joins that hold only a place. For passes that have ended while their grant goes on. */
  places?: boolean
  /** Also every classic token. */
  classic?: boolean
  /** Also look for tokens that have no record: kubejoin's own are deleted, and other tools' are named. */
  unrecorded?: boolean
  /** Also read what only an eviction needs: each Node's status, and the names in the alarm about another approver. */
  forEviction?: boolean
}

/** The scope of a freeze. */
export const EVERYTHING: Scope = { classic: true, unrecorded: true }

/** A token to delete, with the record that changes when it goes. A join may have to be ended although its token has gone. */
export interface Target {
  token?: { id: string; expiresAt?: string }
  join?: Join
  classic?: ClassicToken
  /** Delete it whoever made it. */
  any?: boolean
}

export interface Survey {
  targets: Target[]
  /** By id, each as it will be once the `backlog` is recorded. Joins that never had anything to lose are left out. */
  joins: Map<string, Join>
  /** By node name, the joins outside the scope that hold one of its names. */
  otherHolders: Map<string, Join>
  /** By name, the Nodes that these joins have certificates for. Undefined if they could not be read. */
  nodes?: Map<string, KubeNode>
  evicted: Set<string>
  /** Names that another approver gave to join tokens. `grant` is unknown if the join has since replaced its token. */
  strays: { name: string; grant?: string }[]
  /** What the cluster shows, and no record has yet. */
  backlog: { approvals: { csr: Csr; join?: Join }[]; registered: Join[]; returned: string[] }
  /** How many tokens without a join could take any name. */
  unpinned: number
  /** Other tools' tokens, if the scope asked for them. */
  notStopped: UnrecordedTokens
  /** The reads that failed. The rest of the survey is still true, but it may lack something. */
  faults: Problem[]
}

const emptySurvey = (): Survey => ({
  targets: [],
  joins: new Map(),
  otherHolders: new Map(),
  evicted: new Set(),
  strays: [],
  backlog: { approvals: [], registered: [], returned: [] },
  unpinned: 0,
  notStopped: { items: [], complete: true, warnings: [] },
  faults: [],
})

const covers = ({ grant, where }: Scope, join: Join) => (!grant || join.spec.grant === grant) && (where?.(join) ?? true)

const targetOf = (join: Join): Target => ({ join, token: hasToken(join) ? join.status.token : undefined })

async function readJoins({ cluster }: Context, scope: Scope, survey: Survey): Promise<void> {
  for await (const join of cluster.joins.each({ labels: scope.grant && `${LABEL.grant}=${scope.grant}` })) {
    if (!covers(scope, join)) continue
    const isTarget = hasToken(join) || isOpen(join) || (scope.places && phaseOf(join) === 'reserved')
    if (isTarget) survey.targets.push(targetOf(join))
    if (isTarget || join.status.trustedAt || join.status.pinned === false) survey.joins.set(join.metadata.name, join)
  }
}

async function readClassicTokens({ cluster }: Context, survey: Survey): Promise<void> {
  for await (const classic of cluster.tokens.each()) {
    if (classic.status.token.deletedAt) continue
    survey.targets.push({ classic, token: classic.status.token })
    survey.unpinned++
  }
}

async function readUnrecordedTokens(ctx: Context, survey: Survey): Promise<void> {
  survey.notStopped = { items: [], complete: false, warnings: ['Other tokens could not be looked for.'] }
  const { items, ...doubts } = await listUnrecordedTokens(ctx)
  const live = items.filter(({ state }) => state === 'live')
  for (const token of live) if (token.kind === 'unrecorded') survey.targets.push({ token })
  survey.notStopped = { items: live.filter(({ kind }) => kind === 'foreign'), ...doubts }
}

/** Adds the certificates that another approver gave, of which no record knows yet. */
async function readApprovals(ctx: Context, scope: Scope, survey: Survey, csrs: Csr[]): Promise<void> {
  for (const csr of csrs) {
    const tokenId = joinTokenOf(csr)
    if (!tokenId) continue
    const stored = await joinWithToken(ctx, tokenId)
    if (stored && !covers(scope, stored)) continue
    const join = stored && (survey.joins.get(stored.metadata.name) ?? stored)
    const { certificate, strayName } = await readApproval(join, csr)
    survey.backlog.approvals.push({ csr, join: stored })
    if (strayName !== undefined) survey.strays.push({ name: strayName, grant: join?.spec.grant })
    if (join) survey.joins.set(join.metadata.name, TRANSITIONS.noteCertificate(certificate)(join, ctx.now()) ?? join)
  }
}

/** Gives the names of the Nodes that no join holds, and that may be those of the scope's machines. */
async function readNodes({ cluster }: Context, { grant, forEviction }: Scope, survey: Survey): Promise<string[]> {
  const byName = byCertifiedName([...survey.joins.values()], { alsoWithToken: true })
  const nodes = new Map<string, KubeNode>()
  const unaccounted: string[] = []
  for await (const node of cluster.nodes.each({ metadataOnly: !forEviction })) {
    const { name, uid } = node.metadata
    const joins = byName.get(name)?.filter(({ spec }) => spec.nodeName === name)
    const claimed = claimedGrantOf(node)
    const isClaimed = claimed !== undefined && claimed === (grant ?? claimed)
    if (joins || isClaimed) nodes.set(name, node)
    if (joins?.length ? !joins.some(holdsClaims) && joins.some((join) => mayHaveReturned(join, uid)) : isClaimed)
      unaccounted.push(name)
  }
  survey.nodes = nodes
  return unaccounted
}

async function readOtherHolders({ cluster }: Context, survey: Survey, unaccounted: string[]): Promise<void> {
  const certified = [...byCertifiedName([...survey.joins.values()])]
  const givenUp = certified.filter(
    ([name, joins]) => !joins.some((one) => holdsClaims(one) && one.spec.nodeName === name),
  )
  const wanted = new Set([...unaccounted, ...givenUp.map(([name]) => name)])
  if (wanted.size === 0) return
  for await (const join of cluster.joins.each({ labels: `${LABEL.standing} in (token,trusted)` }))
    if (wanted.has(join.spec.nodeName) && !survey.joins.has(join.metadata.name))
      survey.otherHolders.set(join.spec.nodeName, join)
}

/** Adds what the cluster shows of the joins' machines: certificates, Nodes that came or came back, and evictions. */
async function readMachines(ctx: Context, scope: Scope, survey: Survey): Promise<void> {
  const { cluster } = ctx
  const { backlog, joins } = survey
  const [unhandled, evicted, state] = await Promise.all([
    cluster.csrs.list({ fields: `spec.signerName=${KUBELET_CLIENT_SIGNER}`, labels: UNHANDLED }),
    readEvicted(cluster),
    // A grant can be revoked while the state is lost.
    scope.forEviction ? readState(cluster) : undefined,
  ])
  survey.evicted = new Set(Object.keys(evicted))
  survey.strays.push(...(state?.otherApprover?.names ?? []))
  const csrs = unhandled.filter(isApproved)
  const listed = new Map(joins)
  await readApprovals(ctx, scope, survey, csrs)

  // Nodes are read after the joins, so a Node that a join knows and the listing lacks has been deleted.
  const unaccounted = await readNodes(ctx, scope, survey)
  for (const [id, join] of joins) {
    const node = survey.nodes?.get(join.spec.nodeName)
    const judged = node && (await foresee(ctx, join, node, { csrs }))
    if (!judged) continue
    joins.set(id, judged)
    // A join with a token is judged when it is ended, and one with a new certificate is left to the sweep.
    if (listed.get(id) === join && !hasToken(join)) backlog.registered.push(join)
  }
  await readOtherHolders(ctx, survey, unaccounted)
  await readReturns(ctx, scope, survey, unaccounted)
}

/** Adds the joins of Nodes that came back or have no record. Each costs several calls, and tokens wait, so only a batch is read. */
async function readReturns(ctx: Context, scope: Scope, survey: Survey, unaccounted: string[]): Promise<void> {
  const names = unaccounted.filter((name) => !survey.otherHolders.has(name))
  const found = await pLimit(8).map(names.slice(0, ctx.batchSize), (name) => findReturn(ctx, name))
  for (const join of found.flatMap((one) => (one && covers(scope, one.after) ? one.after : []))) {
    survey.joins.set(join.metadata.name, join)
    survey.backlog.returned.push(join.spec.nodeName)
  }
  if (names.length > ctx.batchSize)
    throw new Problem(
      'overloaded',
      `${names.length} Nodes have no record, which is more than one call reads. Restore their records with "kubejoin sweep", and try again.`,
    )
}

/** The joins that got a certificate for each name, their own or another. */
export function byCertifiedName(joins: Join[], { alsoWithToken = false } = {}): Map<string, Join[]> {
  const byName = new Map<string, Join[]>()
  for (const join of joins.filter((one) => one.status.trustedAt || (alsoWithToken && hasToken(one))))
    for (const name of [join.spec.nodeName, ...otherNamesOf(join)])
      byName.set(name, [...(byName.get(name) ?? []), join])
  return byName
}

/** For `.catch`. One failed read must not keep the tokens that the others found from being deleted. */
const noteFaultIn = (survey: Survey) => (error: unknown) => {
  if (!isProblem(error)) throw error
  survey.faults.push(error)
}

export async function takeSurvey(ctx: Context, scope: Scope): Promise<Survey> {
  const survey = emptySurvey()
  const noteFault = noteFaultIn(survey)
  await Promise.all([
    readJoins(ctx, scope, survey)
      .then(() => readMachines(ctx, scope, survey))
      .catch(noteFault),
    scope.classic && readClassicTokens(ctx, survey).catch(noteFault),
    scope.unrecorded && readUnrecordedTokens(ctx, survey).catch(noteFault),
  ])
  // One call may not get through them all, and only a token lets a machine in.
  survey.targets.sort((a, b) => Number(!a.token) - Number(!b.token))
  return survey
}

/** The survey of one token. Without `any`, another tool's token is refused, as is one that the service may not delete. */
export async function surveyToken(ctx: Context, id: string, any?: boolean): Promise<Survey & { warning?: string }> {
  const { cluster } = ctx
  const survey = emptySurvey()
  const [classic, join] = await Promise.all([cluster.tokens.get(id), joinWithToken(ctx, id)])
  if (classic) {
    survey.unpinned++
    if (!classic.status.token.deletedAt) survey.targets.push({ classic, token: classic.status.token })
  }
  if (join) {
    survey.targets.push(targetOf(join))
    survey.joins.set(join.metadata.name, join)
    const where = ({ metadata }: Join) => metadata.name === join.metadata.name
    await readMachines(ctx, { grant: join.spec.grant, where }, survey).catch(noteFaultIn(survey))
  }
  if (classic || join) return survey

  const token = await findToken(cluster, id)
  if (!token)
    throw new Problem('not_found', `The cluster has no token "${id}". See its tokens with: kubejoin token list --all`)
  const { warning } = summaryOf(token, await readDistribution(cluster), ctx.now())
  if (!token.isOurs && !any)
    throw new Problem(
      'not_found',
      `kubejoin has made no token "${id}", but the cluster has one. ${warning ? `${warning} ` : ''}Delete it with: kubejoin token revoke ${id} --any`,
    )
  if (!token.isOurs && cluster.identity === 'service') await requireCapability(cluster, 'any-token-revocation')
  // Nothing is known of what this token was used for, and it could take any name.
  return { ...survey, targets: [{ token, any: true }], unpinned: 1, warning }
}
