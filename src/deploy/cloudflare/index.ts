import { kubeconfigOf } from '../../kubeconfig/credential.ts'
import { printKubeconfig } from '../../kubeconfig/format.ts'
import { Problem } from '../../lib/problems.ts'
import { someOf } from '../../lib/text.ts'
import { suffixOf } from '../../runtimes/workers/connect.ts'
import type { Member, Outline, Plan, Platform, PlatformOptions, Target } from '../platform.ts'
import { detachDomains, planAddresses } from './addresses.ts'
import { type Account, explain, openAccount } from './client.ts'
import { namespaceOf, planConnector, removeConnector, runConnector, waitForRollout } from './cloudflared.ts'
import { planPolicy, waitOrWithdraw } from './network-policy.ts'
import { FOR_TUNNEL, FOR_VPC_SERVICE, type Permissions, permissionsFor, readPermissions } from './permissions.ts'
import { originOf, type Route, requirePublic, routeOf, serverOf, wayOf } from './route.ts'
import {
  deleteCertificates,
  deleteTunnel,
  deleteVpcService,
  ensureTunnel,
  ensureVpcService,
  routeName,
  usersOfTunnel,
} from './vpc-service.ts'
import {
  type Binding,
  deleteStorage,
  deleteWorker,
  findWorker,
  readConfig,
  rebindWorker,
  storageTitle,
  uploadWorker,
  type Worker,
} from './worker.ts'

export interface CloudflareOptions extends PlatformOptions {
  account?: string
  /** The id of a tunnel that the admin runs. */
  tunnel?: string
}

/** The account and the deployment, as `find` found them. */
interface Session extends Omit<CloudflareOptions, 'account'> {
  account: Account
  permissions: Permissions
  members: { name: string; id: string }[]
}

const ON_HOST_NETWORK =
  "cloudflared is on the host's network, where no NetworkPolicy limits what the tunnel can reach. Run this again once a node is ready."

const ACCESS_TOKEN = ['CF_ACCESS_CLIENT_ID', 'CF_ACCESS_CLIENT_SECRET']

const bindingsOf = (member: string) =>
  ['KUBEJOIN_KUBECONFIG', 'KUBEJOIN_VPC', ...ACCESS_TOKEN].map((name) => name + suffixOf(member))

/** The Access service token in the environment, for an API server that Cloudflare Access guards. */
function accessBindings(member: string): Binding[] {
  const given = ACCESS_TOKEN.map((name) => ({ name: name + suffixOf(member), text: process.env[name]?.trim() ?? '' }))
  if (given.every(({ text }) => text)) return given.map((secret) => ({ type: 'secret_text', ...secret }))
  if (!given.some(({ text }) => text)) return []
  throw new Problem('invalid_request', `${ACCESS_TOKEN.join(' and ')} go together. Set the missing one.`)
}

function requireOwnBindings({ members }: Session, member: string): void {
  const twin = members.find(({ name }) => name !== member && suffixOf(name) === suffixOf(member))
  if (twin)
    throw new Problem(
      'conflict',
      `"${member}" and "${twin.name}" would share their bindings. Give another --cluster-name.`,
    )
}

/** The VPC Services that use a tunnel which this command made. While there are any, it and its cloudflared stay. */
const usersOf = async ({ account, permissions }: Session, tunnel: string) =>
  permissions.has([...FOR_TUNNEL, ...FOR_VPC_SERVICE]) ? usersOfTunnel(account, tunnel) : []

/** The clusters whose kubeconfig the admin has added to the Worker as a secret, by the names that their secrets imply. */
function addedByHand({ members, bindings }: Worker): Member[] {
  const own = members.flatMap(({ name }) => bindingsOf(name))
  return bindings
    .filter((binding) => /^KUBEJOIN_KUBECONFIG(_|$)/.test(binding) && !own.includes(binding))
    .map((binding) => ({ name: binding.slice('KUBEJOIN_KUBECONFIG_'.length).toLowerCase() || 'default' }))
}

