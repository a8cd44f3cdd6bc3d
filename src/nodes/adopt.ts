// Gives a node that is already in the cluster to a grant. Only kubejoin's records and one label of the Node change.
import * as z from 'zod'
import { findGrant, liveGrant } from '../auth/grants.ts'
import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { readEvicted } from '../cluster/state.ts'
import { acquirePlace, requestRecount } from '../joins/claims/capacity.ts'
import { deleteClaim } from '../joins/claims/leases.ts'
import { claimName } from '../joins/claims/name.ts'
import { joinsNamed } from '../joins/find.ts'
import { advance, auditFieldsOf, changedMeanwhile, createJoin } from '../joins/record.ts'
import { findReturn, joinIdFor, recoverJoin } from '../joins/recover.ts'
import { TRANSITIONS } from '../joins/state.ts'
import { listWorker } from '../joins/worker-list.ts'
import type { KubeNode } from '../kube/objects.ts'
import { isAddress } from '../lib/addresses.ts'
import { nameField } from '../lib/fields.ts'
import { matchesGlob } from '../lib/glob.ts'
import { isProblem, Problem } from '../lib/problems.ts'
import { type Grant, grantIdOf } from '../model/grant.ts'
import { HOLDS_PLACE, holdsClaims, isTrusted, type Join, type JoinSpec, otherNamesOf } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { readWorker } from './vacate.ts'

export const Adoption = z
  .object({
    dryRun: z.boolean().describe('True if nothing was changed.'),
    name: z.string(),
    uid: z.string().describe("The Node's uid."),
    grant: z.string(),
    from: z.string().optional().describe('The grant that the node had before. It may be the same one.'),
    addresses: z.array(z.string()).describe('The addresses that its serving certificates may have.'),
    deadNodes: z.boolean().describe("Whether the grant's deadNodes applies to it."),
    freePlaces: z.int().optional().describe('How many places the grant had free before, if it has maxNodes.'),
  })
  .meta({ id: 'Adoption' })
export type Adoption = z.infer<typeof Adoption>

export interface AdoptOptions {
  grant: string
  deadNodes?: boolean
  /** Refuse if another Node has the name by now. */
  uid?: string
  reason?: string
  dryRun?: boolean
}

const conflict = (detail: string) => new Problem('conflict', detail)

const grantFull = ({ metadata: { name }, spec }: Grant) =>
  new Problem(
    'grant_full',
    `All ${spec.maxNodes} places of grant "${name}" are taken. Add more with: kubejoin grant edit ${name} --max-nodes N`,
  )

/** The admin's word stands in for a proof, an inventory entry or an approval. The grant's other limits still hold. */
function refuseUnfit({ metadata, spec }: Grant, name: string): void {
  const fault =
    (spec.role === 'control-plane' && 'joins control-plane nodes') ||
    (spec.singleUse && 'is for one machine that joins with its pass') ||
    (spec.nodeName && spec.nodeName !== name && `is only for the name ${spec.nodeName}`) ||
    (spec.nodeNamePattern &&
      !matchesGlob(spec.nodeNamePattern, name) &&
      `is only for names like ${spec.nodeNamePattern}`)
  if (fault) throw conflict(`Grant "${metadata.name}" ${fault}, so it cannot adopt "${name}". Choose another grant.`)
}

async function readAdoptable(ctx: Context, name: string, uid?: string): Promise<KubeNode> {
  const [node, evicted] = await Promise.all([readWorker(ctx, name), readEvicted(ctx.cluster)])
  if (Object.hasOwn(evicted, name))
    throw conflict(`Node "${name}" is evicted. If you trust its machine, first run: kubejoin node readmit ${name}`)
  if (!node || node.metadata.deletionTimestamp)
    throw new Problem('not_found', `There is no Node "${name}". See them with: kubejoin node list`)
  if (!nameField.safeParse(name).success)
    throw conflict(
      `The name "${name}" is longer than the 63 characters that a join's record can hold. Join the machine again under a shorter one.`,
    )
  if (uid && uid !== node.metadata.uid)
    throw conflict(`Another machine has the name "${name}" by now. Look at it before you run this again.`)
  return node
}

/** The join that the Node belongs to, if any. `isRecorded` is false for a Node that came back since the last sweep. */
async function readOwner(ctx: Context, { metadata: { name, uid } }: KubeNode) {
  const holders = (await joinsNamed(ctx, name)).filter(holdsClaims)
  const join = holders.find((one) => isTrusted(one) && one.status.nodeUid === uid)
  const [other] = join ? otherNamesOf(join) : []
  // Moving the record would hide that certificate from an eviction of the grant that it came from.
  if (other)
    throw conflict(
      `The token of "${name}" also got a certificate for "${other}". Evict both, as the runbook describes.`,
    )
  if (join) return { join, isRecorded: true }
  if (holders[0])
    throw conflict(
      `Join ${holders[0].metadata.name} has the name "${name}", and is not known to be this Node's. Run "kubejoin sweep", and if that does not help, see: kubejoin join show ${name}`,
    )
  const returned = await findReturn(ctx, name)
  return returned && !returned.clash ? { join: returned.after, isRecorded: false } : undefined
}

