import type { Facts } from '../../cluster/facts.ts'
import { labelTexts, taintTexts } from '../../model/labels.ts'
import { flagWords, type NodePlan, yamlOf } from '../node-plan.ts'
import checks from '../release-checks.sh'
import releases from '../releases.sh'
import { chooseRelease, releaseEgress, releaseMirror } from '../releases.ts'
import softwareRelease from '../software-release.sh'
import type { NodeSoftware } from '../types.ts'
import agent from './agent.sh'
import registries from './registries.sh'
import renewal from './renewal.sh'
import reset from './reset.sh'
import { k10Token } from './token.ts'
import update from './update.sh'

/** A key's "+" adds to what the machine's own configuration lists. */
function agentConfig({ name, addresses, labels, taints, flags, facts, spec }: NodePlan, own: object): string {
  const lists = {
    'node-label+': labelTexts(labels),
    'node-taint+': taintTexts(taints),
    'kubelet-arg+': flagWords(flags, ''),
  }
  return yamlOf({
    'node-name': name,
    'node-ip': addresses.join(','),
    'node-external-ip': spec.nodeExternalIP && facts.externalAddresses?.join(','),
    ...Object.fromEntries(Object.entries(lists).filter(([, items]) => items.length > 0)),
    ...own,
  })
}

/** The agent of k3s or RKE2. `server` gives the URL that it registers at. */
export const agentSoftware = (
  name: string,
  own: string[],
  server: (facts: Facts) => string,
  ownSettings: (plan: NodePlan) => object = () => ({}),
): NodeSoftware => ({
  name,
  // The server signs certificates itself, for whichever name the agent gives.
  usesCsr: false,
  upgrade: { ownTool: "Rancher's system-upgrade-controller" },
  modules: [releases, softwareRelease, agent, registries, renewal, checks, update, ...own],
  resident: [reset],
  credential: (token, facts) => ({ token: k10Token(token, facts.caCertificate), endpoint: server(facts) }),
  variables: (_cluster, facts, spec) => ({
    KJ_RELEASE: chooseRelease(name, facts.kubernetesVersion, facts, spec),
    KJ_RELEASE_MIRROR: releaseMirror(spec),
    KJ_AGENT_SERVER: server(facts),
  }),
  render: (plan) => ({ 'agent-config': agentConfig(plan, ownSettings(plan)) }),
  // Earlier agents set the kubelet up with flags, which a drop-in cannot override.
  takes: { kubeletConfig: 32, nodeExternalIP: 0 },
  servers: (facts) => [server(facts)],
  egress: (_facts, spec) => releaseEgress(spec),
})
