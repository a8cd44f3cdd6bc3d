import type { Command } from 'commander'
import type { Api } from '../../api.ts'
import type { RevokeOptions } from '../../revocation.ts'

/** Adds `--evict-nodes`, and the flags that go with it, to `grant revoke`. */
export function addEvictFlags(_command: Command): void {}

/** Does all of `grant revoke --evict-nodes`. False, with nothing done, if that was not asked for. */
export async function revokeAndEvict(_api: Api, _grant: string, _options: RevokeOptions): Promise<boolean> {
  return false
}