async function countFreePlaces({ cluster }: Context, { metadata, spec }: Grant): Promise<number | undefined> {
  if (spec.maxNodes === undefined) return undefined
  const holders = await cluster.joins.list({
    labels: `${LABEL.grant}=${metadata.name},${HOLDS_PLACE}`,
    metadataOnly: true,
  })
  return Math.max(0, spec.maxNodes - holders.length)
}

/** A kubelet states its own addresses. They are taken once, here, where the admin sees them. */
const addressesOf = ({ status }: KubeNode) =>
  [...new Set((status?.addresses ?? []).map(({ address }) => address).filter(isAddress))].slice(0, 16)

function specFor(grant: Grant, node: KubeNode, owner?: Join): JoinSpec {
  const byHand = { nodeName: node.metadata.name, nameGiven: true, passId: '', keyId: '' }
  const { source, addresses = source ? [source] : addressesOf(node) } = owner?.spec ?? {}
  return { ...(owner?.spec ?? byHand), addresses, grant: grant.metadata.name, grantUid: grantIdOf(grant) }
}

/** Gives the join its name and a place, and frees any place that it has in another grant. It can be repeated. */
async function takeClaims(ctx: Context, grant: Grant, join: Join): Promise<void> {
  const { cluster } = ctx
  await claimName(ctx, join)
  await acquirePlace(ctx, grant, join, false)
  const places = await cluster.claims.list({ labels: `${LABEL.claim}=place,${LABEL.join}=${join.metadata.name}` })
  const others = places.filter(({ metadata }) => metadata.labels?.[LABEL.grantUid] !== grantIdOf(grant))
  if (grant.spec.maxNodes !== undefined && others.length === places.length) throw grantFull(grant)
  // The record was written first, so either a revocation finds this node or this read finds the revocation.
  liveGrant(await findGrant(cluster, grant.metadata.name), ctx.now())
  for (const place of others) await deleteClaim(ctx, place)
}

/** Puts the record back as it was, after the grant has filled up or ended while the node was being adopted. */
async function undo(ctx: Context, node: KubeNode, join: Join, before: Join | undefined): Promise<void> {
  const { cluster } = ctx
  if (before) {
    await advance(ctx, join, TRANSITIONS.giveToGrant(before.spec, before.status.adopted, node.metadata.uid))
    await requestRecount(ctx, before.spec.grant)
  } else await cluster.joins.delete(join.metadata.name, { uid: join.metadata.uid })
  const labels = `${LABEL.join}=${join.metadata.name},${LABEL.grantUid}=${join.spec.grantUid}`
  for (const claim of await cluster.claims.list({ labels: before ? `${labels},${LABEL.claim}=place` : labels }))
    await deleteClaim(ctx, claim)
}

/** Gives a Node to a grant. Repeating it finishes an adoption that was cut short, and changes nothing else. */
export async function adoptNode(ctx: Context, name: string, options: AdoptOptions): Promise<Adoption> {
  const { cluster } = ctx
  const grant = liveGrant(await findGrant(cluster, options.grant), ctx.now())
  const node = await readAdoptable(ctx, name, options.uid)
  refuseUnfit(grant, name)
  const [owner, freePlaces] = await Promise.all([readOwner(ctx, node), countFreePlaces(ctx, grant)])
  const { uid } = node.metadata
  const from = owner?.join.spec.grant
  const isMember = from === options.grant
  if (!isMember && freePlaces === 0) throw grantFull(grant)

  const spec = specFor(grant, node, owner?.join)
  const earlier = isMember ? owner?.join.status.adopted : { ...actOf(ctx, options.reason), from }
  const adopted = earlier && { ...earlier, ...(options.deadNodes !== undefined && { deadNodes: options.deadNodes }) }
  const deadNodes = !adopted || Boolean(adopted.deadNodes)
  const answer = { name, uid, grant: options.grant, from, addresses: spec.addresses ?? [], deadNodes, freePlaces }
  if (options.dryRun) return { dryRun: true, ...answer }

  const before = owner && (owner.isRecorded ? owner.join : await recoverJoin(ctx, name))
  if (owner && !before) throw changedMeanwhile()
  const change = TRANSITIONS.giveToGrant(spec, adopted, uid)
  const join = await (before ? advance(ctx, before, change) : createJoin(ctx, joinIdFor(node), spec, change))
  if (!join || !isTrusted(join)) throw changedMeanwhile()
  await takeClaims(ctx, grant, join).catch(async (error) => {
    const isRefusal =
      isProblem(error) && ['grant_full', 'grant_revoked', 'not_found', 'name_taken'].includes(error.code)
    if (isRefusal && !isMember) await undo(ctx, node, join, before)
    throw error
  })
  await listWorker(cluster, join)
  await cluster.nodes.patch(name, { metadata: { uid, labels: { [LABEL.grant]: options.grant } } })
  ctx.note(auditFieldsOf(join))
  if (!isMember) {
    const what = `Node ${name} given to grant ${options.grant}${from ? ` from grant ${from}` : ''}`
    await recordEvent(ctx, subjectOf('NodeJoin', join), 'Adopted', describeAct(what, actOf(ctx, options.reason)))
  }
  return { dryRun: false, ...answer }
}
