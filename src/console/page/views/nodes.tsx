import { allPages } from '../../../api/client.ts'
import type { EvictedName } from '../../../api/routes/nodes.ts'
import { SECOND } from '../../../lib/time.ts'
import type { NodeSummary } from '../../../nodes/list.ts'
import { linkTo, useAddress } from '../address.ts'
import { NodeButton } from '../dialogs/nodes.tsx'
import { useLive } from '../live.ts'
import { Choice, matches, pairsOf, Search } from '../parts/form.tsx'
import { GrantLink, NodeLink } from '../parts/links.tsx'
import { Empty, Loaded, Loading, NoMatch } from '../parts/states.tsx'
import { type Columns, PagedTable } from '../parts/table.tsx'
import { Badge, counted, Done, number, Time } from '../parts/text.tsx'
import { useConsole } from '../session.ts'

/** A name that has a Node, or is evicted, or both. */
export type Name = Partial<NodeSummary> & EvictedName & { isEvicted?: boolean }

function merged(nodes: NodeSummary[], evictions: EvictedName[]): Name[] {
  const names = new Map<string, Name>(nodes.map((node) => [node.name, node]))
  for (const eviction of evictions)
    names.set(eviction.name, { ...names.get(eviction.name), ...eviction, isEvicted: true })
  return [...names.values()].sort((a, b) => (a.name < b.name ? -1 : 1))
}

/** All names, or only one. Nodes and evictions are read together, so neither is ever shown without the other. */
export function useNames(node?: string) {
  const { api } = useConsole()
  return useLive<{ all: Name[]; partial?: boolean }>(
    async (partly) => {
      const evictions = (await api.listEvictions()).items.filter(({ name }) => !node || name === node)
      const soFar = (nodes: NodeSummary[]) => partly({ all: merged(nodes, evictions), partial: true })
      return { all: merged(await allPages((page) => api.listNodes({ ...page, node }), soFar), evictions) }
    },
    [node],
    (node ? 5 : 15) * SECOND,
  )
}

/** The words of `node list`, without those that go without saying. */
function statesOf({ uid, ready, cordoned, standing, isEvicted }: Name): string[] {
  const notable = isEvicted ? 'evicted' : standing !== 'joined' && standing !== 'unmanaged' && standing
  return [notable, uid && (ready ? 'ready' : 'not ready'), cordoned && 'cordoned'].filter(
    (state) => typeof state === 'string',
  )
}

export function States(name: Name) {
  const states = statesOf(name)
  // Green is for a node with nothing else to say.
  const toneOf = (state: string) => (state === 'ready' && states.length > 1 ? 'plain' : undefined)
  return (
    <span>
      {states.map((state) => (
        <Badge key={state} state={state} tone={toneOf(state)} />
      ))}
    </span>
  )
}

export const driftOf = ({ drift }: Name) => drift && (drift.join(', ') || <span class="dim">up to date</span>)

export const grantOf = ({ grant, uid }: Name) =>
  grant ? <GrantLink name={grant} /> : uid && <span class="dim">joined by other means</span>

export const isWorker = ({ roles }: Name) => !roles?.includes('control-plane')

const COLUMNS: Columns<Name> = {
  Node: ({ name }) => <NodeLink name={name} />,
  State: (name) => (
    <div>
      <States {...name} />
      {name.evicted && (
        <small>
          <Done act={name.evicted} />
        </small>
      )}
    </div>
  ),
  Grant: grantOf,
  Roles: ({ roles }) => roles?.join(', ') || undefined,
  Address: ({ address }) => address && <code>{address}</code>,
  Version: ({ version }) => version,
  Drift: driftOf,
  Registered: ({ createdAt }) => createdAt && <Time at={createdAt} />,
}

const Actions = (one: Name) =>
  one.uid ? (
    isWorker(one) && <NodeButton verb="evict" name={one.name} grant={one.grant} />
  ) : (
    <NodeButton verb="readmit" name={one.name} />
  )

export const NodeTable = ({ names }: { names: Name[] }) => (
  <PagedTable rows={names} columns={COLUMNS} keyOf={({ name }) => name} actions={Actions} />
)

const SHOWN: Record<string, [text: string, fits: (name: Name) => unknown]> = {
  '': ['All', () => true],
  'not-ready': ['Not ready', ({ uid, ready }) => uid && !ready],
  drifted: ['Behind their grant', ({ drift }) => drift?.length],
  foreign: ['Joined by other means', ({ uid, grant }) => uid && !grant],
  evicted: ['Evicted', ({ isEvicted }) => isEvicted],
}

const isFoundBy = (search: string | undefined, one: Name) =>
  !search ||
  // Whoever asks for "ready" does not mean "not ready".
  statesOf(one).some((state) => (search === 'ready' ? state === search : state.includes(search))) ||
  matches(search, one.name, one.grant, one.address, one.version, ...(one.roles ?? []), ...pairsOf(one.labels))

export function Nodes() {
  const { filters, setFilter } = useAddress()
  const names = useNames()
  const fits = SHOWN[filters.show ?? '']?.[1] ?? Boolean
  const { all = [], partial } = names.data ?? {}
  const rows = all.filter((one) => fits(one) && isFoundBy(filters.search, one))
  const nodes = all.filter(({ uid }) => uid)

  function table() {
    if (rows.length > 0) return <NodeTable key={JSON.stringify(filters)} names={rows} />
    if (partial) return <Loading what="more nodes" />
    if (all.length > 0) return <NoMatch />
    return (
      <Empty title="There are no nodes">
        Give a new machine the user-data of <a href={linkTo('grants')}>a grant</a>.
      </Empty>
    )
  }

  return (
    <div class="card">
      <div class="filters">
        <Search label="Search by name, state, role or label" value={filters.search} onChange={setFilter('search')} />
        <Choice
          label="Show"
          value={filters.show}
          onChange={setFilter('show')}
          options={Object.entries(SHOWN).map(([value, [text]]) => [value, text])}
        />
        {nodes.length > 0 && (
          <span class="dim">
            {counted(nodes.length, 'node')}
            {partial ? ' so far…' : `, ${number(nodes.filter(({ ready }) => ready).length)} ready`}
          </span>
        )}
      </div>
      <Loaded live={names} what="nodes">
        {table}
      </Loaded>
    </div>
  )
}
