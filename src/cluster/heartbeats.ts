// A running kubelet renews a Lease of its Node's name every few seconds, whether or not the Node is ready.
import type { Stored } from '../kube/collection.ts'
import { SECOND } from '../lib/time.ts'
import { NODE_LEASE_NAMESPACE } from '../model/names.ts'
import type { Cluster } from './cluster.ts'

export interface Heartbeat extends Stored {
  spec?: { renewTime?: string; leaseDurationSeconds?: number }
}

const DEFAULT_LEASE_SECONDS = 40

export const heartbeatsOf = <T extends Stored = Heartbeat>(cluster: Cluster) =>
  cluster.of<T>({
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    path: `/apis/coordination.k8s.io/v1/namespaces/${NODE_LEASE_NAMESPACE}/leases`,
  })

/** Whether the Lease was renewed within this many milliseconds, or else within its own duration. */
export function isBeating(lease: Heartbeat | undefined, now: number, within?: number): boolean {
  const { renewTime = '', leaseDurationSeconds = DEFAULT_LEASE_SECONDS } = lease?.spec ?? {}
  // The machine writes the time by its own clock. A time far in the future must not keep a dead Node for good.
  return Math.abs(now - Date.parse(renewTime)) < (within ?? leaseDurationSeconds * SECOND)
}

export const kubeletRuns = async (cluster: Cluster, nodeName: string, now: number, within?: number) =>
  isBeating(await heartbeatsOf(cluster).get(nodeName), now, within)
