import type { Cluster } from '../../cluster/cluster.ts'
import { readClusterIPs } from '../../cluster/network.ts'
import { lines } from '../../lib/shell.ts'
import type { NodeSoftware } from '../types.ts'
import etcd from './etcd.sh'
import steps from './kubelet.sh'
import reset from './reset.sh'
import resetControlPlane from './reset-control-plane.sh'
import { bootstrapCredential, KUBELET_MODULES, kubeletEgress, kubeletVariables } from './shared.ts'

/** The addresses of the cluster's DNS Service. None if it has no Service of the usual name. */
export const readClusterDns = (cluster: Cluster) => readClusterIPs(cluster, 'kube-system', 'kube-dns')

/** A kubelet with nothing round it, for clusters whose own tools cannot run on the machine. */
export const kubelet: NodeSoftware = {
  name: 'kubelet',
  usesCsr: true,
  upgrade: { ofWorkers: true, ownTool: "the cluster's own tools" },
  modules: [...KUBELET_MODULES, steps],
  resetScript: [etcd, resetControlPlane, reset].join('\n'),
  credential: bootstrapCredential,
  variables: async (cluster, _facts, spec) => ({
    ...kubeletVariables(spec),
    KJ_CLUSTER_DNS: lines(await readClusterDns(cluster)),
  }),
  egress: kubeletEgress,
}
