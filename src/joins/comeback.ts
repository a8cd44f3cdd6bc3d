// A node whose certificate has expired cannot renew it, and joins again under its own name.
import { createPublicKey, verify } from 'node:crypto'
import type { Context } from '../cluster/context.ts'
import { heartbeatsOf } from '../cluster/heartbeats.ts'
import { sha256Hex } from '../lib/certificates.ts'
import { HOUR } from '../lib/time.ts'
import { certificatesOf, isTrusted, type Join } from '../model/join.ts'
import { fingerprintsOf, readIssued, withRenewals } from './certificates/signed.ts'
import { joinIdOf, nameClaim } from './claims/leases.ts'
import { isGivenUp } from './dead-nodes.ts'

/** What a machine says of its expired certificate. Without openssl it can sign nothing, and sends neither member. */
export interface ExpiredCertificate {
  publicKey?: string
  signature?: string
}

/** The join whose name a machine may take, and whether the machine has proved that it is that join's node. */
export interface Comeback {
  holder: string
  proved: boolean
}

/** The hash of the key that has signed this machine's own random key, which no other machine can then send. */
function provedKey({ publicKey = '', signature = '' }: ExpiredCertificate, machineKey: string): string | undefined {
  const der = Buffer.from(publicKey, 'base64')
  try {
    const key = createPublicKey({ key: der, format: 'der', type: 'spki' })
    const signed = Buffer.from(`kubejoin comeback ${machineKey}`)
    return verify('sha256', signed, key, Buffer.from(signature, 'base64')) ? sha256Hex(der) : undefined
  } catch {
    return undefined
  }
}

/** The hash of the node's newest key, unless the node is seen to have had a newer one that was never recorded. */
async function newestKey({ cluster }: Context, holder: Join): Promise<string | undefined> {
  const { nodeName } = holder.spec
  const [issued, heartbeat] = await Promise.all([readIssued(cluster), heartbeatsOf(cluster).get(nodeName)])
  const last = withRenewals(fingerprintsOf(holder), nodeName, issued, 0).at(-1)
  if (!last || Date.parse(heartbeat?.spec?.renewTime ?? '') > Date.parse(last.expiresAt) + HOUR) return undefined
  return last.key ?? certificatesOf(holder).find(({ sha256 }) => sha256 === last.sha256)?.key
}

/** Undefined unless a worker's join has the name, and its Node has stopped reporting. It only reads. */
export async function judgeComeback(
  ctx: Context,
  { id, nodeName, machineKey }: { id: string; nodeName: string; machineKey: string },
  expired: ExpiredCertificate,
): Promise<Comeback | undefined> {
  const { claims, joins, nodes } = ctx.cluster
  const [lease, node, own] = await Promise.all([claims.get(nameClaim(nodeName)), nodes.get(nodeName), joins.get(id)])
  const holder = lease && joinIdOf(lease) !== id ? await joins.get(joinIdOf(lease)) : undefined
  if (!holder || !node || !isTrusted(holder) || !(await isGivenUp(ctx, holder, node))) return undefined
  // An admin who approved this machine as a newcomer has not agreed that it takes another's name.
  if (own?.status.code && own.spec.replaces !== holder.metadata.name) return undefined
  const key = provedKey(expired, machineKey)
  return { holder: holder.metadata.name, proved: key !== undefined && key === (await newestKey(ctx, holder)) }
}
