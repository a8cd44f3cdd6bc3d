import { GrantSpec } from '../../cluster/resources/grant.ts'
import { describeIssues, Problem } from '../../problems.ts'

/** A grant's spec that has not been validated. */
export type Spec = Record<string, unknown>

export const isMap = (value: unknown): value is Spec =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

export function validSpec(spec: unknown, subject = 'The grant'): GrantSpec {
  const parsed = GrantSpec.safeParse(spec)
  if (parsed.success) return parsed.data
  throw new Problem('invalid_request', `${subject} is not valid: ${describeIssues(parsed.error.issues)}`)
}
