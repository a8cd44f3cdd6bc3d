// Evicting by grant: `grant revoke --evict-nodes`, and `node evict --grant`, which leaves the grant standing.

import type { Command } from 'commander'
import { describeOutcome } from '../../../api/wording/nodes.ts'
import { describeGrantRevocation } from '../../../api/wording/revocations.ts'
import type { Revocation } from '../../../containment/report.ts'
import type { Api } from '../../api.ts'
import { untilComplete } from '../../api.ts'
import { plain } from '../../io/layout.ts'
import { show } from '../../io/output.ts'
import { withDryRun, withNarrowing } from '../../options.ts'
import { requireComplete } from '../../revocation.ts'
import { concludeOutcome, confirmPlan, type NodeOptions, requireNoneSkipped, showOutcome } from './outcome.ts'

export interface GrantEvictOptions extends NodeOptions {
  evictNodes?: boolean
  since?: string
  pass?: string
  source?: string
  includeReleased?: boolean
}

export const withSelection = (command: Command) =>
  withNarrowing(command, 'machines that joined, or tried to,').option(
    '--include-released',
    'also machines whose Nodes were deleted earlier',
  )

export const isNarrowed = ({ since, pass, source, includeReleased }: GrantEvictOptions) =>
  Boolean(since || pass || source || includeReleased)

const requestOf = ({ since, pass, source, includeReleased, reason }: GrantEvictOptions) => ({
  since,
  pass,
  source,
  includeReleased,
  reason,
})

export async function evictByGrant(api: Api, grant: string, options: GrantEvictOptions): Promise<void> {
  const call = (dryRun?: true) => api.evictGrantNodes({ grant, ...requestOf(options), dryRun })
  const plan = await call(true)
  if (options.dryRun) return showOutcome(options, 'evict', plan)
  const remaining = plan.nodes.length
  if (remaining > 0) await confirmPlan(options, 'evict', plan)
  const eviction = await untilComplete(call, { ...plan, dryRun: false, complete: !remaining, nodes: [], remaining })
  await showOutcome(options, 'evict', eviction)
  requireNoneSkipped(eviction)
}

/** Adds `--evict-nodes`, and the flags that go with it, to `grant revoke`. */
export function addEvictFlags(command: Command): void {
  withDryRun(
    withSelection(command.option('--evict-nodes', 'also evict its trusted machines, as narrowed by the flags below')),
  )
}

export async function revokeAndEvict(api: Api, name: string, options: GrantEvictOptions): Promise<void> {
  const call = (dryRun?: true) => api.revokeAndEvict({ name, ...requestOf(options), dryRun })
  const plan = options.dryRun || !options.yes ? await call(true) : undefined
  const preface = (revocation: Revocation) => `${plain(describeGrantRevocation(name, revocation))}\n\n`
  if (plan && !options.dryRun) await confirmPlan(options, 'evict', plan.eviction, preface(plan.revocation))
  const result = plan && options.dryRun ? plan : await untilComplete(call)
  const { revocation, eviction } = result
  await show(options, result, () => preface(revocation) + plain(describeOutcome('evict', eviction)))
  requireComplete(revocation)
  concludeOutcome(eviction)
  if (!options.dryRun) requireNoneSkipped(eviction)
}
