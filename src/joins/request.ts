// A machine asks for its grant's secrets before it prepares itself, and for a token afterwards. Up to the last step the two
// are the same request: check the pass, identify the machine, record it, wait for approval, and take the claims.
import type { Pass } from '../auth/passes.ts'
import { checkPassAgain, checkPassToJoin } from '../auth/working-pass.ts'
import { bootstrapTokens } from '../cluster/bootstrap-tokens.ts'
import type { Context } from '../cluster/context.ts'
import { readSecrets } from '../cluster/secrets.ts'
import { prefetchTarget, readGrantTarget } from '../distributions/target.ts'
import { ignoreProblem, isRefusal, Problem } from '../lib/problems.ts'
import { usesInventory } from '../model/grant.ts'
import { awaitsApproval, holdsPlace, isOpen, isStalled, type Join } from '../model/join.ts'
import { forAdmission, nameOfReference, referencesIn } from '../model/secrets.ts'
import type { Request } from './claims/claim.ts'
import { CLAIMS } from './claims/list.ts'
import { refuseIfSpent } from './claims/single-use.ts'
import { closeJoin } from './close.ts'
import { mayYetRegister } from './csr/one-key.ts'
import { identify, type JoinRequest, type Machine, notListed } from './identify.ts'
import { keepWithinLimits, tooManyAtWork } from './limits.ts'
import { awaitApproval, isForAdmin, needsApproval } from './manual-approval.ts'
import { joinRevoked, type Minted, mint, planAttempt, writeToken } from './mint.ts'
import { reconcile } from './reconcile.ts'
import { advance, changedMeanwhile, createJoin, refuseIfMoved, tryAdvance } from './record.ts'
import { recordRefusal } from './refusals.ts'
import { dropFormerRecord } from './start.ts'
import { TRANSITIONS } from './state.ts'
import type { Transition } from './transition.ts'

/** `pending` says what the machine has to wait for. A token's answer with no `credential` means that it has joined. */
type Answer<Given> = { request: Request; join: Join } & ({ pending: string } | Given)
export type Issued = Answer<Minted | { join: Join }>

/** Answers a machine's request for a token. Asking again is free: it finds the same join, place and token. */
export async function issueToken(ctx: Context, pass: Pass, asked: JoinRequest): Promise<Issued> {
  const { request, join, pending, writing } = await passChecks(ctx, pass, asked, 'token')
  if (pending) return { request, join, pending }
  if (join.status.state === 'joined') return { request, join }
  return { request, ...(await mint(ctx, request, join, writing)) }
}

/** Answers a machine's request for its grant's secrets and its inventory entry. It mints nothing. */
export async function admitMachine(
  ctx: Context,
  pass: Pass,
  asked: JoinRequest,
): Promise<Answer<{ values: Map<string, Buffer> }>> {
  const { request, join: claimed, pending } = await passChecks(ctx, pass, asked, 'secrets')
  if (pending) return { request, join: claimed, pending }
  const { spec } = request.machine
  const { values, versions, faults } = await readSecrets(ctx.cluster, forAdmission(request.grant.spec))
  // A Secret that another tool syncs may be on its way, so the machine waits for it.
  if (faults.length > 0) return { request, join: claimed, pending: faults.join(' ') }
  // The record comes before the values, so that `inspect` finds every machine that got one.
  const references = referencesOf(request).map(nameOfReference)
  const given = TRANSITIONS.giveSecrets(spec, claimed.status.attempt, references, versions)
  const { join, applied } = await tryAdvance(ctx, claimed, given)
  if (!applied) throw isBarred(join) ? joinRevoked() : changedMeanwhile()
  await checkPassAgain(ctx, request, spec.nodeName)
  return { request, join, values }
}

interface Checked {
  request: Request
  join: Join
  pending?: string
  /** The token's write, if that has begun. */
  writing?: ReturnType<typeof writeToken>
}

async function passChecks(ctx: Context, pass: Pass, asked: JoinRequest, wants: Request['wants']): Promise<Checked> {
  const identified = await identifyRequest(ctx, pass, asked, wants)
  for (const rule of RULES) rule(identified)
  const { request, join, isNew } = await recordJoin(ctx, identified)
  const { grant, machine } = request
  if (join.status.state === 'joined' && wants === 'token') return { request, join }
  if (needsApproval(grant, machine, join)) return { request, ...(await awaitApproval(ctx, join, machine)) }
  if (join.status.state === 'joined') return { request, join }
  if (mayGiveSecondKey(request, join, ctx.now()))
    return {
      request,
      join,
      pending: 'This join got a certificate moments ago. Waiting to see whether its Node registers.',
    }
  // Nobody has the token until the request is answered, so it can be written while the name is claimed.
  const writing = isNew && needsOnlyName(request) ? writeToken(ctx, request, join) : undefined
  return { request, writing, join: await takeClaims(ctx, request, join, isNew, Promise.allSettled([writing])) }
}

