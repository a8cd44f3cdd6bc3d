import { describeOutcome, type Verb } from '../../../api/wording/nodes.ts'
import type { NodeOutcome } from '../../../nodes/outcome.ts'
import { confirm } from '../../io/confirm.ts'
import { EXIT } from '../../io/exit.ts'
import { plain } from '../../io/layout.ts'
import { remark, show, warn } from '../../io/output.ts'
import type { ApiOptions } from '../../options.ts'

export interface NodeOptions extends ApiOptions {
  reason?: string
  dryRun?: boolean
  yes?: boolean
}

/** Shows the plan and asks. With `--yes` the result says it all, and is not said twice. */
export async function confirmPlan(options: NodeOptions, verb: Verb, plan: NodeOutcome, preface = ''): Promise<void> {
  if (options.yes) return
  warn(plan.warnings)
  await confirm(options, preface + plain(describeOutcome(verb, plan)))
}

/** An eviction that leaves a selected machine in has not shut its grant's machines out. */
export function requireNoneSkipped({ skipped, complete }: Pick<NodeOutcome, 'skipped' | 'complete'>): void {
  if (skipped.length === 0 || !complete) return
  remark(`kubejoin: Not evicted, so still able to get in: ${skipped.map(({ name }) => name).join(', ')}.`)
  process.exitCode = EXIT.finding
}

export function concludeOutcome({ complete, warnings }: NodeOutcome): void {
  warn(warnings)
  if (complete) return
  remark('kubejoin: Not everything was done. Mend what failed, and run the same command again.')
  process.exitCode = EXIT.finding
}

export async function showOutcome(options: NodeOptions, verb: Verb, outcome: NodeOutcome): Promise<void> {
  await show(options, outcome, () => plain(describeOutcome(verb, outcome)))
  concludeOutcome(outcome)
}
