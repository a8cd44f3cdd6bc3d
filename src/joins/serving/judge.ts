import { isRevoked } from '../../auth/grants.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { readEvicted, readState, type State } from '../../cluster/state.ts'
import { GrantSpec } from '../../distributions/grant-spec.ts'
import type { Csr } from '../../kube/objects.ts'
import { canonicalHost, isAddress } from '../../lib/addresses.ts'
import { DNS_NAME } from '../../lib/fields.ts'
import type { Join } from '../../model/join.ts'
import { addressIn, isGranted, type Owners, otherOwnerOf } from './hosts.ts'

/** A request that is `held` stays pending, so that an admin can approve it or change the grant. */
export type Judgement =
  { outcome: 'approved'; hosts: string[] } | { outcome: 'denied' | 'held'; reason: string; fix: string }

const USAGES = ['server auth', 'digital signature', 'key encipherment']

/** The hosts that a request is for, if it is one that this node's kubelet would file. */
async function hostsIn({ spec }: Csr, nodeName: string): Promise<string[] | undefined> {
  const request = (await import('../../lib/csr.ts')).parseRequest(spec.request)
  const hosts = request?.hosts.map(canonicalHost) ?? []
  const isKubelets =
    request?.asksOnlyForHosts &&
    JSON.stringify(request.subject) === JSON.stringify([`CN=system:node:${nodeName}`, 'O=system:nodes']) &&
    spec.usages?.includes('server auth') &&
    spec.usages.every((usage) => USAGES.includes(usage)) &&
    hosts.every((host) => isAddress(host) || (host.length <= 253 && DNS_NAME.test(host)))
  return isKubelets && hosts.length > 0 ? hosts : undefined
}

/** The join's grant, if it asks for serving certificates. One that is applied again takes over its earlier machines. */
export async function readServingGrant(cluster: Cluster, { spec }: Join) {
  const grant = await cluster.grants.get(spec.grant)
  const parsed = GrantSpec.safeParse(grant?.spec).data
  return grant && parsed?.servingCertificates ? { ...grant, spec: parsed } : undefined
}

/** An ordinary rotation also drops a key once no pass needs it, and that casts no doubt on the machines that it let in. */
function hasRetiredKey({ spec, status: { adopted, trustedAt = '' } }: Join, { keys, keysRetiredAt = '' }: State) {
  // A node that joined by other means had no pass, and an admin who moves a node after the retirement vouches for it.
  if (adopted && (!spec.keyId || adopted.at > keysRetiredAt)) return false
  return trustedAt <= keysRetiredAt && !keys.some(({ kid }) => kid === spec.keyId)
}

/** Judges a request from the node of a trusted join. Undefined if it is not kubejoin's to decide. */
export async function judgeServingCsr(
  cluster: Cluster,
  csr: Csr,
  join: Join,
  owners: Owners,
): Promise<Judgement | undefined> {
  const { nodeName } = join.spec
  const hosts = await hostsIn(csr, nodeName)
  // Read last, so that as little as possible lies between these reads and an approval.
  const [grant, state, evicted] = await Promise.all([
    readServingGrant(cluster, join),
    readState(cluster),
    readEvicted(cluster),
  ])
  if (!grant) return undefined
  const denied = (reason: string, fix: string): Judgement => ({ outcome: 'denied', reason, fix })
  const held = (reason: string, fix: string): Judgement => ({ outcome: 'held', reason, fix })
  const orEvict = `If the machine should not have asked, run: kubejoin node evict ${nodeName}`
  if (Object.hasOwn(evicted, nodeName)) return denied('the node is evicted', 'Switch the machine off.')
  if (!hosts) return denied("it is not a kubelet's request for a serving certificate", orEvict)

  for (const host of hosts) {
    // A control-plane node is an API server, and has the CA's key in any case.
    const owner = !(join.status.controlPlane && isGranted(host, join, grant.spec)) && otherOwnerOf(host, join, owners)
    if (owner) return denied(`${host} belongs to ${owner}`, `Give one of the two another name or address. ${orEvict}`)
  }
  // An expired grant takes no more machines, but its nodes live on and must renew.
  const byHand = `Approve it with kubectl, or run: kubejoin node retire ${nodeName}`
  if (isRevoked(grant)) return held(`grant ${grant.metadata.name} is revoked`, byHand)
  if (hasRetiredKey(join, state)) return held("the key that signed the node's pass was retired", byHand)
  if (state.frozen) return held('joins are frozen', 'When the incident is over, run: kubejoin thaw')
  const strange = hosts.find((host) => !isGranted(host, join, grant.spec))
  if (!strange) return { outcome: 'approved', hosts }
  const address = addressIn(strange)
  return held(
    strange === nodeName
      ? `the machine chose the name ${strange} itself, and its grant does not vouch for that`
      : `the node did not join with ${strange}, and its grant does not allow that`,
    `If it is that machine's, run: kubejoin grant edit ${grant.metadata.name} --serving-${address ? 'range' : 'name'} ${address ?? strange}`,
  )
}
