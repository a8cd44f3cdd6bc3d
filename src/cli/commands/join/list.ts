import { type Command, Option } from 'commander'
import { lastActive, stepOf } from '../../../api/join-summary.ts'
import type { JoinView } from '../../../api/views.ts'
import { JoinState } from '../../../model/join.ts'
import { allPages, type InputOf, openApi } from '../../api.ts'
import { align, type Columns, cellsOf, showList } from '../../io/layout.ts'
import { isForPeople, print, printExactly, toJson, toYaml } from '../../io/output.ts'
import { type ApiOptions, examples, notEmpty, withApi, withNarrowing } from '../../options.ts'
import { JOIN_COLUMNS, oldestFirst } from './describe.ts'
import { poll } from './poll.ts'

type Filters = Omit<InputOf<'listJoins'>, 'failed' | 'warned'> & { failed?: true; warned?: true }

interface Step {
  join: JoinView
  at: string
  event: string
  state?: string
}

const STEP_COLUMNS: Columns<Step> = {
  TIME: ({ at }) => at,
  NODE: ({ join }) => join.nodeName,
  GRANT: ({ join }) => join.grant,
  STATE: ({ state }) => state,
  SOURCE: ({ join }) => join.source,
  STEP: ({ event }) => event,
}

const latestStep = (join: JoinView): Step => ({ join, at: lastActive(join), event: stepOf(join), state: join.state })

/** Steps come from the timeline, so that none is lost between two reads. Only the last one's state is known. */
function stepsSince(join: JoinView, before: JoinView | undefined): Step[] {
  const seen = new Set(before?.timeline.map(({ at, event }) => at + event))
  const missed = join.timeline.slice(0, -1).filter(({ at, event }) => !seen.has(at + event))
  return [...missed.map((entry) => ({ join, ...entry })), latestStep(join)]
}

const sameStep = (a: JoinView, b: JoinView | undefined) =>
  JSON.stringify([a.state, a.failure, a.timeline]) === JSON.stringify([b?.state, b?.failure, b?.timeline])

async function watch(options: ApiOptions, read: () => Promise<JoinView[]>): Promise<void> {
  const widths = [20, 16, 10, 8, 13]
  let known: Map<string, JoinView> | undefined
  for await (const joins of poll(read)) {
    const changed = joins.filter((join) => !sameStep(join, known?.get(join.id)))
    if (isForPeople(options)) {
      const steps = changed.flatMap((join) => (known ? stepsSince(join, known.get(join.id)) : latestStep(join)))
      const rows = steps.sort((a, b) => a.at.localeCompare(b.at)).map((step) => cellsOf(step, STEP_COLUMNS))
      print(align(known ? rows : [Object.keys(STEP_COLUMNS), ...rows], widths))
    } else
      for (const join of changed)
        printExactly(options.output === 'json' ? toJson(join, 0) : `---\n${await toYaml(join)}`)
    known = new Map(joins.map((join) => [join.id, join]))
  }
}

async function run(options: ApiOptions & Filters & { watch?: boolean }): Promise<void> {
  const { grant, node, state, failed, warned, since, pass, source } = options
  const filter: InputOf<'listJoins'> = {
    grant,
    node,
    state,
    failed: failed && 'true',
    warned: warned && 'true',
    since,
    pass,
    source,
  }
  const api = await openApi(options)
  const read = async () => oldestFirst(await allPages((page) => api.listJoins({ ...filter, ...page })))
  if (options.watch) return watch(options, read)
  await showList(options, await read(), JOIN_COLUMNS, 'No joins found.')
}

export function defineList(join: Command): void {
  const command = join
    .command('list')
    .description('List joins, the latest last')
    .option('-w, --watch', "go on printing each machine's steps as they happen")
    .option('--grant <name>', 'only joins under this grant', notEmpty)
    .option('--node <name>', 'only joins with this node name', notEmpty)
    .addOption(new Option('--state <state>', 'only joins in this state').choices(JoinState.options))
    .option('--failed', 'only joins that failed, expired or are held up')
    .option('--warned', 'only joins whose machine warned of something')
  withApi(withNarrowing(command, 'joins active')).action(run)
  examples(
    command,
    'kubejoin join list --grant workers --watch',
    'kubejoin join list --failed --since 2h',
    'kubejoin join list --pass 9c41f2a07be3d865 --source 203.0.113.0/24 -o json',
  )
}
