import type { Command } from 'commander'
import type { Cluster } from '../../../cluster/cluster.ts'
import { Problem } from '../../../lib/problems.ts'
import { parseDuration } from '../../../lib/time.ts'
import type { DrainOptions, PodReport, Round } from '../../../nodes/drain.ts'
import type { AffectedNode } from '../../../nodes/outcome.ts'
import { type Api, localApi, openCluster } from '../../api.ts'
import { confirm } from '../../io/confirm.ts'
import { Finding } from '../../io/exit.ts'
import { count, section } from '../../io/layout.ts'
import { remark, show } from '../../io/output.ts'
import { duration, examples, withDryRun, withKubeconfig, withOutput, withReason } from '../../options.ts'
import { concludeOutcome, describeOutcome, type NodeOptions } from './outcome.ts'

interface RetireOptions extends NodeOptions, DrainOptions {
  timeout: string
}

const lineOf = ({ pod, heldBy }: PodReport) => (heldBy ? `${pod}: ${heldBy}` : pod)
const listed = (heading: string, pods: PodReport[]) => section(heading, pods.map(lineOf).join('\n'))

/** Evicting bars even a name that nobody has. Here that would hide a misspelling. */
async function refuseUnknown(api: Api, name: string, found: AffectedNode | undefined): Promise<void> {
  if (found?.uid || found?.joins.length) return
  const [evictions, joins] = await Promise.all([api.listEvictions(), api.listJoins({ node: name.slice(0, 63) })])
  if (joins.items.length === 0 && !evictions.items.some((evicted) => evicted.name === name))
    throw new Problem('not_found', `No Node and no join has the name "${name}". See them with: kubejoin node list`)
}

/** Says what changes from one round of a drain to the next. Gives the last round. */
async function follow(rounds: AsyncIterable<Round>): Promise<Round> {
  let last: Round = { left: [], isUnreachable: false }
  for await (const round of rounds) {
    const [told, names] = [new Set(last.left.map(lineOf)), new Set(round.left.map(({ pod }) => pod))]
    const fate = round.isUnreachable ? 'counts as stopped' : 'has left'
    for (const { pod } of last.left) if (!names.has(pod)) remark(`${pod} ${fate}.`)
    for (const line of round.left.map(lineOf)) if (!told.has(line)) remark(`Waiting for ${line}`)
    last = round
  }
  return last
}

const unreachable = (name: string) =>
  `node ${name} is unreachable. Deleting it would start its pods elsewhere while they may still run there. Bring it back, or switch its machine off and add --machine-is-off.`

async function retire(cluster: Cluster, name: string, options: RetireOptions): Promise<void> {
  const { cordon, drain, planDrain } = await import('../../../nodes/drain.ts')
  const api = await localApi(cluster)
  const evict = (dryRun?: boolean) => api.evictNode({ name, reason: options.reason ?? 'retired', dryRun })
  // Whatever would stop the eviction must do so before any pod has moved.
  const [found] = (await evict(true)).nodes
  await refuseUnknown(api, name, found)
  const { node, pods, losesWork, isBlind } = await planDrain(cluster, name, options)
  const result = { name, dryRun: Boolean(options.dryRun), complete: false, pods }
  const plan = `This will cordon node ${name}, drain ${count(pods.length, 'pod')}, delete the Node, bar its name and free its place.${listed('Pods', pods)}`
  if (options.dryRun || losesWork || isBlind) {
    await show(options, { ...result, complete: !losesWork && !isBlind }, () => plan)
    if (isBlind) throw new Finding(`Nothing was changed, because ${unreachable(name)}`)
    if (losesWork)
      throw new Finding('Nothing was changed, because some pods would lose work. Move them, or add the flags.')
    return
  }

  await confirm(options, plan)
  if (node) {
    await cordon(cluster, node)
    remark(`Cordoned node ${name}.`)
  }
  const { left, isUnreachable } = await follow(drain(cluster, name, parseDuration(options.timeout), options))
  if (left.length > 0) {
    await show(options, { ...result, pods: left }, () => listed(`Still on node ${name}`, left).trimStart())
    if (isUnreachable && !options.machineIsOff)
      throw new Finding(`The drain has stopped, and the node stays cordoned, because ${unreachable(name)}`)
    throw new Finding(
      `The drain has not ended in ${options.timeout}, and the node stays cordoned. Run this again to go on, or stop with: kubectl uncordon ${name}`,
    )
  }

  const eviction = await evict()
  await show(options, { ...result, complete: eviction.complete, eviction }, () =>
    eviction.complete
      ? `Retired node ${name}. Its machine can neither register nor renew its certificate.\nTo let it join again, run kubejoin-reset on it, and here: kubejoin node readmit ${name}`
      : describeOutcome('evict', { ...eviction, notes: [] }),
  )
  concludeOutcome({ ...eviction, warnings: [] })
}

export function defineRetire(node: Command): void {
  const command = node
    .command('retire')
    .description('Cordon and drain a node, then remove it so that it stays out')
    .argument('<name>', "the node's name")
    .option('--timeout <duration>', 'how long to wait for its pods to leave', duration, '10m')
    .option('--force', 'also evict pods that no controller would start again')
    .option('--delete-emptydir-data', 'also evict pods that have emptyDir volumes, whose data is lost')
    .option('--machine-is-off', 'you have made sure that the machine of an unreachable node is switched off')
  withKubeconfig(withOutput(withDryRun(withReason(command)))).action(async (name: string, options: RetireOptions) =>
    retire(await openCluster(options), name, options),
  )
  examples(command, 'kubejoin node retire w1 --dry-run', 'kubejoin node retire w1 --reason "end of lease" --yes')
}
