import { findGrant, validGrant } from '../auth/grants.ts'
import type { Cluster } from '../cluster/cluster.ts'
import { readServiceAddress } from '../cluster/settings.ts'
import { controlPlaneOf, readTarget } from '../distributions/target.ts'
import { ACTIONS } from '../machine/actions/table.ts'
import { renderScript } from '../machine/render.ts'

/** The script that replaces the guard and the reset on a grant's nodes. Nodes outlive their grant, so one that has ended will do. */
export async function guardScriptOf(cluster: Cluster, name: string): Promise<string> {
  const { spec } = validGrant(await findGrant(cluster, name))
  const [target, address] = await Promise.all([readTarget(cluster, spec.nodeSoftware), readServiceAddress(cluster)])
  const { software } = spec.role === 'control-plane' ? controlPlaneOf(target.distribution.name) : target
  const stub = { ...address, pass: '', grantName: name, spec }
  return renderScript(cluster, stub, { ...target, software }, '', ACTIONS.guard)
}