/** Every refusal that this machine would get for a token now, and whether it would wait for an admin. It only reads. */
export async function foreseeRequest(ctx: Context, pass: Pass, asked: JoinRequest) {
  const identified = await identifyRequest(ctx, pass, asked, 'token')
  const { grant, machine } = identified
  const [join, node] = await Promise.all([
    ctx.cluster.joins.get(machine.id),
    ctx.cluster.nodes.get(machine.spec.nodeName),
  ])
  const request = { ...identified, node, dryRun: true }
  const checks = [...RULES, refuseUnlisted].map((rule) => async () => rule(request))
  if (join?.status.state !== 'joined') checks.push(...CLAIMS.map((one) => async () => one.check?.(ctx, request, join)))
  const refusals = join && isBarred(join) ? [joinRevoked()] : []
  for (const check of checks)
    await check().catch((error) => (isRefusal(error) ? refusals.push(error) : Promise.reject(error)))
  return { request, join, refusals, needsApproval: needsApproval(grant, machine, join) }
}

async function identifyRequest(
  ctx: Context,
  pass: Pass,
  asked: JoinRequest,
  wants: Request['wants'],
): Promise<Request> {
  const [working] = await Promise.all([checkPassToJoin(ctx, pass), prefetchTarget(ctx.cluster)])
  const { role = 'worker' } = working.grant.spec
  if (asked.role && asked.role !== role)
    throw new Problem(
      'invalid_request',
      `role: grant "${pass.grant}" joins only ${role === 'worker' ? 'workers, never control-plane nodes' : 'control-plane nodes'}. Leave role out, or use another grant.`,
    )
  const machine = await identify(ctx, working, asked)
  const target = await readGrantTarget(ctx.cluster, working.grant.spec)
  return { ...working, wants, machine, target: { ...target, pinned: target.pinned && !working.state.otherApprover } }
}

function refuseUnpinned({ grant: { metadata, spec }, target: { pinned, software } }: Request): void {
  if (!spec.requirePinned || pinned) return
  const cause = software.usesCsr
    ? 'this cluster approves the certificate requests of all bootstrap tokens by itself. Remove that binding or approver (see: kubejoin doctor)'
    : `${software.name} gets its certificate without a request that could be checked. Choose other node software`
  throw new Problem(
    'pinning_unavailable',
    `Grant "${metadata.name}" requires pinned tokens, but ${cause}, or drop requirePinned.`,
  )
}

/** The refusals that need no call to the cluster. They come before the machine has a record. */
const RULES: ((request: Request) => void)[] = [
  ({ refuseEvicted, machine }) => refuseEvicted(machine.spec.nodeName),
  ({ grant, machine }) => refuseIfSpent(grant, machine.id),
  refuseUnpinned,
]

function refuseUnlisted({ grant, machine }: Request): void {
  if (machine.isUnlisted && !isForAdmin(grant, machine)) throw notListed(machine)
}

const referencesOf = ({ grant }: Request) => referencesIn(forAdmission(grant.spec))

const isBarred = ({ status }: Join) => status.state === 'revoked' || status.released !== undefined

/** What a join records before it takes its claims: its token, or that it reserves a place while it has the secrets. */
function beginningOf(ctx: Context, request: Request): Transition | undefined {
  if (request.wants === 'token') return TRANSITIONS.issue(planAttempt(ctx, request))
  const { machine, grant } = request
  return referencesOf(request).length > 0 ? TRANSITIONS.reserve(machine.spec, grant.metadata.generation) : undefined
}

/** Creates the machine's join, or finds its earlier one. */
async function findOrCreate(ctx: Context, request: Request): Promise<{ found?: Join; created?: Join }> {
  const { grant, machine, target, wants } = request
  // A machine that was admitted has its record by now, and a read costs less than a write that fails.
  const wasAdmitted = wants === 'token' && (usesInventory(grant.spec) || referencesOf(request).length > 0)
  const found = wasAdmitted && (await ctx.cluster.joins.get(machine.id))
  if (found) return { found }
  // Most joins begin their attempt with their first write. A control-plane join must first find the turn free.
  const mayBegin = !isForAdmin(grant, machine) && !machine.isUnlisted && !target.controlPlane
  const created = await createJoin(ctx, machine.id, machine.spec, mayBegin ? beginningOf(ctx, request) : undefined)
  return created ? { created } : { found: await ctx.cluster.joins.get(machine.id) }
}

