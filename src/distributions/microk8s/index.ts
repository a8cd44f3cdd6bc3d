import { minorOf } from '../../cluster/facts.ts'
import { DROP_INS_FROM, dropInFlags, flagWords, labelFlags, taintFlags } from '../node-plan.ts'
import checks from '../release-checks.sh'
import type { Distribution, NodeSoftware } from '../types.ts'
import { looksLikeMicrok8s } from './control-plane.ts'
import type { Microk8sSpec } from './fields.ts'
import { microk8sManifests } from './manifests.ts'
import { microk8sMembers } from './member/index.ts'
import script from './microk8s.sh'
import reset from './reset.sh'
import { microk8sSettings, settingFields } from './settings.ts'
import { agentToken, microk8sTokens } from './tokens.ts'
import update from './update.sh'

const software: NodeSoftware = {
  name: 'microk8s',
  usesCsr: false,
  upgrade: { ownTool: 'snap refresh microk8s --channel' },
  // A join overwrites the kubelet's arguments with the control plane's.
  configuredByService: true,
  modules: [script, checks, update],
  hasOwnKeys: true,
  resident: [reset],
  credential(token, { settings }, { address, fingerprint }) {
    const agent = `${address}:${microk8sSettings(settings).agentPort}`
    // `add-node` prints 12 digits of the fingerprint; `join` checks as many as it is given.
    return { token: `${agent}/${agentToken(token)}/${fingerprint}`, endpoint: `https://${agent}` }
  },
  variables: (_cluster, { settings, kubernetesVersion }, { snap }: Microk8sSpec) => ({
    KJ_AGENT_PORT: microk8sSettings(settings).agentPort,
    KJ_SNAP_CHANNEL: snap?.channel ?? `1.${minorOf(kubernetesVersion)}/stable`,
    KJ_SNAP_STORE_URL: snap?.storeProxy?.url.replace(/\/+$/, '') ?? '',
    KJ_SNAP_STORE_ID: snap?.storeProxy?.id ?? '',
  }),
  render(plan) {
    const own = { 'node-ip': plan.addresses.join(','), ...labelFlags(plan), ...taintFlags(plan) }
    const flags = flagWords({ ...own, ...plan.flags, ...dropInFlags(plan) })
    return { 'kubelet-flags': ['', '# kubejoin', ...flags, ''].join('\n') }
  },
  takes: { kubeletConfig: DROP_INS_FROM },
  servers: ({ endpoint, settings }) => [
    `https://${new URL(endpoint).hostname}:${microk8sSettings(settings).agentPort}`,
  ],
  egress: (_facts, { snap }: Microk8sSpec) =>
    snap?.storeProxy
      ? [snap.storeProxy.url]
      : ['https://api.snapcraft.io', 'https://canonical-bos01.cdn.snapcraftcontent.com'],
}

export const microk8s: Distribution = {
  name: 'microk8s',
  detect: looksLikeMicrok8s,
  software: [software],
  tokens: microk8sTokens,
  controlPlane: microk8sMembers(software),
  ownTokens: {
    unlisted:
      'Tokens from microk8s add-node are in files on each control-plane node, where kubejoin can neither list nor end them. See /var/snap/microk8s/current/credentials/*cluster-tokens.txt',
  },
  classic: { groups: [], signing: false, command: ({ token }) => `microk8s join ${token} --worker` },
  settings: settingFields,
  manifests: microk8sManifests,
  warnings: [
    "Any MicroK8s token is as strong as cluster-admin: its holder can join as a control-plane node and take the cluster's keys. So is a pass, and so is the service. Keep grants short, and open the agent's port only to the nodes' network.",
  ],
}
