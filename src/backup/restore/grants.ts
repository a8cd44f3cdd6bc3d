// What becomes of each of the backup's grants. A grant that the cluster has keeps its spec, which may be Flux's or
// Argo CD's. Only its status changes.
import { randomInt } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { stateOf } from '../../auth/grants.ts'
import type { Context } from '../../cluster/context.ts'
import type { State } from '../../cluster/state.ts'
import { fieldOf, loosenedBy } from '../../grants/checks.ts'
import { refreshStatus } from '../../grants/readiness.ts'
import type { Act } from '../../lib/fields.ts'
import { Problem } from '../../lib/problems.ts'
import { type GrantStatus, grantIdOf, type StoredGrant } from '../../model/grant.ts'
import { identityOf, originalOf, revocationOf, withMark } from '../../model/grant-copy.ts'
import { isForControlPlane } from '../../model/lifetime.ts'
import { draftOf } from '../contents.ts'
import { isLater, isSignedBy } from './keys.ts'

type Keys = State['keys']

export interface GrantPlan {
  name: string
  /** `passes`: the cluster's grant gets the saved one's passes. `left`: it is another grant of the same name. */
  change: 'added' | 'passes' | 'stricter' | 'none' | 'left'
  /** As it will be. */
  state: ReturnType<typeof stateOf>['state']
  note?: string
}

/** Why the cluster's grant must not get the passes of the saved one, which has another id. */
function whyApart(saved: StoredGrant, present: StoredGrant, keys: Keys): string | undefined {
  const original = originalOf(present)
  if (isForControlPlane(saved.spec) !== isForControlPlane(present.spec)) return 'it was made again with another role'
  if (
    original?.id === grantIdOf(saved) &&
    !present.status?.passes &&
    isLater(original.rotatedAt, saved.status?.rotated?.at)
  )
    return 'it was rotated after the backup'
  if (!original && present.status?.passes && (isSignedBy(present, keys) || !isSignedBy(saved, keys)))
    return 'it was made again, and has user-data of its own'
}

/** These are changed in a grant's ordinary life, and say nothing of who may join. */
const AMOUNTS = ['expiresAt', 'maxNodes', 'tokenTtl']

/** The saved grant's checks on who may join that the cluster's grant lacks or has loosened. */
function lostChecks(saved: StoredGrant, present: StoredGrant): string[] {
  const before = Object(saved.spec)
  const checks = loosenedBy(before, Object(present.spec))
  return checks.filter((check) => !AMOUNTS.includes(check)).map((check) => fieldOf(check, before))
}

/** Of two records of one grant, the one whose passes count: the later rotation ended the other's. */
function withLatestPasses(saved: StoredGrant, present: StoredGrant, keys: Keys): StoredGrant {
  const [then, now] = [saved, present].map(({ status }) => status?.rotated?.at)
  if (!present.status?.passes || isLater(then, now)) return saved
  return isLater(now, then) || isSignedBy(present, keys) || !isSignedBy(saved, keys) ? present : saved
}

interface Merged {
  /** Absent if the grant stays as it is. */
  status?: GrantStatus
  note?: string
}

function merge(saved: StoredGrant, present: StoredGrant, keys: Keys, act: Act): Merged {
  const id = grantIdOf(saved)
  const isSame = grantIdOf(present) === id
  const apart = isSame ? undefined : whyApart(saved, present, keys)
  if (apart) return { note: `The backup's user-data stays ended, because ${apart}.` }
  const deleted = saved.metadata.deletionTimestamp ? { ...act, reason: 'it was being deleted' } : undefined
  const revoked = revocationOf(present) ?? revocationOf(saved) ?? deleted
  // A backup of a copy has no passes to give.
  if (originalOf(saved)) return originalOf(present) && revoked ? { status: { ...present.status, revoked } } : {}

  const holder = isSame || originalOf(present)?.id === id ? withLatestPasses(saved, present, keys) : saved
  const lost = isSame || revoked || !holder.status?.passes ? [] : lostChecks(saved, present)
  const reason = lost.length > 0 ? `its spec is looser than the backup's in ${lost.join(', ')}` : undefined
  const status = {
    ...saved.status,
    ...present.status,
    identity: isSame ? present.status?.identity : identityOf(present, id),
    passes: holder.status?.passes,
    rotated: holder.status?.rotated,
    revoked,
    paused: present.status?.paused ?? saved.status?.paused ?? (reason ? { ...act, reason } : undefined),
    // The next mint counts the grant's machines again.
    placesGeneration: -randomInt(1, 2 ** 31),
  }
  if (reason)
    return {
      status,
      note: `It is paused, because ${reason}. Correct that, and run: kubejoin grant resume ${saved.metadata.name}`,
    }
  const isRetired = !revoked && holder.status?.passes && !isSignedBy(holder, keys)
  return { status, note: isRetired ? 'Its key has been retired, so render its user-data again.' : undefined }
}

/** The saved grant as it is created. Until its status is written it counts as a copy, so it gives out no pass. */
const asCreated = (saved: StoredGrant) => ({ ...draftOf(withMark(saved) ?? saved), status: undefined })

const decisionsIn = (grant: StoredGrant) => {
  const { passes, revoked, paused, spent } = grant.status ?? {}
  return { passes, revoked, paused, spent }
}

export function planGrant(saved: StoredGrant, found: StoredGrant | undefined, keys: Keys, act: Act): GrantPlan {
  const created = asCreated(saved)
  const present = found ?? {
    ...created,
    metadata: { ...saved.metadata, ...created.metadata, uid: '', deletionTimestamp: undefined },
  }
  const { status, note } = merge(saved, present, keys, act)
  const after = { ...present, status: status ?? present.status }
  const outcome = { name: saved.metadata.name, state: stateOf(after, Date.parse(act.at)).state, note }
  if (!found) return { ...outcome, change: 'added' }
  if (!status) return { ...outcome, change: 'left' }
  if (grantIdOf(after) !== grantIdOf(found) || !isDeepStrictEqual(status.passes, found.status?.passes))
    return { ...outcome, change: 'passes' }
  return { ...outcome, change: isDeepStrictEqual(decisionsIn(after), decisionsIn(found)) ? 'none' : 'stricter' }
}

export async function restoreGrant(ctx: Context, saved: StoredGrant, keys: Keys, act: Act): Promise<void> {
  const { grants } = ctx.cluster
  const { name } = saved.metadata
  const present = (await grants.get(name)) ?? (await grants.create(asCreated(saved)))
  const change = (current: StoredGrant) => {
    const { status } = merge(saved, current, keys, act)
    return status && { ...current, status }
  }
  const restored = present && (await grants.update(present, change, 'status'))
  if (!restored) throw new Problem('conflict', `Something else made or deleted grant "${name}" meanwhile.`)
  await refreshStatus(ctx, restored)
}