async function plan(session: Session, { cluster, ...member }: Target, earlier?: Route): Promise<Plan<Route>> {
  const { account, permissions, name, dist, progress } = session
  const route = routeOf(session, earlier)
  const way = wayOf(route)
  permissions.require([
    ...permissionsFor(route, session.members.length === 0),
    ...(earlier ? permissionsFor(earlier) : []),
  ])
  requireOwnBindings(session, member.name)
  if (route.apiServer && way === 'direct') await requirePublic(route.apiServer)
  const origin = way === 'direct' ? undefined : await originOf(cluster, route)
  const connector = way === 'own-tunnel' ? await planConnector(cluster, name) : undefined
  const policy = connector && (await planPolicy(cluster, namespaceOf(name)))
  const bindings = way === 'direct' ? accessBindings(member.name) : []
  const addresses = await planAddresses(account, name, session.domain)
  const [resource, suffix] = [routeName(name, member.name), suffixOf(member.name)]
  let tunnel: { id: string; token: string } | undefined

  return {
    route,
    advice: connector
      ? `Check that cloudflared runs and may send to UDP port 7844, with "kubectl -n ${namespaceOf(name)} describe pods".`
      : `Check that ${origin ? 'the tunnel' : 'Cloudflare'} reaches ${route.apiServer}.`,

    async provision() {
      if (connector) {
        progress.step(`Making tunnel ${resource}`)
        tunnel = await ensureTunnel(account, resource)
      }
      if (origin) {
        progress.step(`Uploading the cluster's CA, and making VPC Service ${resource}`)
        const service_id = await ensureVpcService(account, resource, tunnel?.id ?? route.tunnel ?? '', origin)
        bindings.push({ type: 'vpc_service', name: `KUBEJOIN_VPC${suffix}`, service_id })
      }
      return addresses.urls
    },

    async connect(issueToken) {
      const token = await issueToken()
      progress.step(`Uploading Worker ${name}, with its storage, secrets and cron`)
      const text = printKubeconfig(kubeconfigOf(member.name, { server: serverOf(route) }, token))
      const isListed = session.members.some(({ id }) => id === member.id)
      const change = {
        members: isListed ? session.members : [...session.members, member],
        set: [...bindings, { type: 'secret_text' as const, name: `KUBEJOIN_KUBECONFIG${suffix}`, text }],
        // A direct route keeps the Access token that an earlier run gave it.
        unset: origin ? bindingsOf(member.name) : [`KUBEJOIN_VPC${suffix}`],
      }
      await uploadWorker(account, name, change, dist)
      await addresses.publish((await readConfig(dist)).preview_urls)
      if (!connector || !tunnel) return
      const where = connector.hostNetwork ? ", on the host's network because no node is ready" : ''
      progress.step(`Starting cloudflared in namespace ${namespaceOf(name)}${where}`)
      await runConnector(cluster, { ...connector, name, policy, token: tunnel.token }, dist)
    },

    async settle(waitForService) {
      async function wait() {
        await waitForService()
        if (!connector) return
        await waitForRollout(cluster, name)
        await waitForService()
      }
      if (policy && !connector?.hostNetwork) return waitOrWithdraw(cluster, policy, wait, progress)
      await wait()
      return connector?.hostNetwork ? [ON_HOST_NETWORK] : []
    },

    async prune() {
      if (origin) await deleteCertificates(account, resource, origin.ca)
      else if (permissions.has(FOR_VPC_SERVICE)) await deleteVpcService(account, resource)
      if (connector || (await usersOf(session, resource)).length > 0) return
      await removeConnector(cluster, name, progress)
      if (permissions.has(FOR_TUNNEL)) await deleteTunnel(account, resource)
    },
  }
}

