import type { Command } from 'commander'
import { describeOutcome, reasons } from '../../../api/wording/nodes.ts'
import type { Cluster } from '../../../cluster/cluster.ts'
import { Problem } from '../../../lib/problems.ts'
import { parseDuration } from '../../../lib/time.ts'
import type { DrainOptions, PodReport } from '../../../nodes/drain.ts'
import type { AffectedNode, NodeOutcome } from '../../../nodes/outcome.ts'
import { type Api, localApi, openCluster } from '../../api.ts'
import { confirm } from '../../io/confirm.ts'
import { Finding, UsageError } from '../../io/exit.ts'
import { count, plain, section } from '../../io/layout.ts'
import { remark, show } from '../../io/output.ts'
import { duration, examples, notEmpty, withDryRun, withKubeconfig, withOutput, withReason } from '../../options.ts'
import { follow, lineOf, withDrainFlags } from './draining.ts'
import { concludeOutcome, type NodeOptions, requireNoneSkipped } from './outcome.ts'

interface RetireOptions extends NodeOptions, DrainOptions {
  timeout: string
  grant?: string
  includeReleased?: boolean
}

const listed = (heading: string, pods: PodReport[]) => section(heading, pods.map(lineOf).join('\n'))

/** Evicting bars even a name that nobody has. Here that would hide a misspelling. */
async function refuseUnknown(api: Api, name: string, found: AffectedNode | undefined): Promise<void> {
  if (found?.uid || found?.joins.length) return
  const [evictions, joins] = await Promise.all([api.listEvictions(), api.listJoins({ node: name.slice(0, 63) })])
  if (joins.items.length === 0 && !evictions.items.some((evicted) => evicted.name === name))
    throw new Problem('not_found', `No Node and no join has the name "${name}". See them with: kubejoin node list`)
}

const unreachable = (name: string) =>
  `node ${name} is unreachable. Deleting it would start its pods elsewhere while they may still run there. Bring it back, or switch its machine off and add --machine-is-off.`

/** What became of one node. `pods` are those that were to leave, or after a drain that did not end, those that are left. */
interface Retirement {
  name: string
  complete: boolean
  pods: PodReport[]
  eviction?: NodeOutcome
}

/** The nodes to retire. Whatever would stop an eviction must do so here, before any pod has moved. */
async function select(api: Api, names: string[], { grant, includeReleased }: RetireOptions) {
  if (grant) {
    const { nodes, skipped } = await api.evictGrantNodes({ grant, includeReleased, dryRun: true })
    return { names: nodes.map(({ name }) => name), skipped }
  }
  for (const name of names) await refuseUnknown(api, name, (await api.evictNode({ name, dryRun: true })).nodes[0])
  return { names: [...new Set(names)], skipped: [] }
}

const describePlan = ({ name, pods }: Retirement) =>
  `This will cordon node ${name}, drain ${count(pods.length, 'pod')}, delete the Node, bar its name and free its place.${listed('Pods', pods)}`

function describeResult({ name, complete, pods, eviction }: Retirement): string {
  if (!eviction) return listed(`Still on node ${name}`, pods).trimStart()
  if (!complete) return plain(describeOutcome('evict', { ...eviction, notes: [] }))
  return `Retired node ${name}. Its machine can neither register nor renew its certificate.\nTo let it join again, run kubejoin-reset on it, and here: kubejoin node readmit ${name}`
}

/** Drains a cordoned node and evicts it. `stop` says why the drain did not end, if it did not. */
async function retireOne(cluster: Cluster, api: Api, planned: Retirement, options: RetireOptions) {
  const { drain } = await import('../../../nodes/drain.ts')
  const { name } = planned
  const { left, isUnreachable } = await follow(drain(cluster, name, parseDuration(options.timeout), options))
  if (left.length > 0) {
    const stop =
      isUnreachable && !options.machineIsOff
        ? `The drain has stopped, and the node stays cordoned, because ${unreachable(name)}`
        : `The drain has not ended in ${options.timeout}, and the node stays cordoned. Run this again to go on, or stop with: kubectl uncordon ${name}`
    return { result: { ...planned, pods: left }, stop }
  }
  const eviction = await api.evictNode({ name, reason: options.reason ?? 'retired' })
  return { result: { ...planned, complete: eviction.complete, eviction } }
}

