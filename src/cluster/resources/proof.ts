import * as z from 'zod'

/** What a machine's platform must vouch for. */
export const ProofRule = z.strictObject({})
export type ProofRule = z.infer<typeof ProofRule>
