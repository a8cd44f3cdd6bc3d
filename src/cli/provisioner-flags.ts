import type { Command } from 'commander'
import type { GrantSpec } from '../cluster/resources/grant.ts'

type Fields = Record<string, unknown>

/** Adds the flags of `grant create` and `grant edit` that ask for a platform's proof. */
export function addProofFlags(_command: Command): void {}

/** The top-level fields of a spec that those flags change, each whole. A removed field is `undefined`. */
export async function proofFromFlags(_options: Fields, _current: Partial<GrantSpec>): Promise<Fields> {
  return {}
}

/** Adds the flags of `user-data` that only some formats take. */
export function addFormatFlags(_command: Command): void {}

/** What those flags add to the request for user-data. */
export async function formatFromFlags(_options: Fields): Promise<Fields> {
  return {}
}

/** Adds provisioners' flags to `token create`. */
export function addTokenFlags(_command: Command): void {}

/** What those flags add to the request for a token. */
export async function tokenFromFlags(_options: Fields): Promise<Fields> {
  return {}
}