async function retire(given: string[], options: RetireOptions): Promise<void> {
  if (options.grant ? given.length > 0 : given.length === 0 || options.includeReleased)
    throw new UsageError("Give either nodes' names, or --grant. See: kubejoin node retire --help")
  const { cordon, planDrain } = await import('../../../nodes/drain.ts')
  const cluster = await openCluster(options)
  const api = await localApi(cluster)
  const { names, skipped } = await select(api, given, options)
  const drains = []
  for (const name of names) drains.push({ name, ...(await planDrain(cluster, name, options)) })
  const plans = drains.map(({ name, pods, losesWork, isBlind }) => ({ name, complete: !losesWork && !isBlind, pods }))

  const textOf = (nodes: Retirement[], describe: typeof describePlan) =>
    (nodes.map(describe).join('\n\n') || `Grant "${options.grant}" has no node to retire.`) +
    section('Left alone', reasons(skipped).join('\n'))
  const report = (nodes: Retirement[], describe: typeof describePlan) => {
    const complete = nodes.length === plans.length && nodes.every((one) => one.complete)
    const answer = { ...(given.length === 1 && nodes[0]), dryRun: Boolean(options.dryRun), complete, nodes, skipped }
    return show(options, answer, () => textOf(nodes, describe))
  }
  if (options.dryRun || plans.some(({ complete }) => !complete)) {
    await report(plans, describePlan)
    const blind = drains.find(({ isBlind }) => isBlind)
    if (blind) throw new Finding(`Nothing was changed, because ${unreachable(blind.name)}`)
    if (drains.some(({ losesWork }) => losesWork))
      throw new Finding('Nothing was changed, because some pods would lose work. Move them, or add the flags.')
    return
  }

  if (plans.length > 0) await confirm(options, textOf(plans, describePlan))
  // All are cordoned first, so that no pod moves to a node that is about to go too.
  for (const { name, node } of drains) {
    if (!node) continue
    await cordon(cluster, node)
    remark(`Cordoned node ${name}.`)
  }
  const results: Retirement[] = []
  try {
    for (const plan of plans) {
      const { result, stop } = await retireOne(cluster, api, { ...plan, complete: false }, options)
      results.push(result)
      if (stop) throw new Finding(stop)
      if (result.eviction && !result.complete) return concludeOutcome({ ...result.eviction, warnings: [] })
    }
    requireNoneSkipped({ skipped, complete: true })
  } finally {
    if (results.length > 0 || plans.length === 0) await report(results, describeResult)
    const waiting = drains.slice(results.length).flatMap(({ name, node }) => (node ? name : []))
    if (waiting.length > 0) remark(`Cordoned, and not retired yet: ${waiting.join(' ')}`)
  }
}

export function defineRetire(node: Command): void {
  const command = node
    .command('retire')
    .description('Cordon and drain nodes, then remove them so that they stay out')
    .argument('[name...]', "the nodes' names")
    .option('--grant <name>', "instead, all of this grant's nodes", notEmpty)
    .option('--include-released', 'with --grant, also bar the names of Nodes that were deleted earlier')
    .option('--timeout <duration>', "how long to wait for each node's pods to leave", duration, '10m')
    .option('--machine-is-off', 'you have made sure that the machine of an unreachable node is switched off')
  withKubeconfig(withOutput(withDryRun(withReason(withDrainFlags(command))))).action(retire)
  examples(
    command,
    'kubejoin node retire w1 --dry-run',
    'kubejoin node retire w1 --reason "end of lease" --yes',
    'kubejoin node retire --grant old-pool',
  )
}
