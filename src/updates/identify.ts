// Which Node is asking for an update. A pass alone shows nothing, so the machine first files a CSR with its kubelet's
// certificate. Nothing signs that request, but the API server records who filed it.
import { unrevokedGrant } from '../auth/grants.ts'
import type { Pass } from '../auth/passes.ts'
import { checkPassToJoin } from '../auth/working-pass.ts'
import type { Context } from '../cluster/context.ts'
import { auditFieldsOf } from '../joins/record.ts'
import { joinOfNode } from '../joins/serving/decide.ts'
import { sha256Hex } from '../lib/certificates.ts'
import { Problem } from '../lib/problems.ts'
import { NODE_USER, UPDATE_SIGNER } from '../model/names.ts'

export interface Caller {
  /** Random for each run. The CSR is named after its hash, so a reader of CSRs cannot use another's. */
  machineKey: string
  /** What the machine has kept since its join or its first update. */
  updateKey: string
}

export const proofName = (machineKey: string) => `kubejoin-update-${sha256Hex(machineKey.toLowerCase()).slice(0, 32)}`

const notThatNode = (cause: string) => new Problem('invalid_proof', cause, { final: true })

/** Throws unless the pass may update now, and the caller is the machine that is one of its grant's Nodes. */
export async function identifyNode(ctx: Context, pass: Pass, { machineKey, updateKey }: Caller) {
  const { cluster } = ctx
  const id = proofName(machineKey)
  const [{ grant, refuseEvicted }, csr] = await Promise.all([
    checkPassToJoin(ctx, pass, unrevokedGrant),
    cluster.csrs.get(id),
  ])
  const { signerName, username = '', groups } = csr?.spec ?? {}
  if (!csr || signerName !== UPDATE_SIGNER || !username.startsWith(NODE_USER) || !groups?.includes('system:nodes'))
    throw notThatNode(`No node has filed CSR ${id}. An update runs only on a machine that has joined.`)
  const name = username.slice(NODE_USER.length)
  ctx.note({ node: name })
  refuseEvicted(name)

  const [join, node] = await Promise.all([joinOfNode(ctx, name), cluster.nodes.get(name)])
  if (!node || join?.status.state !== 'joined' || join.status.nodeUid !== node.metadata.uid)
    throw notThatNode(
      `No grant has a Node "${name}" now. If it joined by other means, first run: kubejoin node adopt ${name} --grant ${pass.grant}`,
    )
  if (join.spec.grantUid !== pass.grantUid)
    throw notThatNode(
      `Node "${name}" belongs to another grant. Use that grant's script. See it with: kubejoin node list`,
    )
  // An earlier machine's certificate may still work, as the API server can tell certificates apart only from 1.32.
  const key = sha256Hex(updateKey.toLowerCase())
  if (csr.metadata.creationTimestamp < node.metadata.creationTimestamp || (join.status.setup?.key ?? key) !== key)
    throw notThatNode(
      `This is not the machine that joined as "${name}", or it has lost its update key. Run kubejoin-reset on it, and join it again.`,
    )
  ctx.note(auditFieldsOf(join))
  return { id, key, grant, join, node }
}

export type Identified = Awaited<ReturnType<typeof identifyNode>>
