import type { Facts } from '../../cluster/facts.ts'
import releases from '../releases.sh'
import { chooseRelease, releaseEgress, releaseMirror } from '../releases.ts'
import type { NodeSoftware } from '../types.ts'
import agent from './agent.sh'
import registries from './registries.sh'
import renewal from './renewal.sh'
import resetScript from './reset.sh'
import { k10Token } from './token.ts'

/** The agent of k3s or RKE2. `server` gives the URL that it registers at. */
export const agentSoftware = (name: string, own: string[], server: (facts: Facts) => string): NodeSoftware => ({
  name,
  // The server signs certificates itself, for whichever name the agent gives.
  usesCsr: false,
  upgrade: { ownTool: "Rancher's system-upgrade-controller" },
  modules: [releases, agent, registries, renewal, ...own],
  resetScript,
  credential: (token, facts) => ({ token: k10Token(token, facts.caCertificate), endpoint: server(facts) }),
  variables: (_cluster, facts, spec) => ({
    KJ_RELEASE: chooseRelease(name, facts.kubernetesVersion, facts, spec),
    KJ_RELEASE_MIRROR: releaseMirror(spec),
    KJ_AGENT_SERVER: server(facts),
  }),
  servers: (facts) => [server(facts)],
  egress: (_facts, spec) => releaseEgress(spec),
})
