import { allPages } from '../../../api/client.ts'
import { awaitsApproval } from '../../../api/join-summary.ts'
import type { JoinView } from '../../../api/views.ts'
import { SECOND } from '../../../lib/time.ts'
import { ApproveButton, gainOf, JoinLink } from '../dialogs/join.tsx'
import { useLive } from '../live.ts'
import { Empty, Loaded } from '../parts/states.tsx'
import { type Columns, PagedTable } from '../parts/table.tsx'
import { Time } from '../parts/text.tsx'
import { useConsole } from '../session.ts'

/** The machines that wait for an admin, the longest first. */
export function useWaiting() {
  const { api } = useConsole()
  async function load() {
    const joins = await allPages((page) => api.listJoins({ state: 'waiting', order: 'newest', ...page }))
    return joins.filter(awaitsApproval).sort((a, b) => a.createdAt.localeCompare(b.createdAt))
  }
  return useLive(load, [], 5 * SECOND)
}

const COLUMNS: Columns<JoinView> = {
  Node: ({ id, nodeName }) => <JoinLink id={id} name={nodeName} />,
  Code: (join) => (gainOf(join) ? "On the machine's console" : <code>{join.code}</code>),
  Grant: ({ grant }) => grant,
  Source: ({ source }) => source && <code>{source}</code>,
  'Serial (unverified)': ({ serial }) => serial,
  Asked: ({ createdAt }) => <Time at={createdAt} />,
}

export const Approvals = () => (
  <div class="card">
    <Loaded live={useWaiting()} what="waiting machines">
      {(joins) =>
        joins.length > 0 ? (
          <PagedTable rows={joins} columns={COLUMNS} keyOf={({ id }) => id} actions={ApproveButton} />
        ) : (
          <Empty title="No machine is waiting">
            To check each machine before it joins, make a grant with manual approval. Its machines then wait here.
          </Empty>
        )
      }
    </Loaded>
  </div>
)
