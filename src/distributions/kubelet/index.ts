import type { Cluster } from '../../cluster/cluster.ts'
import { readClusterIPs } from '../../cluster/network.ts'
import { DROP_INS_FROM } from '../node-plan.ts'
import type { NodeSoftware } from '../types.ts'
import etcd from './etcd.sh'
import { plainKubeletFiles } from './files.ts'
import steps from './kubelet.sh'
import reset from './reset.sh'
import resetControlPlane from './reset-control-plane.sh'
import { bootstrapCredential, KUBELET_MODULES, kubeletEgress, kubeletVariables } from './shared.ts'
import unit from './unit.sh'

/** The addresses of the cluster's DNS Service. None if it has no Service of the usual name. */
export const readClusterDns = (cluster: Cluster) => readClusterIPs(cluster, 'kube-system', 'kube-dns')

/** A kubelet with nothing round it, for clusters whose own tools cannot run on the machine. */
export const kubelet: NodeSoftware = {
  name: 'kubelet',
  usesCsr: true,
  upgrade: { ofWorkers: true, ownTool: "the cluster's own tools" },
  modules: [...KUBELET_MODULES, steps],
  resident: [unit, etcd, resetControlPlane, reset],
  credential: bootstrapCredential,
  variables: (_cluster, _facts, spec) => kubeletVariables(spec),
  render: async (plan, { cluster }) => plainKubeletFiles(plan, await readClusterDns(cluster)),
  takes: { kubeletConfig: DROP_INS_FROM },
  egress: kubeletEgress,
}
