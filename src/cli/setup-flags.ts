import type { Command } from 'commander'
import type { GrantSpec } from '../cluster/resources/grant.ts'

/** Adds the flags that say how a grant's machines are set up. */
export function addSetupFlags(command: Command): Command {
  return command
}

/** The top-level fields that the flags change, each whole and not yet validated. `undefined` removes a field. */
export async function setupFromFlags(
  _options: Record<string, unknown>,
  _current: Partial<GrantSpec> = {},
): Promise<Record<string, unknown>> {
  return {}
}
