import type { Command } from 'commander'
import { awaitsApproval, lastActive, stepOf } from '../../api/join-summary.ts'
import type { GrantView, JoinView } from '../../api/views.ts'
import { wholeDiagnosis } from '../../doctor/whole.ts'
import { isProblem } from '../../lib/problems.ts'
import { oneLine, someOf } from '../../lib/text.ts'
import { type Api, allPages, openApi } from '../api.ts'
import { Finding } from '../io/exit.ts'
import { align, count, describeAct, fields, relative, section, table } from '../io/layout.ts'
import { show } from '../io/output.ts'
import { type ApiOptions, examples, withApi } from '../options.ts'
import { requireFinished } from './doctor.ts'

const MOST_GRANTS = 8
const MOST_ROWS = 4
const WIDEST_TEXT = 100

const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0)

/** Machines from one image give the same warnings, so each is listed once, with its nodes. */
function byWarning(joins: JoinView[]) {
  const nodesOf = new Map<string, string[]>()
  for (const { nodeName, warnings = [] } of joins)
    for (const warning of warnings) nodesOf.set(warning, [...(nodesOf.get(warning) ?? []), nodeName])
  return [...nodesOf].map(([warning, nodes]) => ({ warning, nodes }))
}

/** A team's Role covers its grants, and not the doctor. */
function unlessForbidden(error: unknown): undefined {
  if (!isProblem(error, 'forbidden')) throw error
}

async function readStatus(api: Api) {
  const [cluster, diagnosis, grants, nodes, { periods }, waiting, failed, warned] = await Promise.all([
    api.getCluster(),
    wholeDiagnosis(api).catch(unlessForbidden),
    allPages(api.listGrants),
    allPages(api.listNodes),
    api.countJoins({ within: '24h' }),
    allPages((page) => api.listJoins({ state: 'waiting', ...page })),
    allPages((page) => api.listJoins({ failed: 'true', since: '24h', ...page })),
    allPages((page) => api.listJoins({ warned: 'true', state: 'joined', ...page })),
  ])
  const racks = new Set(
    grants.filter(({ state, spec }) => spec.inventory && state !== 'revoked').map(({ name }) => name),
  )
  const { items: absent } = racks.size > 0 ? await api.listMachines({ missing: 'true' }) : { items: [] }
  const missingMachines = absent.filter(({ grant }) => racks.has(grant))
  const summaryOf = ({ name, state, spec: { expiresAt, maxNodes } }: GrantView) => {
    const own = nodes.filter(({ grant }) => grant === name)
    const missing = missingMachines.filter(({ grant }) => grant === name).map(({ nodeName }) => nodeName)
    const expected = new Set([...own.map((node) => node.name), ...missing]).size
    const ready = own.filter(({ ready }) => ready).length
    return {
      name,
      state,
      expiresAt,
      maxNodes,
      nodes: own.length,
      ready,
      ...(racks.has(name) && { expected, missing: missing.length }),
    }
  }
  const present = new Set(nodes.map(({ join }) => join))
  const newestFirst = (joins: JoinView[]) => joins.toSorted((a, b) => lastActive(b).localeCompare(lastActive(a)))
  return {
    cluster,
    healthy: diagnosis?.healthy,
    findings: ['failed', 'warning', 'unchecked'].flatMap((wanted) =>
      (diagnosis?.findings ?? []).filter(
        ({ status, unfinished }) => status === wanted && (unfinished || status !== 'unchecked'),
      ),
    ),
    nodes: { total: nodes.length, ready: nodes.filter(({ ready }) => ready).length },
    drifted: nodes.flatMap(({ name, grant, drift }) => (drift?.length ? { name, grant, drift } : [])),
    lastDay: { joined: sum(periods.map(({ joined }) => joined)), failed: sum(periods.map(({ failed }) => failed)) },
    grants: grants.map(summaryOf),
    missingMachines,
    awaitingApproval: newestFirst(waiting.filter(awaitsApproval)),
    failures: newestFirst(failed),
    warnings: byWarning(newestFirst(warned.filter(({ id }) => present.has(id)))),
  }
}

