import type { Command } from 'commander'
import { describeAdoption } from '../../../api/wording/nodes.ts'
import { isProblem, Problem } from '../../../lib/problems.ts'
import type { Adoption } from '../../../nodes/adopt.ts'
import { openApi } from '../../api.ts'
import { confirm } from '../../io/confirm.ts'
import { Finding } from '../../io/exit.ts'
import { count, plain } from '../../io/layout.ts'
import { show } from '../../io/output.ts'
import { examples, notEmpty, withApi, withDryRun, withReason } from '../../options.ts'
import type { NodeOptions } from './outcome.ts'

interface AdoptOptions extends NodeOptions {
  grant: string
  deadNodes?: boolean
}

function refuseTooMany(grant: string, plans: Adoption[]): void {
  const { freePlaces = Number.POSITIVE_INFINITY } = plans[0] ?? {}
  const needed = plans.filter(({ from }) => from !== grant).length
  if (needed > freePlaces)
    throw new Problem(
      'grant_full',
      `Grant "${grant}" has ${count(freePlaces, 'free place')}, and these nodes need ${needed}. Nothing was changed. Add more with: kubejoin grant edit ${grant} --max-nodes N`,
    )
}

async function adopt(names: string[], options: AdoptOptions): Promise<void> {
  const { grant, deadNodes, reason } = options
  const api = await openApi(options)
  const describe = (nodes: Adoption[], complete?: boolean) => plain(describeAdoption(grant, nodes, complete))
  // Every name is checked before any is adopted.
  const plans: Adoption[] = []
  for (const name of new Set(names)) plans.push(await api.adoptNode({ name, grant, deadNodes, dryRun: true }))
  refuseTooMany(grant, plans)
  if (options.dryRun) return show(options, { dryRun: true, complete: true, nodes: plans }, () => describe(plans))
  if (!options.yes) await confirm(options, describe(plans))

  const nodes: Adoption[] = []
  const report = (complete: boolean) =>
    show(options, { dryRun: false, complete, nodes }, () => describe(nodes, complete))
  try {
    for (const { name, uid } of plans) nodes.push(await api.adoptNode({ name, uid, grant, deadNodes, reason }))
  } catch (error) {
    if (!isProblem(error) || nodes.length === 0) throw error
    await report(false)
    throw new Finding(`Stopped at ${plans[nodes.length]?.name}. ${error.message}`)
  }
  await report(true)
}

export function defineAdopt(node: Command): void {
  const command = node
    .command('adopt')
    .description('Give nodes that joined by other means, or under another grant, to a grant')
    .argument('<name...>', "the nodes' names")
    .requiredOption('--grant <name>', 'the grant that takes them', notEmpty)
    .option('--dead-nodes', "let the grant's deadNodes apply to them")
    .option('--no-dead-nodes', 'take that back')
  withApi(withDryRun(withReason(command))).action(adopt)
  examples(command, 'kubejoin node adopt w1 w2 --grant workers --dry-run', 'kubejoin node adopt w1 --grant batch --yes')
}
