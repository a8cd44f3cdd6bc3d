// A MicroK8s control-plane node. It takes the same token as a worker does, and MicroK8s hands it the keys itself.
import type { Cluster } from '../../../cluster/cluster.ts'
import { MICROK8S_CONTROL_PLANE_LABEL } from '../../../model/names.ts'
import { faultAmong, isSilent, listControlPlane } from '../../members.ts'
import type { ControlPlaneJoins, NodeSoftware } from '../../types.ts'
import { isMicrok8sControlPlane, runsApiServer } from '../control-plane.ts'
import { microk8sTokens } from '../tokens.ts'
import script from './join.sh'

async function listMembers(cluster: Cluster) {
  const labelled = await listControlPlane(cluster, MICROK8S_CONTROL_PLANE_LABEL)
  const isMember = await Promise.all(labelled.map((node) => isMicrok8sControlPlane(cluster, node)))
  return labelled.filter((_, index) => isMember[index])
}

export const microk8sMembers = (worker: NodeSoftware): ControlPlaneJoins => ({
  tokens: microk8sTokens,
  software: { ...worker, modules: [...worker.modules, script] },

  // Each worker runs a proxy that follows the API servers, so MicroK8s needs no load balancer.
  refuseUnfit: async () => {},

  faultOf: async (cluster, joining) => faultAmong(cluster, await listMembers(cluster), joining),

  async awaited(cluster, nodeName, node) {
    if (!node || isSilent(node)) return 'its Node has not registered'
    return (await runsApiServer(cluster, node)) ? undefined : `the API server on ${nodeName} has not reported`
  },

  leaving: (name) => [
    `kubectl drain ${name} --ignore-daemonsets`,
    `On ${name}, to leave the datastore and remove MicroK8s with the cluster's keys: kubejoin-reset`,
    `On another control-plane node: microk8s remove-node ${name}`,
  ],

  cleaningUp: (name, address) => [
    `On another control-plane node: microk8s remove-node ${address ?? name} --force`,
    `kubectl delete node ${name} --ignore-not-found`,
  ],
})
