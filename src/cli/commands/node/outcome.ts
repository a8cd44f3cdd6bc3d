import type { AffectedNode, NodeOutcome } from '../../../nodes/outcome.ts'
import { confirm } from '../../io/confirm.ts'
import { EXIT } from '../../io/exit.ts'
import { type Columns, count, section, table } from '../../io/layout.ts'
import { remark, show, warn } from '../../io/output.ts'
import type { ApiOptions } from '../../options.ts'

export interface NodeOptions extends ApiOptions {
  reason?: string
  dryRun?: boolean
  yes?: boolean
}

export const DEEDS = { evict: 'Evicted', readmit: 'Readmitted', replace: 'Replaced', remove: 'Removed' }
export type Verb = keyof typeof DEEDS

const columnsOf = ({ dryRun }: NodeOutcome): Columns<AffectedNode> => ({
  NAME: ({ name }) => name,
  [dryRun ? 'STATUS' : 'WAS']: ({ uid, ready }) => (!uid ? 'unregistered' : ready ? 'Ready' : 'NotReady'),
  GRANT: ({ joins }) => joins[0]?.grant,
  SOURCE: ({ joins }) => joins[0]?.source,
  JOIN: ({ joins }) => joins[0]?.id,
})

export const reasons = (items: NodeOutcome['failed']) =>
  items.map(({ name, detail }) => `${name}: ${detail}`).join('\n')

function heading(verb: Verb, { dryRun, complete, nodes, remaining }: NodeOutcome): string {
  const many = count(nodes.length, 'node')
  if (dryRun) return `This will ${verb} ${many}`
  const done = verb === 'replace' ? `Made way for the replacement of ${many}` : `${DEEDS[verb]} ${many}`
  return complete ? done : `PARTIAL. ${done}, with ${remaining} not tried`
}

export function describeOutcome(verb: Verb, outcome: NodeOutcome): string {
  const { nodes, failed, skipped, notes } = outcome
  const listed = verb === 'readmit' ? nodes.map(({ name }) => name).join('\n') : table(nodes, columnsOf(outcome))
  return [
    nodes.length > 0 ? section(heading(verb, outcome), listed).trimStart() : `${heading(verb, outcome)}.`,
    section('Failed', reasons(failed)),
    section('Left alone', reasons(skipped)),
    section('Note', notes.map((note) => `- ${note}`).join('\n')),
  ].join('')
}

/** Shows the plan and asks. With `--yes` the result says it all, and is not said twice. */
export async function confirmPlan(options: NodeOptions, verb: Verb, plan: NodeOutcome, preface = ''): Promise<void> {
  if (options.yes) return
  warn(plan.warnings)
  await confirm(options, preface + describeOutcome(verb, plan))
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
  await show(options, outcome, () => describeOutcome(verb, outcome))
  concludeOutcome(outcome)
}
