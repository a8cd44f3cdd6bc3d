// A server of k3s or RKE2. It joins with the cluster's static server token, which kubejoin can neither limit nor revoke.
import type { TokenStore } from '../../../cluster/bootstrap-tokens.ts'
import { readSecrets } from '../../../cluster/secrets.ts'
import { flag, joinField, type ValuesOf } from '../../../lib/grant-field.ts'
import * as shell from '../../../lib/shell.ts'
import type { GrantSpec } from '../../../model/grant.ts'
import { SecretRef } from '../../../model/secrets.ts'
import {
  CONTROL_PLANE_ROLE,
  conditionOf,
  faultAmong,
  isSilent,
  listControlPlane,
  requireStatedEndpoint,
  unfit,
} from '../../members.ts'
import type { ControlPlaneJoins, NodeSoftware } from '../../types.ts'
import { bundleHash } from '../token.ts'
import script from './join.sh'
import comparison from './shared-settings.sh'
import { sharedSettings, sharedTaints } from './shared-settings.ts'

export const serverFields = {
  serverTokenFrom: joinField(
    SecretRef.optional().describe('The server token of k3s or RKE2. It is for a grant whose role is control-plane.'),
    flag('--server-token-from <secret/key>', 'the Secret that holds the server token of k3s or RKE2', {
      value: 'secretRef',
    }),
  ),
}
type ServerSpec = GrantSpec & ValuesOf<typeof serverFields>

const ETCD_ROLE = 'node-role.kubernetes.io/etcd'

/** The password in a server token, which is `K10HASH::server:PASSWORD` or the password alone. */
const passwordIn = (token: string) => /^(?:K10[0-9a-f]*::server:|(?!K10))([ -~]+)$/.exec(token)?.[1]

/** Nothing is stored. The token is read from its Secret only now, when the machine has its turn. */
const tokens: TokenStore = {
  secretLength: 16,
  async put(cluster, _token, spec) {
    const { values, faults } = await readSecrets(cluster, { serverTokenFrom: (spec as ServerSpec).serverTokenFrom })
    const password = passwordIn(values.get('serverTokenFrom')?.toString() ?? '')
    if (password) return { outcome: 'stored', details: { password } }
    const reason =
      'serverTokenFrom refers to something other than a server token. Use the file "token" in the directory of a server.'
    return { outcome: 'pending', reason: faults[0] ?? reason }
  },
  remove: async () => {},
}

export const serversOf = (agent: NodeSoftware): ControlPlaneJoins => ({
  tokens,

  software: {
    ...agent,
    modules: [...agent.modules, comparison, script],
    credential: (token, facts, { password }) => ({
      token: `K10${bundleHash(facts.caCertificate)}::server:${password}`,
      endpoint: agent.credential(token, facts, {}).endpoint,
    }),
    async variables(cluster, facts, spec) {
      const [nodes, members] = await Promise.all([listControlPlane(cluster), listControlPlane(cluster, ETCD_ROLE)])
      return {
        ...(await agent.variables?.(cluster, facts, spec)),
        KJ_EMBEDDED_ETCD: shell.flag(members.length > 0),
        KJ_SHARED_SETTINGS: shell.lines(sharedSettings(agent.name, nodes)),
        KJ_SHARED_TAINTS: shell.lines(sharedTaints(nodes)),
      }
    },
  },

  async refuseUnfit(cluster, facts, { serverTokenFrom }: ServerSpec) {
    if (!serverTokenFrom)
      throw unfit(
        `A server of ${agent.name} needs the cluster's server token. Put /var/lib/rancher/${agent.name}/server/token into a Secret in namespace kubejoin-secrets, and name it with: --server-token-from SECRET/KEY`,
      )
    requireStatedEndpoint(facts, await listControlPlane(cluster))
  },

  async faultOf(cluster, joining) {
    const nodes = await Promise.all([listControlPlane(cluster), listControlPlane(cluster, ETCD_ROLE)])
    return faultAmong(cluster, nodes.flat(), joining)
  },

  // A server's kubelet talks to its own API server, so a Node that reports shows that this answers.
  async awaited(cluster, _nodeName, node) {
    if (node?.metadata.labels?.[CONTROL_PLANE_ROLE] === undefined || isSilent(node))
      return 'its Node has not registered as a server'
    const isEmbedded = (await listControlPlane(cluster, ETCD_ROLE)).length > 0
    return !isEmbedded || conditionOf(node, 'EtcdIsVoter') === 'True' ? undefined : 'its etcd member is not a voter'
  },

  leaving: (name) => [
    `kubectl drain ${name} --ignore-daemonsets`,
    `While it still runs, to remove its etcd member: kubectl delete node ${name}`,
    `On ${name}, to delete the cluster's keys and the server token: kubejoin-reset`,
  ],

  cleaningUp: (name) => [
    `To remove its etcd member: kubectl delete node ${name} --ignore-not-found`,
    `Wait five minutes, after which ${agent.name} drops a learner that has made no progress`,
  ],
})
