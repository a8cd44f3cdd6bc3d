import { isRevoked } from '../../auth/grants.ts'
import { DIGEST_TITLES, digestsOf } from '../../cluster/last-backup.ts'
import { readEvicted, readState } from '../../cluster/state.ts'
import { DAY, hasPassed } from '../../lib/time.ts'
import type { StoredGrant } from '../../model/grant.ts'
import { SERVICE_CA_SECRET } from '../../model/names.ts'
import { type Check, ok, warning } from '../finding.ts'

const BACK_UP = 'Make one with: kubejoin backup --file FILE'

// A grant of less than a day may only be a trial.
const hasLastingUserData = (grant: StoredGrant, now: number) =>
  grant.status?.passes && !isRevoked(grant) && hasPassed(grant.metadata.creationTimestamp, now - DAY)

export const checkBackup: Check = async ({ cluster, now }) => {
  const [state, grants] = await Promise.all([readState(cluster), cluster.grants.list()])
  const { lastBackup } = state
  if (!lastBackup)
    return grants.some((grant) => hasLastingUserData(grant, now()))
      ? warning('There is no backup, so all user-data would be lost with the namespace or the cluster.', BACK_UP)
      : ok('There is no backup yet, and no user-data of a grant that is more than a day old.')
  const [ca, evicted] = await Promise.all([cluster.secrets.get(SERVICE_CA_SECRET), readEvicted(cluster)])
  const present: Record<string, string> = digestsOf({ state, grants, ca, evicted })
  const changed = Object.entries(DIGEST_TITLES).filter(([key]) => present[key] !== lastBackup.digests[key])
  if (changed.length === 0)
    return ok(`Keys, passes, revocations and evictions are as in the backup of ${lastBackup.at}.`)
  return warning(
    `These have changed since the last backup, of ${lastBackup.at}: ${changed.map(([, title]) => title).join(', ')}.`,
    BACK_UP,
  )
}
