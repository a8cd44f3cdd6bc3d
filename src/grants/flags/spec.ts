import { GrantSpec } from '../../distributions/grant-spec.ts'
import { describeIssues, Problem } from '../../lib/problems.ts'

/** A grant's spec that has not been validated. */
export type Spec = Record<string, unknown>

/** A date, or a time as YAML libraries and `date` write one, in RFC 3339. A time with no zone is not guessed at. */
export const asTime = (text: string) =>
  text
    .replace(/^\d{4}-\d\d-\d\d$/, '$&T00:00:00Z')
    .replace(
      /^(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d)(:[\d.]+)? ?(?:z|utc|([-+]\d\d):?(\d\d)?)$/i,
      (_, day, minute, seconds = ':00', hours, minutes = '00') =>
        `${day}T${minute}${seconds}${hours ? `${hours}:${minutes}` : 'Z'}`,
    )

export function validSpec(spec: unknown, subject = 'The grant'): GrantSpec {
  const parsed = GrantSpec.safeParse(spec)
  if (parsed.success) return parsed.data
  throw new Problem('invalid_request', `${subject} is not valid: ${describeIssues(parsed.error.issues)}`)
}
