import type { JoinView } from '../../../api/views.ts'
import { useWaiting } from '../data.ts'
import { Decisions, gainOf } from '../dialogs/join.tsx'
import { GrantLink, JoinLink } from '../parts/links.tsx'
import { Empty, Loaded } from '../parts/states.tsx'
import { type Columns, PagedTable } from '../parts/table.tsx'
import { Time } from '../parts/text.tsx'

const COLUMNS: Columns<JoinView> = {
  Node: (join) => <JoinLink {...join} />,
  Code: (join) => (gainOf(join) ? "On the machine's console" : <code>{join.code}</code>),
  Grant: ({ grant }) => <GrantLink name={grant} />,
  Source: ({ source }) => source && <code>{source}</code>,
  'Serial (unverified)': ({ serial }) => serial,
  Asked: ({ createdAt }) => <Time at={createdAt} />,
}

export const Approvals = () => (
  <div class="card">
    <Loaded live={useWaiting()} what="waiting machines">
      {(joins) =>
        joins.length > 0 ? (
          <PagedTable rows={joins} columns={COLUMNS} keyOf={({ id }) => id} actions={Decisions} />
        ) : (
          <Empty title="No machine is waiting">
            To check each machine before it joins, make a grant with manual approval. Its machines then wait here.
          </Empty>
        )
      }
    </Loaded>
  </div>
)
