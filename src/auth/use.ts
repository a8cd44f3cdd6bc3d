// Whoever writes a grant or an inventory could take any Secret, or mark a node as trusted. So adding either needs a
// right of its own. manifests/use.ts asks the same of those who write with kubectl.
import type { Context } from '../cluster/context.ts'
import { GrantSpec } from '../distributions/grant-spec.ts'
import { someOf } from '../lib/text.ts'
import { isTrustedLabel, type Marks } from '../model/labels.ts'
import { describeRight, USE_ANY_SECRET, USE_SECRET, USE_TRUSTED_LABELS } from '../model/rights.ts'
import { nameOfReference, referencesIn } from '../model/secrets.ts'
import { lackingAmong, may, refusal } from './rights.ts'

export interface Additions {
  secrets: string[]
  labels: string[]
}

const labelsOf = (spec: unknown): Record<string, string> => Object(Object(spec).labels)

/** The keys of the trusted labels that a grant's or an entry's spec has gained. Another value counts. */
export const trustedLabelsAdded = (before: unknown, after: Marks) =>
  Object.entries(after.labels ?? {}).flatMap(([key, value]) =>
    isTrustedLabel(key) && labelsOf(before)[key] !== value ? key : [],
  )

/** The Secrets and trusted labels that a grant has gained. Another key of a Secret counts. */
export function additionsToGrant(before: unknown, after: GrantSpec): Additions {
  const references = referencesIn(after)
  // With kubectl, anyone can put what looks like a reference into a free-form field, where no policy checks it. That
  // makes the spec invalid, so of such a spec only the references that stay in their fields count.
  const isValid = GrantSpec.safeParse(before).success
  const had = referencesIn(before).filter(({ field }) => isValid || references.some((one) => one.field === field))
  return {
    secrets: references.flatMap((one) => (had.map(nameOfReference).includes(nameOfReference(one)) ? [] : one.name)),
    labels: trustedLabelsAdded(before, after),
  }
}

export const isCoveredBy = (allowed: Additions, { secrets, labels }: Additions) =>
  secrets.every((name) => allowed.secrets.includes(name)) && labels.every((key) => allowed.labels.includes(key))

/** Throws unless the caller may add all of these. */
export async function authorizeUse(ctx: Context, additions: Additions): Promise<void> {
  const secrets = [...new Set(additions.secrets)]
  const labels = [...new Set(additions.labels)]
  if (labels.length > 0 && !(await may(ctx, USE_TRUSTED_LABELS))) {
    const what = `set ${someOf(labels)}, because Kubernetes trusts such a label`
    throw refusal(ctx, what, USE_TRUSTED_LABELS, describeRight(USE_TRUSTED_LABELS))
  }
  if (secrets.length === 0 || (await may(ctx, USE_ANY_SECRET))) return
  const lacking = await lackingAmong(ctx, USE_SECRET, secrets)
  if (lacking.length > 0)
    throw refusal(ctx, `add a reference to Secret ${someOf(lacking)}`, USE_SECRET, describeRight(USE_SECRET, lacking))
}
