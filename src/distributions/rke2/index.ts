import { bootstrapTokens } from '../../cluster/bootstrap-tokens.ts'
import type { Facts } from '../../cluster/facts.ts'
import { hostPort } from '../../lib/addresses.ts'
import childKubelet from '../child-kubelet.sh'
import { versionMarked } from '../evidence.ts'
import { agentSoftware } from '../k3s/agent.ts'
import { remainsOn } from '../k3s/remains.ts'
import { serversOf } from '../k3s/server/index.ts'
import { saveCommand } from '../paste.ts'
import type { Distribution } from '../types.ts'
import { checkControllerUser } from './check.ts'
import { allowForWindows, controllerPolicies, settingFields, TOKENS_POLICY } from './controller-user.ts'
import networkManager from './network-manager.sh'
import script from './rke2.sh'

/** Agents register at port 9345, not at the API's 6443. A `nodeEndpoint` with any other port is taken as it stands. */
function supervisor({ endpoint, settings }: Facts): string {
  const { hostname, port } = new URL(endpoint)
  return settings.nodeEndpoint && port !== '6443' ? endpoint : `https://${hostPort(hostname, 9345)}`
}

const agent = agentSoftware('rke2', [childKubelet, networkManager, script], supervisor)

export const rke2: Distribution = {
  name: 'rke2',
  detect: versionMarked('rke2'),
  software: [agent],
  controlPlane: serversOf(agent),
  tokens: bootstrapTokens,
  ownTokens: {
    unlisted:
      "The cluster's server and agent tokens never expire, and kubejoin can neither list nor end them. Change the server token with: rke2 token rotate",
  },
  passwordSecret: (nodeName) => `${nodeName}.node-password.rke2`,
  settings: settingFields,
  implied: allowForWindows,
  manifests: controllerPolicies,
  check: checkControllerUser,
  remains: remainsOn(
    'rke2',
    `, and can get any ServiceAccount's token wherever the policy ${TOKENS_POLICY} is not in force`,
  ),
  classic: {
    groups: ['system:bootstrappers:rke2:default-node-token'],
    signing: false,
    command: ({ token, endpoint }) =>
      `${saveCommand('/etc/rancher/rke2/config.yaml.d/50-kubejoin.yaml', JSON.stringify({ server: endpoint, token }))} && systemctl enable --now rke2-agent`,
  },
}
