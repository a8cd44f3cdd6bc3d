// The listings that several views show. A count is always the length of one of these.
import { allPages, type InputOf } from '../../api/client.ts'
import { awaitsApproval } from '../../api/join-summary.ts'
import { SECOND } from '../../lib/time.ts'
import { useLive } from './live.ts'
import { useConsole } from './session.ts'

/** With `readiness`, the service also checks whether each could join a machine now. */
export function useGrants(readiness?: 'true') {
  const { api, may } = useConsole()
  const load = async () => (may('listGrants') ? allPages((page) => api.listGrants({ ...page, readiness })) : [])
  return useLive(load, [], 10 * SECOND)
}

/** The machines that wait for an admin, the longest first. */
export function useWaiting() {
  const { api } = useConsole()
  async function load() {
    const joins = await allPages((page) => api.listJoins({ state: 'waiting', order: 'newest', ...page }))
    return joins.filter(awaitsApproval).sort((a, b) => a.createdAt.localeCompare(b.createdAt))
  }
  return useLive(load, [], 5 * SECOND)
}

export function useNewestJoins(query: InputOf<'listJoins'>) {
  const { api } = useConsole()
  return useLive(() => api.listJoins({ ...query, order: 'newest' }), [query], 3 * SECOND)
}

export function useMachines(grant?: string) {
  const { api } = useConsole()
  return useLive(() => api.listMachines({ grant, unlisted: 'true' }), [grant], 10 * SECOND)
}
