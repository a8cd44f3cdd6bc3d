// The fields of a grant that limit who may join or what a machine may get, and which changes loosen each.
import { isDeepStrictEqual } from 'node:util'
import ipaddr from 'ipaddr.js'
import { GRANT_FIELDS, type GrantSpec } from '../distributions/grant-spec.ts'
import { matchesGlob } from '../lib/glob.ts'
import type { GrantField } from '../lib/grant-field.ts'
import { parseDuration, parseExpiry } from '../lib/time.ts'

type Fields = Record<string, unknown>

/** Whether `after` allows anything that `before` does not. If that cannot be told, the answer is true. */
type Loosens<T> = (before: T, after: T) => boolean

const covers =
  (includes: (wide: string, narrow: string) => boolean): Loosens<string[] | undefined> =>
  (before = [], after = []) =>
    after.some((item) => !before.some((allowed) => includes(allowed, item)))

function includesRange(wide: string, narrow: string): boolean {
  const [[network, bits], [address, length]] = [ipaddr.parseCIDR(wide), ipaddr.parseCIDR(narrow)]
  return network.kind() === address.kind() && length >= bits && address.match(network, bits)
}

// A "?" would match the "*" of the other pattern, although it stands for fewer names.
const includesNames = (wide: string, narrow: string) =>
  wide === narrow || (matchesGlob(wide, narrow) && !(wide.includes('?') && narrow.includes('*')))

const addsItem = covers(Object.is)
const addsRange = covers(includesRange)
const lengthens: Loosens<string> = (before, after) => parseDuration(after) > parseDuration(before)
const turnsOff: Loosens<boolean | undefined> = (before, after) => Boolean(before && !after)

/** For a limit that allows everything while it is absent. */
const limit =
  <T>(loosens: Loosens<T>): Loosens<T | undefined> =>
  (before, after) =>
    before !== undefined && (after === undefined || loosens(before, after))

/** For a permission that allows nothing while it is absent. */
const permission =
  <T>(loosens: Loosens<T>): Loosens<T | undefined> =>
  (before, after) =>
    after !== undefined && (before === undefined || loosens(before, after))

const someKey =
  (loosens: (key: string) => Loosens<never>): Loosens<Fields> =>
  (before, after) =>
    Object.keys({ ...before, ...after }).some((key) => loosens(key)(before[key] as never, after[key] as never))

const differs: Loosens<unknown> = (before, after) => !isDeepStrictEqual(before, after)
const allowList = limit(addsItem)

/** The keys of the rules of proofs and of vendordata that are neither a list of allowed values nor a trusted party. */
const RULE_KEYS: Record<string, Loosens<never>> = {
  maxAge: lengthens,
  privateRanges: limit(addsRange),
  claims: someKey(() => allowList),
  regions: someKey(() => permission(differs)),
  metadata: limit(someKey(() => limit(differs))),
  // These say only where the machine finds its proof.
  ...Object.fromEntries(['tokenFile', 'tokenCommand', 'tcti', 'metadataUrl'].map((key) => [key, () => false])),
}

const listOrValue: Loosens<never> = (before, after) =>
  (Array.isArray(before ?? after) ? allowList : differs)(before, after)

const loosensRule = (own: typeof RULE_KEYS = {}) => someKey((key) => own[key] ?? RULE_KEYS[key] ?? listOrValue)

// With no CA, a TPM proof trusts none, while Azure's trusts the usual roots.
const AUTHORITIES: Record<string, Loosens<string[] | undefined>> = {
  tpm: addsItem,
  azureAttested: (before, after) => !before !== !after || addsItem(before, after),
}

const loosensProof = someKey((kind) => limit(loosensRule({ certificateAuthorities: AUTHORITIES[kind] ?? differs })))

const APPROVALS = ['automatic', 'unlisted', 'manual']

const CHECKS = {
  expiresAt: (before, after) => parseExpiry(after) > parseExpiry(before),
  maxNodes: limit((before, after) => after > before),
  singleUse: turnsOff,
  nodeName: limit((before, after) => !includesNames(before, after)),
  tokenTtl: lengthens,
  requirePinned: turnsOff,
  allowedSources: limit(addsRange),
  approval: (before = 'automatic', after = 'automatic') => APPROVALS.indexOf(after) < APPROVALS.indexOf(before),
  inventory: turnsOff,
  proof: limit(loosensProof),
  vendordata: permission(loosensRule()),
  deadNodes: permission(
    (before, after) =>
      lengthens(after.after, before.after) || (before.action === 'replace' && after.action === 'remove'),
  ),
  servingCertificates: (before, after) => turnsOff(after, before),
  servingRanges: addsRange,
  servingNames: covers(includesNames),
} satisfies { [Name in keyof GrantSpec]?: Loosens<GrantSpec[Name]> }

export type Check = keyof typeof CHECKS
export const CHECK_NAMES = Object.keys(CHECKS) as Check[]

const FIELDS: Record<string, GrantField> = GRANT_FIELDS

/** The field that holds a check in this spec. Two fields that rule each other out, such as a name and a pattern, are one check. */
export function fieldOf(check: Check, spec: Fields): string {
  const other = FIELDS[check]?.replaces
  return other && spec[other] !== undefined ? other : check
}

/** A check's value with its defaults. It is not valid if kubectl wrote one that breaks the field's rules. */
export function readCheck(check: Check, spec: Fields): { value: unknown; isValid: boolean } {
  const field = fieldOf(check, spec)
  const parsed = FIELDS[field]?.schema.safeParse(spec[field])
  return parsed?.success ? { value: parsed.data, isValid: true } : { value: spec[field], isValid: false }
}

/** The checks that `after` removes or loosens. */
export const loosenedBy = (before: Fields, after: Fields): Check[] =>
  CHECK_NAMES.filter((check) => {
    const [old, next] = [readCheck(check, before), readCheck(check, after)]
    if (old.isValid && next.isValid) return (CHECKS[check] as Loosens<unknown>)(old.value, next.value)
    return old.value !== undefined && next.value === undefined
  })
