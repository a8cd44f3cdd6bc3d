import type { Command } from 'commander'
import type { EvictedName } from '../../../api/routes/nodes.ts'
import type { Verb } from '../../../api/wording/nodes.ts'
import { openApi } from '../../api.ts'
import { UsageError } from '../../io/exit.ts'
import { type Columns, showList } from '../../io/layout.ts'
import { type ApiOptions, examples, notEmpty, withApi, withDryRun, withReason } from '../../options.ts'
import { defineAdopt } from './adopt.ts'
import { evictByGrant, type GrantEvictOptions, isNarrowed, withSelection } from './evict-by-grant.ts'
import { defineList } from './list.ts'
import { confirmPlan, type NodeOptions, showOutcome } from './outcome.ts'
import { defineRetire } from './retire.ts'
import { defineUpdate } from './update.ts'

async function act(verb: Verb, name: string, options: NodeOptions & { machineIsOff?: true }): Promise<void> {
  const api = await openApi(options)
  const { reason, machineIsOff } = options
  const call = (more: { dryRun?: true; uid?: string }) =>
    api[`${verb}Node`]({ name, reason, ...(machineIsOff && { machineIsOff }), ...more })
  const plan = await call({ dryRun: true })
  if (options.dryRun) return showOutcome(options, verb, plan)
  if (plan.nodes.length > 0) await confirmPlan(options, verb, plan)
  // Delete only the Node that the plan showed. Its replacement may have registered while the user was deciding.
  await showOutcome(
    options,
    verb,
    await call(verb === 'replace' || verb === 'remove' ? { uid: plan.nodes[0]?.uid ?? 'none' } : {}),
  )
}

async function evict(name: string | undefined, options: GrantEvictOptions & { grant?: string }): Promise<void> {
  if (options.grant && name === undefined) return evictByGrant(await openApi(options), options.grant, options)
  if (name === undefined || options.grant || isNarrowed(options))
    throw new UsageError("Give either a node's name, or --grant with any filters. See: kubejoin node evict --help")
  await act('evict', name, options)
}

const COLUMNS: Columns<EvictedName> = {
  NAME: ({ name }) => name,
  EVICTED: ({ evicted }) => evicted?.at,
  BY: ({ evicted }) => evicted?.by,
  REASON: ({ evicted }) => evicted?.reason,
}

async function list(options: ApiOptions): Promise<void> {
  await showList(options, (await (await openApi(options)).listEvictions()).items, COLUMNS, 'No name is evicted.')
}

const BY_NAME: [Verb, string][] = [
  ['readmit', 'Let an evicted name in again'],
  ['replace', 'Delete a Node, so that its re-imaged machine can take the name again'],
  ['remove', 'Delete a Node, and free its name and its place'],
]

export function define(command: Command): void {
  defineList(command)
  defineAdopt(command)
  defineUpdate(command)
  defineRetire(command)
  const evicting = command
    .command('evict')
    .description('Remove a node so that it stays out')
    .argument('[name]', "the node's name")
    .option('--grant <name>', "instead, this grant's trusted machines, as narrowed by the flags below", notEmpty)
  withApi(withDryRun(withReason(withSelection(evicting)))).action(evict)
  examples(
    evicting,
    'kubejoin node evict w1 --reason "machine stolen"',
    'kubejoin node evict --grant workers --source 203.0.113.0/24 --dry-run',
  )

  examples(withApi(command.command('evicted').description('List evicted names')).action(list), 'kubejoin node evicted')

  for (const [verb, description] of BY_NAME) {
    const acting = command.command(verb).description(description).argument('<name>', "the node's name")
    if (verb !== 'readmit')
      acting.option('--machine-is-off', "you have made sure that its StatefulSets' pods cannot run on")
    withApi(withDryRun(withReason(acting))).action((name: string, options: NodeOptions) => act(verb, name, options))
    examples(acting, `kubejoin node ${verb} w1`, `kubejoin node ${verb} w1 --yes`)
  }
  examples(
    command,
    'kubejoin node list',
    'kubejoin node retire w1',
    'kubejoin node replace w1',
    'kubejoin node evict w1 --reason "machine stolen"',
    'kubejoin node evicted',
  )
}
