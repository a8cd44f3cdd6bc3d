import type { Manifest } from '../objects.ts'

/** The admission policy that keeps evicted nodes out. */
export const evictionPolicies = (): Manifest[] => []
