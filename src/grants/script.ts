import { findGrant, validGrant } from '../auth/grants.ts'
import type { Cluster } from '../cluster/cluster.ts'
import { readServiceAddress } from '../cluster/settings.ts'
import { readState } from '../cluster/state.ts'
import { controlPlaneOf, readGrantTarget, readTarget } from '../distributions/target.ts'
import type { Target } from '../distributions/types.ts'
import type { Action } from '../machine/actions/table.ts'
import { renderScript } from '../machine/render.ts'
import type { GrantSpec } from '../model/grant.ts'

/** What a grant's machines run, whether or not the cluster would take another of them now. */
async function readSoftware(cluster: Cluster, { nodeSoftware, role }: GrantSpec): Promise<Target> {
  const target = await readTarget(cluster, nodeSoftware)
  return role === 'control-plane' ? { ...target, software: controlPlaneOf(target.distribution.name).software } : target
}

/** One action's script, for an admin. An action that holds no pass also serves a grant that has ended. */
export async function scriptOf(cluster: Cluster, name: string, action: Action, pass = ''): Promise<string> {
  const { spec } = validGrant(await findGrant(cluster, name))
  const [target, address, { clusterId }] = await Promise.all([
    (action.holdsPass ? readGrantTarget : readSoftware)(cluster, spec),
    readServiceAddress(cluster),
    readState(cluster),
  ])
  return renderScript(cluster, { ...address, pass, grantName: name, spec }, target, clusterId, action)
}
