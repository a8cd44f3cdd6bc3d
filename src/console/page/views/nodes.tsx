import { allPages } from '../../../api/client.ts'
import { SECOND } from '../../../lib/time.ts'
import type { NodeSummary } from '../../../nodes/list.ts'
import { linkTo, useAddress } from '../address.ts'
import { EvictNode } from '../dialogs/evict.tsx'
import { JoinLink } from '../dialogs/join.tsx'
import { useLive } from '../live.ts'
import { Opener } from '../parts/dialog.tsx'
import { Choice, matches, Search } from '../parts/form.tsx'
import { Card, Empty, Loaded, Loading, NoMatch } from '../parts/states.tsx'
import { type Columns, PagedTable } from '../parts/table.tsx'
import { Badge, counted, Done, number, Time } from '../parts/text.tsx'
import { useConsole } from '../session.ts'

const COLUMNS: Columns<NodeSummary> = {
  Node: ({ name, join }) => <JoinLink id={join} name={name} />,
  State: ({ ready }) => <Badge state={ready ? 'ready' : 'not ready'} />,
  Grant: ({ grant }) => grant ?? <span class="dim">joined by other means</span>,
  Roles: ({ roles }) => roles.join(', ') || undefined,
  Address: ({ address }) => address && <code>{address}</code>,
  Version: ({ version }) => version,
  Drift: ({ drift }) => drift && (drift.join(', ') || <span class="dim">up to date</span>),
  Registered: ({ createdAt }) => <Time at={createdAt} />,
}

const SHOWN: Record<string, [text: string, fits: (node: NodeSummary) => boolean]> = {
  '': ['All nodes', () => true],
  'not-ready': ['Not ready', ({ ready }) => !ready],
  drifted: ['Behind their grant', ({ drift }) => Boolean(drift?.length)],
  foreign: ['Joined by other means', ({ grant }) => !grant],
}

const Actions = ({ name, roles }: NodeSummary) =>
  !roles.includes('control-plane') && (
    <Opener needs={['evictNode']} look="danger" about={name} dialog={<EvictNode name={name} />}>
      Evict
    </Opener>
  )

function Evicted() {
  const { api } = useConsole()
  const rows = useLive(() => api.listEvictions(), [], 30 * SECOND).data?.items ?? []
  if (rows.length === 0) return null
  const hint = (
    <span class="dim">
      Let one in again with <code>kubejoin node readmit NAME</code>
    </span>
  )
  return (
    <Card title="Evicted names" aside={hint}>
      <PagedTable
        rows={rows}
        keyOf={({ name }) => name}
        columns={{
          Name: ({ name }) => <strong>{name}</strong>,
          Evicted: ({ evicted }) => evicted && <Done act={evicted} />,
        }}
      />
    </Card>
  )
}

export function Nodes() {
  const { api } = useConsole()
  const { filters, setFilter } = useAddress()
  const nodes = useLive<{ all: NodeSummary[]; partial?: boolean }>(
    async (partly) => ({ all: await allPages(api.listNodes, (all) => partly({ all, partial: true })) }),
    [],
    15 * SECOND,
  )
  const fits = SHOWN[filters.show ?? '']?.[1] ?? Boolean
  const { all = [], partial } = nodes.data ?? {}
  const rows = all.filter((node) => fits(node) && matches(filters.search, node.name, node.grant, node.address))

  function table() {
    if (rows.length > 0)
      return (
        <PagedTable
          key={JSON.stringify(filters)}
          rows={rows}
          columns={COLUMNS}
          keyOf={({ uid }) => uid}
          actions={Actions}
        />
      )
    if (partial) return <Loading what="more nodes" />
    if (all.length > 0) return <NoMatch />
    return (
      <Empty title="The cluster has no nodes">
        Give a new machine the user-data of <a href={linkTo('grants')}>a grant</a>.
      </Empty>
    )
  }

  return (
    <>
      <div class="card">
        <div class="filters">
          <Search label="Search by name, grant or address" value={filters.search} onChange={setFilter('search')} />
          <Choice
            label="Show"
            value={filters.show}
            onChange={setFilter('show')}
            options={Object.entries(SHOWN).map(([value, [text]]) => [value, text])}
          />
          {all.length > 0 && (
            <span class="dim">
              {counted(all.length, 'node')}
              {partial ? ' so far…' : `, ${number(all.filter(({ ready }) => ready).length)} ready`}
            </span>
          )}
        </div>
        <Loaded live={nodes} what="nodes">
          {table}
        </Loaded>
      </div>
      <Evicted />
    </>
  )
}
