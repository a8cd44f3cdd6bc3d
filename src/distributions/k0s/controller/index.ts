import { bootstrapTokens, type TokenStore } from '../../../cluster/bootstrap-tokens.ts'
import type { Cluster } from '../../../cluster/cluster.ts'
import { heartbeatsOf } from '../../../cluster/heartbeats.ts'
import type { Stored } from '../../../kube/collection.ts'
import { hostPort } from '../../../lib/addresses.ts'
import { flag, lines } from '../../../lib/shell.ts'
import { SECOND } from '../../../lib/time.ts'
import { CONTROLLER_USAGES } from '../../../manifests/control-plane.ts'
import { faultAmong, keepsPodsAway, listControlPlane, unfit } from '../../members.ts'
import type { ControlPlaneJoins } from '../../types.ts'
import { k0sToken } from '../token.ts'
import { k0sVariables, k0sWorker } from '../worker.ts'
import { forNewController, type K0sSpec, OWN_ADDRESS, parseConfig } from './config.ts'
import script from './join.sh'

interface ControllerLease extends Stored {
  spec: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number }
}

const LEASE_PREFIX = 'k0s-ctrl-'

/** A controller renews its Lease through its own API server, and so through its own etcd member. */
const controllerLeases = (cluster: Cluster) => heartbeatsOf<ControllerLease>(cluster)

/** A controller's Node has this label from the start. k0s adds the usual role label up to a minute later. */
const controllerNodes = (cluster: Cluster) => listControlPlane(cluster, 'node.k0sproject.io/role=control-plane')

const isRenewed = ({ spec: { renewTime = '', leaseDurationSeconds = 0 } }: ControllerLease, now: number) =>
  Date.parse(renewTime) + leaseDurationSeconds * SECOND > now

function configOf({ k0sController }: K0sSpec) {
  const config = parseConfig(k0sController?.config)
  if (config) return config
  throw unfit(
    "A k0s controller needs the same settings as the others. Give the grant one controller's file with: --k0s-config k0s.yaml",
  )
}

/** A controller's token authenticates nothing at the API server. It is good only for k0s's own join API. */
const tokens: TokenStore = {
  ...bootstrapTokens,
  put: (cluster, token) => bootstrapTokens.put(cluster, { ...token, groups: [], usages: CONTROLLER_USAGES }),
}

const joinApi = (endpoint: string, spec: K0sSpec) =>
  `https://${hostPort(new URL(endpoint).hostname, configOf(spec).spec.api?.k0sApiPort ?? 9443)}`

export const k0sControllers: ControlPlaneJoins = {
  tokens,

  software: {
    ...k0sWorker,
    // A controller signs its own kubelet's certificate.
    usesCsr: false,
    modules: [...k0sWorker.modules, script],
    credential(token, { endpoint, caCertificate }, _details, spec) {
      const server = joinApi(endpoint, spec as K0sSpec)
      return { token: k0sToken(token, { endpoint: server, caCertificate }, 'controller-bootstrap'), endpoint: server }
    },
    async variables(cluster, facts, spec: K0sSpec) {
      const nodes = await controllerNodes(cluster)
      return {
        ...k0sVariables(facts, spec),
        KJ_K0S_CONFIG: forNewController(configOf(spec)),
        KJ_K0S_OWN_ADDRESS: OWN_ADDRESS,
        KJ_K0S_ARGS: lines(spec.k0sController?.args),
        KJ_K0S_JOIN_API: joinApi(facts.endpoint, spec),
        KJ_WITHOUT_NODE: flag(nodes.length === 0),
        KJ_KEEP_PODS_AWAY: flag(keepsPodsAway(nodes)),
      }
    },
  },

  async refuseUnfit(_cluster, _facts, grant) {
    const { api, storage, network } = configOf(grant).spec
    if (storage?.type === 'kine' && !/^(mysql|postgres(ql)?|nats):/.test(storage.kine?.dataSource ?? ''))
      throw unfit(
        'This k0s keeps its data in SQLite, which no second controller can share. Move it to etcd or to a database server first.',
      )
    if (
      !api?.externalAddress &&
      !network?.controlPlaneLoadBalancing?.enabled &&
      !network?.nodeLocalLoadBalancing?.enabled
    )
      throw unfit(
        "The cluster has no stable control-plane endpoint. Set spec.api.externalAddress, or turn on one of k0s's load balancers, in every controller's k0s.yaml and in the grant's.",
      )
  },

  async faultOf(cluster, joining, now) {
    const [leases, nodes] = await Promise.all([controllerLeases(cluster).list(), controllerNodes(cluster)])
    // A controller that was stopped in good order has given its Lease up.
    const lapsed = leases.find(
      (lease) =>
        lease.metadata.name.startsWith(LEASE_PREFIX) &&
        lease.metadata.name !== LEASE_PREFIX + joining &&
        lease.spec.holderIdentity &&
        !isRenewed(lease, now),
    )?.metadata.name
    return lapsed
      ? `controller ${lapsed.slice(LEASE_PREFIX.length)} has stopped reporting. Bring it back. If it has left etcd, run: kubectl -n kube-node-lease delete lease ${lapsed}`
      : faultAmong(cluster, nodes, joining)
  },

  async awaited(cluster, nodeName, node, now) {
    const lease = await controllerLeases(cluster).get(LEASE_PREFIX + nodeName)
    if (!lease?.spec.holderIdentity || !isRenewed(lease, now))
      return `controller ${nodeName} has not reported through its API server`
    return node || (await controllerNodes(cluster)).length === 0 ? undefined : 'its Node has not registered'
  },

  leaving: (name) => [
    `If it has a Node: kubectl drain ${name} --ignore-daemonsets`,
    `On ${name}, to remove its etcd member and the cluster's keys: kubejoin-reset`,
    `kubectl delete node ${name} --ignore-not-found`,
  ],

  cleaningUp: (name, address = 'ITS_ADDRESS') => [
    `On another controller, if "k0s etcd member-list" shows it: k0s etcd leave --peer-address ${address}`,
    `kubectl -n kube-node-lease delete lease ${LEASE_PREFIX}${name} --ignore-not-found`,
    `kubectl delete node ${name} --ignore-not-found`,
  ],
}
