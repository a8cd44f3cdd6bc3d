import { bootstrapTokens } from '../../cluster/bootstrap-tokens.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { type Facts, minorOf } from '../../cluster/facts.ts'
import { ifAllowed } from '../../kube/reads.ts'
import { lines, type Variables } from '../../lib/shell.ts'
import type { GrantSpec } from '../../model/grant.ts'
import { kubelet } from '../kubelet/index.ts'
import { bootstrapCredential, KUBELET_MODULES, kubeletEgress, kubeletVariables } from '../kubelet/shared.ts'
import loopbackApi from '../loopback-api.sh'
import type { Distribution, NodeSoftware } from '../types.ts'
import { readApiServerNames, readClientCa, readImageRepository, readKubeletConfig, readNetworking } from './config.ts'
import { kubeadmControlPlane } from './control-plane/index.ts'
import type { KubeadmSpec } from './fields.ts'
import { ignoredChecks, kubeadmFiles, V1BETA4_FROM } from './files.ts'
import steps from './kubeadm.sh'
import { readLoopbackPort } from './kubespray.ts'
import preflight from './preflight.sh'

const software: NodeSoftware = {
  name: 'kubeadm',
  usesCsr: true,
  upgrade: { ofWorkers: true, ownTool: 'kubeadm upgrade' },
  modules: [...KUBELET_MODULES, steps, preflight],
  resident: kubelet.resident,
  credential: bootstrapCredential,
  variables: async (cluster, { kubernetesVersion }, spec) => ({
    ...kubeletVariables(spec, await readKubeletConfig(cluster)),
    KJ_KUBEADM_PATCHES: (spec as KubeadmSpec).kubeadm?.patches ?? '',
    KJ_IGNORED_CHECKS: lines(ignoredChecks(spec, minorOf(kubernetesVersion))),
    KJ_IGNORED_CHECKS_ON_CGROUP_V1: lines(ignoredChecks(spec, minorOf(kubernetesVersion), true)),
    KJ_CLIENT_CA: (await readClientCa(cluster)) ?? '',
  }),
  render: kubeadmFiles,
  takes: {
    ...kubelet.takes,
    ignorePreflightErrors: 0,
    kubeadm: 0,
    'kubeadm.timeouts': V1BETA4_FROM,
    'kubeadm.parallelImagePulls': V1BETA4_FROM,
  },
  egress: kubeletEgress,
}

const plainKubelet: NodeSoftware = {
  ...kubelet,
  async render(plan, rendering) {
    const clusterDomain = (await readNetworking(rendering.cluster))?.dnsDomain ?? plan.spec.clusterDomain
    return kubelet.render({ ...plan, spec: { ...plan.spec, clusterDomain } }, rendering)
  },
}

async function clusterVariables(cluster: Cluster, facts: Facts, { role }: GrantSpec): Promise<Variables> {
  const { serviceSubnet, podSubnet, dnsDomain } = (await readNetworking(cluster)) ?? {}
  return {
    KJ_IMAGE_REPOSITORY: (await readImageRepository(cluster)) ?? '',
    // A control-plane node's own API server listens there.
    KJ_LOOPBACK_PORT: role === 'control-plane' ? '' : await readLoopbackPort(cluster, facts),
    KJ_FORWARDER: 'kubejoin-api',
    ...(serviceSubnet && { KJ_SERVICE_RANGES: lines(serviceSubnet.split(/ *, */)) }),
    ...(podSubnet && { KJ_POD_RANGES: lines(podSubnet.split(/ *, */)) }),
    ...(dnsDomain && { KJ_CLUSTER_DOMAIN: dnsDomain }),
  }
}

export const kubeadm: Distribution = {
  name: 'kubeadm',
  detect: async (cluster) => Boolean(await ifAllowed(cluster.configMaps('kube-system').get('kubeadm-config'))),
  software: [software, plainKubelet],
  modules: [loopbackApi],
  variables: clusterVariables,
  tokens: bootstrapTokens,
  controlPlane: kubeadmControlPlane(software),
  apiServerNames: readApiServerNames,
  classic: {
    groups: ['system:bootstrappers:kubeadm:default-node-token'],
    signing: true,
    command: ({ token, endpoint }, { caCertHashes }) =>
      [
        `kubeadm join ${endpoint.replace('https://', '')} --token ${token}`,
        ...caCertHashes.map((hash) => `--discovery-token-ca-cert-hash ${hash}`),
      ].join(' '),
    lima: ({ token, endpoint }, { caCertHashes, kubernetesVersion }) => ({
      template: 'k8s',
      params: {
        url: endpoint.replace('https://', ''),
        token,
        discoveryTokenCaCertHash: caCertHashes[0],
        release: `v1.${minorOf(kubernetesVersion)}`,
      },
    }),
  },
}
