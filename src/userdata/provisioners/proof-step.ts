import type { Variables } from '../../distributions/types.ts'
import type { Stub } from '../types.ts'

/** Shell that defines `print_proof`, with its variables, for a grant that asks for a platform's proof. */
export function proofStep(_stub: Stub): { script: string; variables: Variables } | undefined {
  return undefined
}
