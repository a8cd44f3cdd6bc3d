import type { Command } from 'commander'
import { planUninstall, type UninstallPlan, uninstall } from '../../install/uninstall.ts'
import { contextIn, openCluster } from '../api.ts'
import { confirm } from '../io/confirm.ts'
import { count, section } from '../io/layout.ts'
import { show } from '../io/output.ts'
import {
  examples,
  type KubeconfigOptions,
  type OutputOptions,
  withKubeconfig,
  withOutput,
  withYes,
} from '../options.ts'

const whatStays = ({ kept }: UninstallPlan) =>
  section('These stay', kept.map(({ object, reason }) => `${object}: ${reason}`).join('\n'))

/** The sections that follow a sentence which says that kubejoin is removed. */
export const describeUninstall = (plan: UninstallPlan) =>
  [
    section('These objects are deleted', plan.objects.join('\n')),
    section('The user-data of these grants stops working for good', plan.grants.join('\n')),
    section('These entries of inventories are deleted', plan.machines.join('\n')),
    section('These tokens stop working', plan.tokens.join('\n')),
    section('These nodes go on as they are', plan.trusted.join('\n')),
    section('These evicted nodes are readmitted, and can register again', plan.readmitted.join('\n')),
    whatStays(plan),
  ].join('')

const describe = (context: string, plan: UninstallPlan) =>
  `This removes kubejoin from context "${context}", with its keys and ${count(plan.records, 'record')} of joins and tokens.${describeUninstall(plan)}`

async function run(options: KubeconfigOptions & OutputOptions & { yes?: boolean; dryRun?: boolean }): Promise<void> {
  const cluster = await openCluster(options)
  const plan = await planUninstall(cluster)
  if (!plan.installed) return show(options, plan, () => `kubejoin is not installed in context "${cluster.name}".`)
  if (options.dryRun) return show(options, plan, () => describe(cluster.name, plan))
  await confirm(options, describe(cluster.name, plan))
  await uninstall(await contextIn(cluster))
  await show(
    options,
    { ...plan, installed: false },
    () => `Removed kubejoin from context "${cluster.name}".${whatStays(plan)}`,
  )
}

export function define(command: Command): void {
  command.option('--dry-run', 'only say what it would do')
  withKubeconfig(withOutput(withYes(command))).action(run)
  examples(command, 'kubejoin uninstall', 'kubejoin uninstall --context staging --yes')
}
