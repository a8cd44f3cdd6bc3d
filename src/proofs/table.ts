import * as z from 'zod'
import { Problem } from '../lib/problems.ts'
import { MINUTE } from '../lib/time.ts'
import { aws } from './aws.ts'
import { awsRole } from './aws-role.ts'
import { azureAttested } from './azure-attested.ts'
import { gcp } from './gcp.ts'
import { invalidProof, type ProofContext, type ProofKind, type ProvedMachine, type SecretFor, shown } from './kind.ts'
import { oidc } from './oidc.ts'
import script from './proof.sh'
import { given, SHARED_FLAGS } from './rules.ts'
import { tpm } from './tpm.ts'

/** By the name that each has under a grant's `proof`. */
export const PROOF_KINDS = { tpm, awsRole, azureAttested, oidc, gcp, aws }

type Kinds = typeof PROOF_KINDS
const KINDS = Object.entries<ProofKind>(PROOF_KINDS)
const NAMES = Object.keys(PROOF_KINDS)

const rules = Object.fromEntries(KINDS.map(([name, { rule }]) => [name, rule.optional()]))

// The CRD keeps this key, or the API server would drop it from the grants that still have it.
const azure = z
  .unknown()
  .refine(
    (rule) => rule === undefined,
    'is no longer supported. Convert the grant with: kubejoin grant edit NAME --unset proof --azure-subscription ID. That lets the whole subscription join',
  )
  .optional()
  .describe('Refused. Use azureAttested.')

export const ProofRule = z
  .strictObject({ ...(rules as { [Name in keyof Kinds]: z.ZodOptional<Kinds[Name]['rule']> }), azure })
  .refine(
    (rule) => given(...Object.values(rule)) === 1,
    `must have exactly one of ${NAMES.slice(0, -1).join(', ')} and ${NAMES.at(-1)}`,
  )
  .describe("What a machine's platform must vouch for. With it, the pass alone joins nothing.")
export type ProofRule = z.infer<typeof ProofRule>

export const PROOF_FLAGS = [...new Set(KINDS.flatMap(([, { flags }]) => flags)), ...SHARED_FLAGS]

/** The one kind that a grant's `proof` names, with its rule. */
function chosen(proof: Record<string, unknown>) {
  const [name, kind] = KINDS.find(([name]) => proof[name]) ?? []
  if (!name || !kind) throw invalidProof('The grant names no kind of proof. Correct its proof field.')
  return { name, kind, rule: proof[name] }
}

/** The modules that define `print_proof`, with their variables. */
export function proofStep(proof: ProofRule, clusterId: string) {
  const { name, kind, rule } = chosen(proof)
  return { modules: [...kind.modules, script], variables: { KJ_PROOF: name, ...kind.variables(rule, clusterId) } }
}

export function givesProviderId(proof: ProofRule): boolean {
  const { kind, rule } = chosen(proof)
  return kind.givesProviderId(rule)
}

export function namesMachines(proof: ProofRule): boolean {
  const { kind, rule } = chosen(proof)
  return kind.namesMachines?.(rule) ?? false
}

export function exposedBy(proof: ProofRule): string | undefined {
  const { kind, rule } = chosen(proof)
  return kind.exposes?.(rule)
}

// A provider id becomes a kubelet flag in an environment file, which has no reliable quoting.
const PROVIDER_ID = /^[\w:/.@=+()-]{1,512}$/

/** Which machine is asking, in which cluster. `sign` is bound to its key and its grant. */
export interface Prover {
  clusterId: string
  machineKey: string
  sign: SecretFor
}

const CHALLENGE_LIFE = 5 * MINUTE

const secretsAt =
  ({ sign }: Prover, time: string): SecretFor =>
  (about) =>
    sign(`${time}\n${about}`)

/** Nothing is stored: the proof starts with `time`, from which any instance can work out the same challenge. */
export async function askChallenge(
  ctx: ProofContext,
  required: ProofRule | undefined,
  opening: string,
  prover: Prover,
) {
  const challenge = required && chosen(required).kind.challenge
  if (!challenge) throw new Problem('invalid_request', "The grant's proof has no challenge. Run the user-data again.")
  const time = String(Math.floor(ctx.now()))
  return { time, challenge: await challenge(opening, secretsAt(prover, time)) }
}

function splitAnswer(ctx: ProofContext, proof: string) {
  const [, time = '', answer = ''] = /^(\d{1,16})\.(.*)$/s.exec(proof) ?? []
  if (Math.abs(ctx.now() - Number(time)) <= CHALLENGE_LIFE) return { time, answer }
  throw invalidProof(
    `The proof answers no challenge of the last ${CHALLENGE_LIFE / MINUTE} minutes. Ask for a new one.`,
  )
}

export async function verifyProof(
  ctx: ProofContext,
  required: ProofRule,
  proof: string | undefined,
  prover: Prover,
): Promise<ProvedMachine> {
  const { name, kind, rule } = chosen(required)
  if (!proof)
    throw invalidProof(
      `The grant requires a proof (${name}), and the request has none. Run the user-data again on a machine of that platform.`,
    )
  const { time, answer } = kind.challenge ? splitAnswer(ctx, proof) : { time: '', answer: proof }
  const identity = await kind.verify(ctx, rule, { ...prover, proof: answer, secretFor: secretsAt(prover, time) })
  if (identity.providerId !== undefined && !PROVIDER_ID.test(identity.providerId))
    throw invalidProof(
      `The proof's provider id, ${shown(identity.providerId)}, is not one word of ASCII. Correct it at the platform.`,
    )
  return identity
}