/** A token that could not have made these need not be able to look for them. */
async function deleteRoute(session: Session, member: string): Promise<void> {
  const { account, permissions, name, progress } = session
  const resource = routeName(name, member)
  progress.step(`Deleting the VPC Service, CA and tunnel of "${member}", if it has them`)
  if (permissions.has(FOR_VPC_SERVICE)) await deleteVpcService(account, resource)
  const users = await usersOf(session, resource)
  if (users.length > 0)
    progress.warn(`Tunnel ${resource} and its cloudflared stay, because other VPC Services use it: ${someOf(users)}.`)
  else if (permissions.has(FOR_TUNNEL)) await deleteTunnel(account, resource)
}

/** What a run with these flags would make. It calls nothing. */
export function outline(options: Omit<CloudflareOptions, 'dist' | 'progress'>): Outline {
  const { name, domain } = options
  const route = routeOf(options)
  const way = wayOf(route)
  const resources = [
    way === 'own-tunnel' &&
      `A tunnel, and cloudflared with a NetworkPolicy in namespace ${namespaceOf(name)} of the cluster`,
    way !== 'direct' && "The cluster's CA, and a VPC Service that verifies the API server against it",
    `KV namespace ${storageTitle(name)}`,
    `Worker ${name}, with its cron and secrets, at https://${domain ?? `${name}.SUBDOMAIN.workers.dev`}`,
  ]
  const forDomain = domain ? [`For the zone of ${domain}: Zone: Read; Workers Routes: Edit`] : []
  return {
    resources: resources.filter((line) => line !== false),
    permissions: [...permissionsFor(route, true), ...forDomain],
  }
}

export function cloudflare(options: CloudflareOptions): Platform<Route> {
  const { name, progress } = options
  let session: Session
  return {
    kind: 'cloudflare',
    name,
    explain,

    async find() {
      const account = await openAccount(options.account)
      const permissions = await readPermissions(account)
      // Name all that this run will lack at once, and not one permission at a time.
      if (!permissions.has(permissionsFor(undefined))) permissions.require(permissionsFor(routeOf(options), true))
      const worker = (await findWorker(account, name)) ?? { members: [], bindings: [] }
      session = { ...options, account, permissions, members: worker.members }
      const members = [...worker.members, ...addedByHand(worker)]
      return { place: `Cloudflare account ${account.scope.account_id}`, members }
    },

    plan: (target, earlier) => plan(session, target, earlier),

    // A cluster that is lost may have had any route.
    checkRemoval: async (route = {}) => session.permissions.require(permissionsFor(route, session.members.length <= 1)),

    partsOf: (member, isLast) => [
      ...(isLast
        ? [`Worker ${name}, with its secrets and domains`, `KV namespace ${storageTitle(name)}`]
        : [`The secrets of "${member}" in Worker ${name}`]),
      `If they exist: the VPC Service, CA and tunnel ${routeName(name, member)}, and cloudflared in namespace ${namespaceOf(name)}`,
    ],

    async leave(cluster, member) {
      const resource = routeName(name, member)
      if ((await usersOf(session, resource)).some((user) => user !== resource)) return
      progress.step('Stopping cloudflared, if it runs')
      await removeConnector(cluster, name, progress)
    },

    async disconnect(member) {
      const { account, members } = session
      progress.step(`Taking "${member}" out of Worker ${name}`)
      const others = members.filter((one) => one.name !== member)
      // It stays in the list until its route has gone, so that a second run finds it. It is no longer the first.
      const leaving = members.filter((one) => one.name === member)
      await rebindWorker(account, name, { members: [...others, ...leaving], set: [], unset: bindingsOf(member) })
      await deleteRoute(session, member)
      await rebindWorker(account, name, { members: others, set: [], unset: [] })
    },

    async destroy(member) {
      progress.step(`Deleting Worker ${name}, with its domains and storage`)
      await detachDomains(session.account, name)
      await deleteWorker(session.account, name)
      await deleteStorage(session.account, name)
      await deleteRoute(session, member)
    },
  }
}
