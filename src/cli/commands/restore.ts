import type { Command } from 'commander'
import type { GrantPlan } from '../../backup/restore/grants.ts'
import { planRestore, type RestoreOptions, type RestoreReport } from '../../backup/restore/plan.ts'
import { restore } from '../../backup/restore/restore.ts'
import { isProblem, Problem } from '../../lib/problems.ts'
import { contextIn, openCluster } from '../api.ts'
import { confirm } from '../io/confirm.ts'
import { UsageError } from '../io/exit.ts'
import { fields, section, table, when } from '../io/layout.ts'
import { show, warn } from '../io/output.ts'
import { progressLines } from '../io/progress.ts'
import {
  examples,
  type KubeconfigOptions,
  notEmpty,
  type OutputOptions,
  withKubeconfig,
  withOutput,
  withYes,
} from '../options.ts'
import { readBackup } from './backup.ts'

const CHANGES: Record<GrantPlan['change'], string> = {
  added: 'comes back',
  passes: "gets the backup's passes",
  stricter: "gets the backup's revocation, pause or use",
  none: 'is here already',
  left: 'stays as it is',
}

const listOf = (grants: GrantPlan[]) =>
  grants.length === 0
    ? ''
    : table(grants, {
        GRANT: ({ name }) => name,
        CHANGE: ({ change }) => CHANGES[change],
        'STATE AFTER': ({ state }) => state,
      })

function describe(context: string, report: RestoreReport): string {
  const { backup, added, grants } = report
  const summary = fields({
    Backup: `made at ${when(backup.at)} by ${backup.by}, of context "${backup.context}"`,
    Into: `context "${context}", which is ${report.sameCluster ? 'the same cluster' : 'another cluster'}`,
    'Service URL': report.url,
    'Inventory entries': added.machines,
    Joins: `${added.joins}, of which ${added.trusted} count as machines of this cluster`,
    'Spent proofs': added.proofs,
    Secrets: added.secrets,
  })
  const notes = grants.flatMap(({ name, note }) => (note ? `${name}: ${note}` : []))
  return [
    `This ${report.installs ? 'installs kubejoin, ' : ''}freezes joins, deletes kubejoin's tokens, and adds what the cluster lacks.\n${summary}`,
    section('Grants', listOf(grants)),
    section('About these grants', notes.join('\n')),
    section('These names are evicted again', report.evicted.join('\n')),
    section('Warnings', report.warnings.join('\n')),
  ].join('')
}

const beforeThaw = ({ backup, url }: RestoreReport) => [
  `Repeat any revocation, rotation, eviction or deletion that came after ${backup.at}. The backup cannot know of them.`,
  `Start the service at ${url}. If its namespace or cluster is new, its kubeconfig no longer works: restart kubejoin serve, or run kubejoin deploy or kubejoin kubeconfig again. For pods in the cluster: kubejoin deploy cluster --url ${url}`,
  'Check that only the freeze fails in: kubejoin doctor',
]

function describeOutcome(context: string, report: RestoreReport): string {
  const working = report.grants.filter(
    ({ change, state }) => (change === 'added' || change === 'passes') && state === 'active',
  )
  const steps = [...beforeThaw(report), 'Let machines join with: kubejoin thaw']
  return [
    `Restored the backup into context "${context}". Joins are frozen.`,
    section('These grants are back, and let machines join after the thaw', working.map(({ name }) => name).join('\n')),
    section('Next', steps.map((step, index) => `${index + 1}. ${step}`).join('\n')),
  ].join('')
}

type Options = KubeconfigOptions & OutputOptions & RestoreOptions & { file: string; yes?: boolean; dryRun?: boolean }

async function run(options: Options): Promise<void> {
  if (options.file === '-' && process.stdin.isTTY) throw new UsageError('Name the backup, or pipe it to --file -.')
  const backup = await readBackup(options.file)
  const ctx = await contextIn(await openCluster(options))
  const { name } = ctx.cluster
  const plan = await planRestore(ctx, backup, options, progressLines())
  const { report } = plan
  if (options.dryRun) return show(options, report, () => describe(name, report))
  await confirm(options, describe(name, report))
  const { grants, warnings } = await restore(ctx, plan, progressLines()).catch((error) => {
    if (!isProblem(error)) throw error
    throw new Problem(error.code, `The restore is not finished. Run it again before you thaw. ${error.message}`)
  })
  const outcome = { ...report, grants, warnings: [...report.warnings, ...warnings], beforeThaw: beforeThaw(report) }
  await show(options, outcome, () => describeOutcome(name, outcome))
  warn(warnings)
}

export function define(command: Command): void {
  command
    .requiredOption('--file <file>', 'what kubejoin backup wrote; - for a pipe', notEmpty)
    .option('--dry-run', 'only say what it would do')
    .option('--replace-keys', "use the backup's keys although the cluster has others in use, whose user-data ends")
    .option('--allow-unconfined', 'as for install, on a cluster before 1.30')
  withKubeconfig(withOutput(withYes(command))).action(run)
  examples(
    command,
    'kubejoin restore --file kubejoin-backup.json --dry-run',
    'age --decrypt --identity key.txt kubejoin-backup.age | kubejoin restore --file - --yes',
  )
}
