import { stateOf } from '../auth/grants.ts'
import type { Context } from '../cluster/context.ts'
import { readEvicted, readState } from '../cluster/state.ts'
import { isSilent } from '../distributions/members.ts'
import { updateLists } from '../joins/certificates/hand-over.ts'
import { isHeldBy, nameClaim } from '../joins/claims/leases.ts'
import { forgetControlPlane, wasControlPlane } from '../joins/claims/reserved-names.ts'
import { joinsNamed } from '../joins/find.ts'
import type { KubeNode } from '../kube/objects.ts'
import { ifAllowed } from '../kube/reads.ts'
import { Problem } from '../lib/problems.ts'
import { holdsClaims, isTrusted } from '../model/join.ts'
import { statefulPodsOn } from './drain.ts'
import { type EvictOptions, takenOver } from './evict.ts'
import { holdersAmong } from './holder.ts'
import { reuseNote, unknownCertificate } from './old-certificates.ts'
import { affected, type NodeOutcome, type Occupancy, outcomeOf, POD_NOTE } from './outcome.ts'
import { clearPassword, hasPassword, passwordSecretOf } from './password.ts'
import { readWorker, vacate } from './vacate.ts'

export interface RemoveOptions extends EvictOptions {
  /** Refuse if another Node has the name by now. */
  uid?: string
  /** The admin's word that the Node's pods have stopped. */
  machineIsOff?: boolean
}

const notesFor = async (ctx: Context, name: string) => [
  POD_NOTE,
  `Until another machine has the name, the old one's kubelet registers again when it restarts. To keep it out, use: kubejoin node evict ${name}`,
  await reuseNote(ctx),
]

/** A machine that only prepares under the name may be the replacement, so its place is left to it unless `withPlaces`. */
async function readOccupancy(ctx: Context, name: string, withPlaces: boolean) {
  const [node, history] = await Promise.all([readWorker(ctx, name), joinsNamed(ctx, name)])
  const claim = history.length > 0 ? await ctx.cluster.claims.get(nameClaim(name)) : undefined
  const placed = withPlaces ? holdersAmong(history, node).filter((join) => !holdsClaims(join)) : []
  const joins = history.filter((join) => isTrusted(join) || isHeldBy(claim, join) || placed.includes(join))
  const occupancy: Occupancy = { name, node, joins }
  return { occupancy, history }
}

/** Only an admin's own kubeconfig can see pods. The service may not, and its answer says what becomes of them. */
async function refuseRunningTwice({ cluster }: Context, { metadata: { name } }: KubeNode): Promise<void> {
  const [pod] = (cluster.identity !== 'service' && (await ifAllowed(statefulPodsOn(cluster, name)))) || []
  if (pod)
    throw new Problem(
      'conflict',
      `Node "${name}" has a StatefulSet's pod, ${pod}, which would be started elsewhere while it may still run there. Drain the node with: kubejoin node retire ${name}. Or switch its machine off, and add --machine-is-off.`,
    )
}

async function freeName(ctx: Context, name: string, deed: 'Removed' | 'Replaced', options: RemoveOptions) {
  const { cluster } = ctx
  const { reason, dryRun, uid, machineIsOff } = options
  const [{ occupancy, history }, secret, state] = await Promise.all([
    readOccupancy(ctx, name, deed === 'Removed' && !uid),
    passwordSecretOf(cluster, name),
    readState(cluster),
  ])
  const wasReserved = wasControlPlane(state, name, ctx.now())
  if (!occupancy.node && history.length === 0 && !wasReserved && !(secret && (await hasPassword(cluster, secret))))
    throw new Problem('not_found', `No Node and no join has the name "${name}". See them with: kubectl get nodes`)
  const found = affected(occupancy)
  // A replacement has the name from its mint, before it has a Node.
  const hasMadeWay = history.some(({ status }) => status.released && status.nodeUid === uid)
  if (uid && (found.uid ? found.uid !== uid : hasMadeWay && found.joins.length > 0)) throw takenOver(name)
  // Whoever replaces a node says that its machine was re-imaged. Only a kubelet that still reports contradicts that.
  const { node } = occupancy
  if (node && !machineIsOff && (deed === 'Removed' || !isSilent(node))) await refuseRunningTwice(ctx, node)
  const told = {
    nodes: [found],
    notes: await notesFor(ctx, name),
    warnings: [
      ...(found.ready ? [`Node "${name}" is Ready, so its machine may still be running.`] : []),
      ...(await unknownCertificate(ctx, name, history, occupancy.node)),
    ],
  }
  if (dryRun) return outcomeOf({ ...told, dryRun })
  await vacate(ctx, occupancy, deed, reason)
  if (history.length > 0) await updateLists(cluster, ctx.now(), name)
  if (wasReserved) await forgetControlPlane(cluster, name)
  if (!secret || (await clearPassword(cluster, secret))) return outcomeOf(told)
  const detail = `The old node password is left, and a new machine is refused while it is. Delete it with: kubectl -n kube-system delete secret ${secret}`
  return outcomeOf({ ...told, failed: [{ name, detail }] })
}

/** Deletes a Node, and frees its name and its place. */
export const removeNode = (ctx: Context, name: string, options: RemoveOptions): Promise<NodeOutcome> =>
  freeName(ctx, name, 'Removed', options)

/** Removes a node for the sake of a namesake, so it also looks at what else would keep that machine out. */
export async function replaceNode(ctx: Context, name: string, options: RemoveOptions): Promise<NodeOutcome> {
  if (Object.hasOwn(await readEvicted(ctx.cluster), name))
    throw new Problem(
      'conflict',
      `Node "${name}" was evicted. Give the new machine another name, or run: kubejoin node readmit ${name}`,
    )
  const outcome = await freeName(ctx, name, 'Replaced', options)
  const grantName = outcome.nodes[0]?.joins[0]?.grant
  if (!grantName) return outcome
  const grant = await ctx.cluster.grants.get(grantName)
  const state = grant ? stateOf(grant, ctx.now()).state : 'deleted'
  const lapsed = `Grant "${grantName}" is ${state}, so the old user-data will not join. Give the machine another grant's.`
  return state === 'active' ? outcome : { ...outcome, warnings: [...outcome.warnings, lapsed] }
}
