import { type Command, InvalidArgumentError } from 'commander'
import { callerContext } from '../../../cluster/caller.ts'
import type { Context } from '../../../cluster/context.ts'
import type { DrainOptions, PodReport } from '../../../nodes/drain.ts'
import type { NodeResult } from '../../../nodes/update/roll.ts'
import type { Surveyed } from '../../../nodes/update/survey.ts'
import { openCluster } from '../../api.ts'
import { confirm } from '../../io/confirm.ts'
import { Finding, UsageError } from '../../io/exit.ts'
import { count, section } from '../../io/layout.ts'
import { remark, show, warn } from '../../io/output.ts'
import { duration, examples, notEmpty, withDryRun, withKubeconfig, withOutput } from '../../options.ts'
import { follow, lineOf, withDrainFlags } from './draining.ts'
import type { NodeOptions } from './outcome.ts'

interface UpdateOptions extends NodeOptions, DrainOptions {
  grant?: string
  upgrade?: true
  maxUnavailable: number
  timeout: string
}

interface NodeView {
  name: string
  outcome: NodeResult['outcome'] | 'current' | 'planned'
  changes: string[]
  drains: boolean
  /** In a dry run, the pods that the drain would evict. */
  pods?: PodReport[]
  /** Fields that only a new join applies. */
  needsRejoin: string[]
  detail?: string
}

const viewOf = ({ node, plan }: Surveyed, outcome: NodeView['outcome']): NodeView => ({
  name: node.metadata.name,
  outcome,
  changes: plan.changes,
  drains: plan.disturbsPods,
  needsRejoin: plan.rejoin,
})

function describePlan(nodes: NodeView[]): string {
  const planned = nodes.filter(({ outcome }) => outcome === 'planned')
  const sections = planned.map(({ name, changes, drains, pods = [] }) => {
    const steps = [...(drains ? ['drain it', ...pods.map((pod) => `  ${lineOf(pod)}`)] : []), ...changes]
    return section(name, steps.join('\n') || 'check it, and record its set-up')
  })
  const silent = nodes.filter(({ outcome }) => outcome === 'unreachable')
  const leftOut = silent.length > 0 ? `\n${describeResult(silent)}` : ''
  return `This will update ${planned.length} of ${count(nodes.length, 'node')}.${leftOut}${sections.join('')}`
}

const WORDS = {
  updated: 'Updated',
  current: 'Nothing to update',
  failed: 'Failed',
  unreachable: 'Left out, as no kubelet reports',
  'not-reached': 'Not started',
}

function describeResult(nodes: NodeView[]): string {
  const groups = Object.entries(WORDS).flatMap(([outcome, words]) => {
    const names = nodes.filter((node) => node.outcome === outcome).map(({ name }) => name)
    return names.length > 0 ? `${words}: ${names.join(', ')}` : []
  })
  const failures = nodes.map(({ name, detail }) => (detail ? section(name, detail) : ''))
  return groups.join('\n') + failures.join('') || 'The grant has no Node.'
}

function conclude(nodes: NodeView[]): void {
  const [failed, unreachable] = ['failed', 'unreachable'].map((wanted) =>
    nodes.filter(({ outcome }) => outcome === wanted),
  )
  if (failed?.[0])
    throw new Finding(`The update stopped at node ${failed[0].name}. Correct the cause, and run this again.`)
  if (unreachable?.length)
    throw new Finding(`${count(unreachable.length, 'node')} could not be reached. Run this again once they are back.`)
}

async function update(ctx: Context, names: string[], options: UpdateOptions): Promise<void> {
  const { surveyGrant, surveyNodes } = await import('../../../nodes/update/survey.ts')
  const { hasWork, isOutOfReach, roll } = await import('../../../nodes/update/roll.ts')
  const { planDrain } = await import('../../../nodes/drain.ts')
  const { updateScriptOf } = await import('../../../grants/update-script.ts')
  const { grant, upgrade, dryRun = false } = options
  const surveyed = await (grant ? surveyGrant(ctx, grant, upgrade) : surveyNodes(ctx, names, upgrade))
  const planned = surveyed.map((one) =>
    viewOf(one, isOutOfReach(one) ? 'unreachable' : hasWork(one) ? 'planned' : 'current'),
  )
  for (const { name, needsRejoin } of planned.filter(({ needsRejoin }) => needsRejoin.length > 0))
    warn([
      `Only a new join changes ${needsRejoin.join(' and ')} of node ${name}. Retire it, reset it, and join it again.`,
    ])
  if (dryRun) {
    for (const node of planned.filter(({ drains }) => drains))
      node.pods = (await planDrain(ctx.cluster, node.name, options)).pods
    return show(options, { dryRun, nodes: planned }, () => describePlan(planned))
  }

  const asksFirst = surveyed.some((one) => one.plan.asksFirst && hasWork(one))
  if (asksFirst) await confirm(options, `${describePlan(planned)}\n\nThis is the first update since an adoption.`)
  else if (surveyed.some(hasWork)) remark(describePlan(planned))
  const results = await roll(ctx, surveyed, {
    ...options,
    follow,
    scriptOf: (name) => updateScriptOf(ctx, name, { upgrade, confirmed: true }),
    tell: (name, text) => remark(text.replace(/^(kubejoin: )?/gm, `${name}: `)),
  })
  const nodes = planned.map((node) => ({ ...node, ...results.get(node.name) }))
  await show(options, { dryRun, nodes }, () => describeResult(nodes))
  conclude(nodes)
}

function atLeastOne(text: string): number {
  if (/^[1-9]\d{0,3}$/.test(text)) return Number(text)
  throw new InvalidArgumentError('Give a whole number of nodes, such as 3.')
}

export function defineUpdate(node: Command): void {
  const command = node
    .command('update')
    .description('Bring nodes into line with their grant, one after another')
    .argument('[names...]', "the nodes' names")
    .option('--grant <name>', "instead, all of this grant's nodes", notEmpty)
    .option('--upgrade', "also bring the node software to the cluster's version")
    .option('--max-unavailable <n>', 'how many nodes to work on at once', atLeastOne, 1)
    .option('--timeout <duration>', "how long to wait for each drain, update and Node's return", duration, '10m')
  withKubeconfig(withOutput(withDryRun(withDrainFlags(command)))).action(
    async (names: string[], options: UpdateOptions) => {
      if (names.length > 0 === Boolean(options.grant) || names.includes(''))
        throw new UsageError("Give either nodes' names, or --grant. See: kubejoin node update --help")
      await update(await callerContext(await openCluster(options)), names, options)
    },
  )
  examples(command, 'kubejoin node update --grant workers --dry-run', 'kubejoin node update w1 w2 --upgrade')
}
