import { useEffect, useRef, useState } from 'preact/hooks'
import type { InputOf } from '../../../api/client.ts'
import { awaitsApproval, lastActive, shownState, stepOf } from '../../../api/join-summary.ts'
import type { JoinView } from '../../../api/views.ts'
import { linkTo, useAddress } from '../address.ts'
import { useNewestJoins } from '../data.ts'
import { gainOf } from '../dialogs/join.tsx'
import { Choice, Search } from '../parts/form.tsx'
import { GrantLink, JoinLink } from '../parts/links.tsx'
import { Card, Empty, Loaded, NoMatch } from '../parts/states.tsx'
import { type Columns, Pager, ROWS, Table } from '../parts/table.tsx'
import { Badge, Time } from '../parts/text.tsx'
import { GrantChoice } from './grants.tsx'

type Query = InputOf<'listJoins'>

const COLUMNS: Columns<JoinView> = {
  Node: (join) => <JoinLink {...join} />,
  State: (join) => <Badge state={shownState(join)} />,
  Grant: ({ grant }) => <GrantLink name={grant} />,
  'Last step': (join) => (
    <span class={`step ${join.failure ? 'failing' : 'dim'}`}>
      {awaitsApproval(join) && gainOf(join) ? 'waiting for approval' : stepOf(join)}
    </span>
  ),
  Source: ({ source }) => source && <code>{source}</code>,
  Active: (join) => <Time at={lastActive(join)} />,
}

const { Source: _, ...BRIEF } = COLUMNS

const TROUBLE = 'trouble'
const STATES: Record<JoinView['state'] | typeof TROUBLE | '', string> = {
  '': 'Any state',
  [TROUBLE]: 'Failed or held up',
  waiting: 'Waiting',
  issued: 'Issued',
  approved: 'Approved',
  joined: 'Joined',
  failed: 'Failed',
  expired: 'Expired',
  revoked: 'Revoked',
}

export const JoinTable = ({ joins, brief }: { joins: JoinView[]; brief?: boolean }) =>
  joins.length > 0 ? (
    <Table rows={joins} columns={brief ? BRIEF : COLUMNS} keyOf={({ id }) => id} />
  ) : (
    <Empty title="No machine has asked to join yet">
      Give a new machine the user-data of <a href={linkTo('grants')}>a grant</a>. It appears here as it boots.
    </Empty>
  )

function Pages({ query }: { query: Query }) {
  // The markers of the pages after the first, up to the one that is shown.
  const [markers, setMarkers] = useState<string[]>([])
  const joins = useNewestJoins({ ...query, limit: ROWS, after: markers.at(-1) })
  const isFiltered = Object.values(query).some(Boolean)
  // The pager stays while the next page loads, and so keeps the keyboard's focus.
  const total = useRef(0)
  total.current = joins.data?.total ?? total.current
  const next = joins.data?.next
  const turnTo = (page: number) => setMarkers([...markers, ...(next ? [next] : [])].slice(0, page))
  // A list that shrinks can leave this page past its end.
  const isPastEnd = markers.length > 0 && (joins.data?.items.length === 0 || total.current <= markers.length * ROWS)
  useEffect(() => {
    if (isPastEnd) setMarkers(markers.slice(0, -1))
  }, [isPastEnd, markers])
  return (
    <>
      <Loaded live={joins} what="joins">
        {({ items }) => (items.length === 0 && isFiltered ? <NoMatch /> : <JoinTable joins={items} />)}
      </Loaded>
      <Pager page={markers.length} total={total.current} turnTo={turnTo} />
    </>
  )
}

export function Joins() {
  const { filters, setFilter } = useAddress()
  const { search, grant, state, node, outcome, since } = filters
  const query = {
    search,
    grant,
    node,
    outcome,
    since,
    ...(state === TROUBLE ? { failed: 'true' } : { state }),
  } as Query
  return (
    <div class="card">
      <div class="filters">
        <Search label="Search by name, state, role or source" value={search} onChange={setFilter('search')} />
        <Choice label="State" value={state} onChange={setFilter('state')} options={Object.entries(STATES)} />
        <GrantChoice />
        {(node || outcome || since) && (
          <span class="dim">
            Only those{' '}
            {[node && `named ${node}`, outcome && `that ${outcome}`, since && `within ${since}`]
              .filter(Boolean)
              .join(' ')}
            . <a href={linkTo('joins', { search, grant, state })}>Show all</a>
          </span>
        )}
      </div>
      <Pages key={JSON.stringify(query)} query={query} />
    </div>
  )
}

/** A card with the latest joins of a grant or a name. */
export const LatestJoins = ({ filter }: { filter: { grant?: string; node?: string } }) => (
  <Card title="Latest joins" aside={<a href={linkTo('joins', filter)}>See all</a>}>
    <Loaded live={useNewestJoins({ ...filter, limit: 6 })} what="joins">
      {({ items }) => (items.length > 0 ? <JoinTable joins={items} /> : <p class="dim">There is no record of one.</p>)}
    </Loaded>
  </Card>
)