/** A section with the first few items. `command` shows them all. */
function excerpt<T>(heading: string, items: T[], most: number, command: string, layOut: (items: T[]) => string) {
  const more = items.length > most ? `\nAnd ${items.length - most} more. See: kubejoin ${command}` : ''
  return items.length > 0 ? section(heading, layOut(items.slice(0, most)) + more) : ''
}

const brief = (text: string) => oneLine(text.length > WIDEST_TEXT ? `${text.slice(0, WIDEST_TEXT - 3)}...` : text)

const joinLines = (joins: JoinView[]) =>
  align(joins.map((join) => [join.nodeName, join.grant, relative(lastActive(join)), brief(stepOf(join))]))

function describe(status: Awaited<ReturnType<typeof readStatus>>): string {
  const { cluster, healthy, findings, nodes, lastDay } = status
  // Revoked and spent grants are done with, so they give way to the others.
  const isOver = ({ state }: { state: string }) => Number(state === 'revoked' || state === 'spent')
  const grants = status.grants.toSorted((a, b) => isOver(a) - isOver(b) || a.expiresAt.localeCompare(b.expiresAt))
  return [
    fields({
      Cluster: `${cluster.name}, Kubernetes ${cluster.kubernetesVersion}`,
      Service: cluster.url,
      Health: healthy === undefined ? 'not checked, because you may not run the doctor' : healthy ? 'ok' : 'FAILING',
      FROZEN: describeAct(cluster.frozen),
      Nodes: `${nodes.ready} of ${nodes.total} ready`,
      'Last 24 hours': `${lastDay.joined} joined, ${lastDay.failed} failed`,
      Grants: grants.length > 0 ? undefined : 'none. Make one with: kubejoin grant create NAME',
    }),
    excerpt('Grants', grants, MOST_GRANTS, 'grant list', (shown) =>
      table(shown, {
        NAME: ({ name }) => name,
        STATE: ({ state }) => state,
        EXPIRES: ({ expiresAt }) => relative(expiresAt),
        READY: ({ ready, nodes, expected = nodes }) => `${ready}/${expected}`,
        'MAX NODES': ({ maxNodes }) => maxNodes,
      }),
    ),
    excerpt('Behind their grant', status.drifted, MOST_ROWS, 'node list', (shown) =>
      align(shown.map(({ name, grant = '', drift }) => [name, grant, brief(drift.join(', '))])),
    ),
    excerpt('Missing machines', status.missingMachines, MOST_ROWS, 'machine list --missing', (shown) =>
      align(shown.map(({ nodeName, grant, state, problem = '' }) => [nodeName, grant, state, brief(problem)])),
    ),
    excerpt('Waiting for approval', status.awaitingApproval, MOST_ROWS, 'join list --state waiting', joinLines),
    excerpt('Failed or held up', status.failures, MOST_ROWS, 'join list --failed', joinLines),
    excerpt('Warnings from joins', status.warnings, MOST_ROWS, 'join list --warned', (shown) =>
      shown.map(({ nodes, warning }) => `${someOf(nodes)}: ${oneLine(warning)}`).join('\n'),
    ),
    excerpt('Doctor', findings, MOST_ROWS, 'doctor', (shown) =>
      align(shown.map(({ status, check, detail }) => [status, check, brief(detail)])),
    ),
  ].join('')
}

async function run(options: ApiOptions): Promise<void> {
  const status = await readStatus(await openApi(options))
  await show(options, status, () => describe(status))
  requireFinished(status)
  const failures = status.findings.filter((finding) => finding.status === 'failed').length
  if (status.healthy === false)
    throw new Finding(`${count(failures, 'check')} failed. See the fixes with: kubejoin doctor`)
}

export function define(command: Command): void {
  examples(withApi(command).action(run), 'kubejoin status', 'kubejoin status --server https://join.example.com -o json')
}
