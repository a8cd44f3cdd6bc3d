import type { Pass } from '../auth/passes.ts'
import { challengeSigner } from '../auth/token-secrets.ts'
import { checkPass, type WorkingPass } from '../auth/working-pass.ts'
import type { Context } from '../cluster/context.ts'
import { findEntry } from '../inventory/match.ts'
import { nameField } from '../lib/fields.ts'
import { matchesGlob } from '../lib/glob.ts'
import { Problem } from '../lib/problems.ts'
import { oneLine } from '../lib/text.ts'
import type { Grant } from '../model/grant.ts'
import type { JoinSpec } from '../model/join.ts'
import { canonicalMac, type Hardware, identifiersOf, type MachineSpec } from '../model/machine.ts'
import type { ScriptSetup } from '../model/setup-record.ts'
import type { ProvedMachine } from '../proofs/kind.ts'
import { askChallenge, type Prover, verifyProof } from '../proofs/table.ts'
import { type Comeback, type ExpiredCertificate, judgeComeback } from './comeback.ts'
import { joinId, specOf } from './record.ts'

export interface JoinRequest extends Omit<Hardware, 'tpmKey'> {
  addresses?: string[]
  /** The grant alone decides the role. A request that expects another is refused. */
  role?: 'worker' | 'control-plane'
  nodeName: string
  machineKey: string
  proof?: string
  /** The name under which the machine reported earlier, if it had another. */
  formerName?: string
  setup?: ScriptSetup
  expiredCertificate?: ExpiredCertificate
}

/** Who a machine is, as far as its grant asks it to show. */
export interface Machine {
  /** The id of its join. */
  id: string
  /** The ids under which it reported its steps, before its grant, its proof or a new host name gave it this name. */
  formerIds: string[]
  spec: JoinSpec
  /** Each of these joins one machine. */
  identities: ProvedMachine[]
  providerId?: string
  /** What its script applies. */
  setup?: ScriptSetup
  /** What the grant's inventory says of it. */
  entry?: MachineSpec
  /** The grant wants the inventory to vouch for it or for its TPM, and the inventory does not. */
  isUnlisted: boolean
  /** Why an entry that shares an identifier with it is not its own. */
  contradiction?: string
  /** Why the grant's CAs do not vouch for its TPM. */
  doubt?: string
  comeback?: Comeback
}

function proverOf({ pass, key, state }: WorkingPass, anyCase: string): Prover {
  const machineKey = anyCase.toLowerCase()
  return { clusterId: state.clusterId, machineKey, sign: challengeSigner(key, pass.grantUid, machineKey) }
}

/** The question that a machine must answer in its proof. It stores nothing. */
export async function challengeMachine(ctx: Context, pass: Pass, machineKey: string, opening: string) {
  const working = await checkPass(ctx, pass)
  return askChallenge(ctx, working.grant.spec.proof, opening, proverOf(working, machineKey))
}

async function lookUp(ctx: Context, grant: Grant, hardware: Hardware, tpm: ProvedMachine['tpm']) {
  const { inventory, approval } = grant.spec
  // Without `inventory`, entries matter only as the place where TPM keys are accepted.
  const keyMatters = tpm && (!tpm.certified || approval === 'manual')
  const wanted = inventory ? hardware : { tpmKey: keyMatters ? tpm.key : undefined }
  const { entry, contradiction } = await findEntry(ctx, grant, wanted)
  const isStrangeKey = tpm && !tpm.certified && !entry?.tpmKey
  return { entry, contradiction, isUnlisted: Boolean((inventory && !entry) || isStrangeKey), doubt: tpm?.doubt }
}

export function notListed({ id, spec, contradiction, doubt }: Machine): Problem {
  const known = identifiersOf(spec.tpmKey ? { tpmKey: spec.tpmKey } : { ...spec, macs: spec.macs?.slice(0, 4) })
  return new Problem(
    'machine_not_listed',
    `Grant "${spec.grant}" does not list this machine (${known.join(', ') || 'it gave no identifier'}). ${doubt ? `${doubt}. ` : ''}${contradiction ? `${contradiction}. Correct that entry, or add this machine` : 'Add it'} with: kubejoin machine add ${spec.nodeName} --from-join ${id}`,
  )
}

export async function identify(ctx: Context, working: WorkingPass, request: JoinRequest): Promise<Machine> {
  const { pass, grant } = working
  const { proof, nodeName: fixed, nodeNamePattern } = grant.spec
  const proved = proof && (await verifyProof(ctx, proof, request.proof, proverOf(working, request.machineKey)))
  const hardware = {
    serial: request.serial && oneLine(request.serial),
    uuid: request.uuid?.toLowerCase(),
    macs: request.macs?.length ? request.macs.map(canonicalMac) : undefined,
    tpmKey: proved?.tpm?.key,
  }
  const listing = await lookUp(ctx, grant, hardware, proved?.tpm)
  const given = proved?.nodeName ?? listing.entry?.nodeName
  const nodeName = given ?? fixed ?? request.nodeName
  if (!nameField.safeParse(nodeName).success)
    throw new Problem(
      'invalid_proof',
      "The platform's name for this machine cannot be a node name. Rename the machine.",
    )
  ctx.note({ node: nodeName })
  if (nodeName !== fixed && /^(ip6-)?localhost[46]?(\.|$)/.test(nodeName))
    throw new Problem(
      'invalid_request',
      `"${nodeName}" is the name of every machine that has none yet. Set a host name, or give the grant a nodeName.`,
    )
  const allowed = fixed ?? nodeNamePattern
  if (allowed && !matchesGlob(allowed, nodeName))
    throw new Problem(
      'invalid_request',
      `Grant "${pass.grant}" takes only machines named ${allowed}, and this one is "${nodeName}". Rename the machine, or change the grant.`,
    )

  const identities = [...(proved ? [proved] : []), ...(pass.instance ? [{ subject: pass.instance }] : [])]
  const id = joinId(pass, request.machineKey, nodeName)
  ctx.note({ join: id })
  const { expiredCertificate: expired, machineKey } = request
  const comeback = expired && (await judgeComeback(ctx, { id, nodeName, machineKey }, expired))
  return {
    id,
    formerIds: [...new Set([request.nodeName, request.formerName])].flatMap((name) =>
      name && name !== nodeName ? joinId(pass, request.machineKey, name) : [],
    ),
    spec: {
      ...(await specOf(ctx, pass, nodeName)),
      role: grant.spec.role === 'control-plane' ? 'control-plane' : undefined,
      nameGiven: given ? true : undefined,
      addresses: request.addresses,
      ...hardware,
      identity: identities[0] && oneLine(identities[0].subject),
      replaces: comeback?.holder,
    },
    comeback,
    identities,
    setup: request.setup,
    ...listing,
    providerId: proved?.providerId ?? pass.instance,
  }
}
