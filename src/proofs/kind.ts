// What every kind of proof provides, and what it is given.
import type * as z from 'zod'
import type { Fetch } from '../kube/client.ts'
import type { Shared } from '../kube/reads.ts'
import type { Flag } from '../lib/grant-field.ts'
import { Problem } from '../lib/problems.ts'
import type { Variables } from '../lib/shell.ts'

/** The part of a use case's context that a verifier needs. Issuers' keys are cached for each `cluster`. */
export interface ProofContext {
  now(): number
  fetch: Fetch
  cluster: { shared: Shared }
}

/** What a machine sent, and to which cluster. */
export interface Presented {
  proof: string
  clusterId: string
  /** The machine's random key, to which a proof can be tied. */
  machineKey: string
  /** For a kind with a challenge: the function that made the challenge which this proof answers. */
  secretFor: SecretFor
}

/** 32 bytes that only the service can work out, and that depend on the text, the grant, the machine's key and a time. */
export type SecretFor = (about: string) => Buffer

export interface ProofKind<Rule extends z.ZodType = z.ZodType> {
  /** The schema of `proof.NAME` in a grant. */
  rule: Rule
  /** The first is the flag that chooses this kind. Two kinds may share another. */
  flags: Flag[]
  /** Shell modules, of which one defines `NAME_proof`, which prints the proof. `proof.sh` calls it. */
  modules: string[]
  variables(rule: z.output<Rule>, clusterId: string): Variables
  /** For a kind that asks the machine one question first. `opening` is what its shell gave to `ask_for_challenge`. */
  challenge?(opening: string, secretFor: SecretFor): Promise<string> | string
  /** Throws `invalid_proof` unless the platform vouches for a machine that the rule allows. */
  verify(ctx: ProofContext, rule: z.output<Rule>, presented: Presented): Promise<ProvedMachine>
  givesProviderId(rule: z.output<Rule>): boolean
  /** Whether the rule lists the very machines that may join, as opposed to a project or a pattern. */
  namesMachines?(rule: z.output<Rule>): boolean
  /** What the rule may give away to whoever reads a leaked pass's script. */
  exposes?(rule: z.output<Rule>): string | undefined
}

/** What a platform vouched for. */
export interface ProvedMachine {
  /** Names one machine among all on any platform. One join at a time may use it. Shown to admins; holds no secret. */
  subject: string
  /** The last time at which this proof could be presented again. Without one, that is as long as its grant exists. */
  validUntil?: string
  /**
   * The earliest time, by our clock and in milliseconds, at which this proof can have been accepted. Without it, the
   * machine can join only once, because a later proof cannot be told from a copy of the first.
   */
  validFrom?: number
  nodeName?: string
  providerId?: string
  /** The endorsement key that it holds. Unless a CA certifies the key, the inventory or an admin must vouch for it. */
  tpm?: { key: string; certified: boolean; doubt?: string }
}

/** The `validFrom` of a proof that is tied to the machine's key, and so cannot be a copy of another join's. */
export const NEVER_A_COPY = Number.POSITIVE_INFINITY

export const invalidProof = (detail: string) => new Problem('invalid_proof', detail)

/** A verified claim's value, for a message. */
export const shown = (value: unknown) => (value === undefined ? 'missing' : JSON.stringify(value).slice(0, 200))

export const notAllowed = (what: string, value: unknown, field: string) =>
  invalidProof(
    `The machine's ${what} is ${shown(value)}, which the grant does not allow. If it should join, change the grant's proof.${field}.`,
  )

/** What a token must be for, so that one made for another cluster or service is of no use here. */
export const audienceOf = (rule: { audience?: string }, clusterId: string) => rule.audience ?? `kubejoin:${clusterId}`
