import { quote } from 'shlex'
import { bootstrapTokens } from '../../cluster/bootstrap-tokens.ts'
import { versionMarked } from '../evidence.ts'
import type { NodePlan } from '../node-plan.ts'
import type { Distribution } from '../types.ts'
import { agentSoftware } from './agent.ts'
import script from './k3s.sh'
import { remainsOn } from './remains.ts'
import { serversOf } from './server/index.ts'

// Flannel would otherwise take the default route's interface, whatever the node's address.
const flannelSettings = ({ facts }: NodePlan) => ({ 'flannel-iface': facts.interface })

const agent = agentSoftware('k3s', [script], ({ endpoint }) => endpoint, flannelSettings)

export const k3s: Distribution = {
  name: 'k3s',
  detect: versionMarked('k3s'),
  software: [agent],
  controlPlane: serversOf(agent),
  tokens: bootstrapTokens,
  ownTokens: {
    unlisted:
      "The cluster's server and agent tokens never expire, and kubejoin can neither list nor end them. Change the server token with: k3s token rotate",
  },
  passwordSecret: (nodeName) => `${nodeName}.node-password.k3s`,
  remains: remainsOn('k3s'),
  classic: {
    groups: ['system:bootstrappers:k3s:default-node-token'],
    signing: false,
    command: ({ token, endpoint }, { kubernetesVersion }) =>
      `curl -fsSL https://get.k3s.io | INSTALL_K3S_VERSION=${quote(kubernetesVersion)} K3S_URL=${quote(endpoint)} K3S_TOKEN=${token} sh -`,
    lima: ({ token, endpoint }) => ({ template: 'k3s', params: { url: endpoint, token } }),
  },
}