/** Gives the machine's join, up to date. `isNew` says that creating it has also begun its attempt. */
async function recordJoin(ctx: Context, identified: Request) {
  const { machine } = identified
  const [{ found, created }, node] = await Promise.all([
    findOrCreate(ctx, identified),
    ctx.cluster.nodes.get(machine.spec.nodeName),
  ])
  const request = { ...identified, node }
  const join = created ?? (await resumeJoin(ctx, request, found))
  if (created) for (const id of machine.formerIds) await dropFormerRecord(ctx, id, created)
  try {
    // The record of an unlisted machine tells the admin what to list.
    refuseUnlisted(request)
  } catch (error) {
    await refuse(ctx, join, error, machine)
  }
  if (created && !(await keepWithinLimits(ctx, created, undefined))) throw tooManyAtWork(created)
  return { request, join, isNew: created !== undefined && holdsPlace(created) }
}

async function resumeJoin(ctx: Context, { machine: { spec }, node, pass }: Request, found: Join | undefined) {
  if (!found) throw changedMeanwhile()
  refuseIfMoved(found, pass)
  // A copied disk has the machine's key, and so finds its join. It must not get that join's approval, place or token.
  const isBound = awaitsApproval(found) || found.status.admitted || holdsPlace(found)
  if (isBound && found.spec.identity && spec.identity && found.spec.identity !== spec.identity)
    throw new Problem(
      'invalid_proof',
      `This join belongs to ${found.spec.identity}, and the machine is ${spec.identity}. If its disk is a copy, delete /var/lib/kubejoin and run the user-data again.`,
    )
  const join = await reconcile(ctx, found, node, { byMachine: true })
  if (isBarred(join)) throw joinRevoked()
  if (!isOpen(join) || join.spec.passId === pass.id) return join
  // A token belongs to the pass that asked for it, and ends with that pass.
  return closeJoin(ctx, join, { state: 'expired', event: 'the machine came back with another pass', quiet: true })
}

/** Whether a new token could give a single use a second certificate, while the first one's Node may be about to register. */
const mayGiveSecondKey = ({ wants, grant, machine }: Request, join: Join, now: number) =>
  wants === 'token' &&
  grant.spec.singleUse &&
  !isForAdmin(grant, machine) &&
  isStalled(join) &&
  mayYetRegister(join, now)

/** True if the name is the only claim, and the token a single write. */
const needsOnlyName = ({ wants, grant, machine, target, node }: Request) =>
  wants === 'token' &&
  !node &&
  machine.identities.length === 0 &&
  grant.spec.maxNodes === undefined &&
  !grant.spec.singleUse &&
  !grant.status?.stalled &&
  target.distribution.tokens === bootstrapTokens

/** Begins an attempt if the join has none, and takes every claim for it. `writing` is the token's write, if that has begun. */
async function takeClaims(ctx: Context, request: Request, found: Join, wasNew: boolean, writing: Promise<unknown>) {
  let [join, isNew] = [found, wasNew]
  try {
    // A new record has begun its attempt already.
    const begin = wasNew ? undefined : beginningOf(ctx, request)
    if (begin?.(found, ctx.now())) {
      // A refused machine asks again every few seconds. While it is still refused, the checks find that out with only reads.
      if (found.status.failure || request.node || request.target.controlPlane)
        for (const claim of CLAIMS) await claim.check?.(ctx, request, found)
      join = await advance(ctx, found, (current, now) => {
        const begun = begin(current, now)
        isNew = begun !== undefined && !holdsPlace(current)
        return begun
      })
      if (!(await keepWithinLimits(ctx, join, found))) throw tooManyAtWork(join)
    }
    if (begin && !(request.wants === 'token' ? isOpen(join) : holdsPlace(join))) throw changedMeanwhile()
    // A join records its attempt before it takes its Leases, so a retry has to take them again.
    for (const claim of CLAIMS) await claim.acquire(ctx, request, join, isNew)
    return join
  } catch (error) {
    // A refusal deletes the token, so the token's write must have ended.
    await writing
    return refuse(ctx, join, error)
  }
}

/** Records an error on the join if it is a refusal, and throws it whether or not that works. */
async function refuse(ctx: Context, join: Join, error: unknown, machine?: Machine): Promise<never> {
  if (isRefusal(error)) await recordRefusal(ctx, join, error, machine?.spec).catch(ignoreProblem)
  throw error
}
