import type { Cluster } from '../../../cluster/cluster.ts'
import { hostPort } from '../../../lib/addresses.ts'
import { lines } from '../../../lib/shell.ts'
import { layOver } from '../../../model/labels.ts'
import etcdCalls from '../../kubelet/etcd.sh'
import { bootstrapCredential } from '../../kubelet/shared.ts'
import {
  CONTROL_PLANE_ROLE,
  keepsPodsAway,
  listControlPlane,
  mixedVersions,
  refuseOwnAddress,
  silentAmong,
  unfit,
} from '../../members.ts'
import type { ControlPlaneJoins, NodeSoftware } from '../../types.ts'
import { readClientCa, readClusterConfiguration } from '../config.ts'
import type { KubeadmSpec } from '../fields.ts'
import { kubeadmFiles } from '../files.ts'
import { advertisedBy, clientUrlOf, imageOf, readComponents, unreadyOn } from './components.ts'
import script from './join.sh'
import { certificateKeyOf, listUploads, tokenOf, tokensWithKeys } from './keys.ts'

const SET_ENDPOINT =
  "Put a load balancer or a virtual address before the control plane, add it to the API server's certificate, and set it as controlPlaneEndpoint in ConfigMap kube-system/kubeadm-config."

async function readControlPlane(cluster: Cluster) {
  const [config, nodes] = await Promise.all([readClusterConfiguration(cluster), listControlPlane(cluster)])
  const names = nodes.map(({ metadata }) => metadata.name)
  return { config, nodes, names, isStacked: !config?.etcd?.external, ...(await readComponents(cluster, names)) }
}

const ETCDCTL =
  'kubectl -n kube-system exec etcd-OTHER_NODE -- etcdctl --cacert /etc/kubernetes/pki/etcd/ca.crt --cert /etc/kubernetes/pki/etcd/server.crt --key /etc/kubernetes/pki/etcd/server.key'

export const kubeadmControlPlane = (worker: NodeSoftware): ControlPlaneJoins => ({
  tokens: tokensWithKeys,
  listUploads,

  software: {
    ...worker,
    modules: [...worker.modules, etcdCalls, script],
    credential: (token, facts) => ({
      ...bootstrapCredential(tokenOf(token), facts),
      certificateKey: certificateKeyOf(token),
    }),
    async variables(cluster, facts, spec) {
      const { config, isStacked, etcd } = await readControlPlane(cluster)
      return {
        ...(await worker.variables?.(cluster, facts, spec)),
        // kubeadm puts the cluster's CA there itself.
        ...(config?.certificatesDir &&
          (await readClientCa(cluster))?.startsWith(`${config.certificatesDir}/`) && { KJ_CLIENT_CA: '' }),
        KJ_PKI: config?.certificatesDir ?? '/etc/kubernetes/pki',
        KJ_ETCD_DIR: isStacked ? (config?.etcd?.local?.dataDir ?? '/var/lib/etcd') : '',
        KJ_ETCD_URLS: lines(etcd.flatMap((pod) => clientUrlOf(pod) ?? [])),
      }
    },
    async render(plan, rendering) {
      const { nodes, apiServers } = await readControlPlane(rendering.cluster)
      const others = apiServers[0] ? Number(advertisedBy(apiServers[0]).port) : 6443
      const bindPort = (plan.spec as KubeadmSpec).kubeadm?.bindPort ?? others
      const role = keepsPodsAway(nodes) ? [{ key: CONTROL_PLANE_ROLE, effect: 'NoSchedule' as const }] : []
      const { taints = [] } = layOver({ taints: role }, plan)
      return kubeadmFiles({ ...plan, taints }, rendering, {
        certificateKey: rendering.credential?.certificateKey,
        localAPIEndpoint: { advertiseAddress: plan.addresses[0], bindPort },
      })
    },
  },

  async refuseUnfit(cluster, facts) {
    const { config, nodes, apiServers } = await readControlPlane(cluster)
    if (!config?.controlPlaneEndpoint) throw unfit(`The cluster has no stable control-plane endpoint. ${SET_ENDPOINT}`)
    const own = apiServers.map((pod) => advertisedBy(pod).address)
    refuseOwnAddress(`https://${config.controlPlaneEndpoint}`, nodes, own, SET_ENDPOINT)
    refuseOwnAddress(facts.endpoint, nodes, own, `Run: kubejoin install --node-endpoint ${config.controlPlaneEndpoint}`)
  },

  async faultOf(cluster, joining) {
    const { config, nodes, names, isStacked, ...components } = await readControlPlane(cluster)
    const others = names.filter((name) => name !== joining)
    if (others.length === 0)
      return `no Node has the label ${CONTROL_PLANE_ROLE}, so there is none to take the keys from`
    const fault =
      silentAmong(nodes, joining) ?? others.map((name) => unreadyOn(name, components, isStacked)).find(Boolean)
    if (fault) return fault
    // kubeadm starts the version in its ConfigMap, whatever the others run.
    const tags = components.apiServers.flatMap((pod) => /:(v\d+\.\d+\.\d+)/.exec(imageOf(pod))?.[1] ?? [])
    return mixedVersions(cluster, [config?.kubernetesVersion, ...tags])
  },

  async awaited(cluster, nodeName, node) {
    // kubeadm sets the label only after etcd has made the new member a voter.
    if (node?.metadata.labels?.[CONTROL_PLANE_ROLE] === undefined)
      return 'kubeadm has not marked its Node as control plane'
    const [config, components] = await Promise.all([
      readClusterConfiguration(cluster),
      readComponents(cluster, [nodeName]),
    ])
    return unreadyOn(nodeName, components, !config?.etcd?.external)
  },

  leaving: (name) => [
    `kubectl drain ${name} --ignore-daemonsets`,
    `On ${name}, to remove its etcd member and the cluster's keys: kubejoin-reset`,
    `kubectl delete node ${name}`,
  ],

  cleaningUp: (name, address) => [
    `With stacked etcd, find the id of ${address ? `https://${hostPort(address, 2380)}` : name} with: ${ETCDCTL} member list`,
    'If it is listed, run that again with: member remove ID',
    `kubectl delete node ${name} --ignore-not-found`,
  ],
})
