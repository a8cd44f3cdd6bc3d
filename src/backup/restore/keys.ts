// The signing keys and the service's CA. Those of a fresh installation give way to the backup's, because old user-data
// names them. The backup's own installation keeps what it has changed since, which may have been its answer to a leak.
import { isRevoked } from '../../auth/grants.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { fieldOf } from '../../cluster/own-ca.ts'
import { createState, type State, updateState } from '../../cluster/state.ts'
import type { Secret } from '../../kube/objects.ts'
import { parseCertificates } from '../../lib/certificates.ts'
import type { Act } from '../../lib/fields.ts'
import { Problem } from '../../lib/problems.ts'
import { someOf } from '../../lib/text.ts'
import type { StoredGrant } from '../../model/grant.ts'
import { SERVICE_CA_SECRET } from '../../model/names.ts'
import { draftOf, missingFrom, named } from '../contents.ts'
import { noteOf, savedState } from '../take.ts'
import type { Situation } from './situation.ts'

/** Whether one time is known to be later than another, which may be absent. */
export const isLater = (time: string | undefined, than: string | undefined) =>
  time !== undefined && (than === undefined || Date.parse(time) > Date.parse(than))

/** Whether the grant's current pass is signed by one of these keys. */
export const isSignedBy = ({ status }: StoredGrant, keys: State['keys'] | undefined) =>
  Boolean(keys?.some(({ kid }) => kid === status?.passes?.[0]?.kid))

/** The later of two states of one installation, with those keys of the other that the backup's passes still need. */
function withBothKeys(present: State, saved: State, grants: StoredGrant[]): State {
  const [newer, older] = isLater(saved.keysRotated?.at, present.keysRotated?.at) ? [saved, present] : [present, saved]
  if (newer.keysRetiredAt !== older.keysRetiredAt)
    return isLater(older.keysRetiredAt, newer.keysRetiredAt) ? { ...newer, ...older } : { ...older, ...newer }
  const needed = new Set(grants.flatMap(({ status }) => status?.passes?.map(({ kid }) => kid) ?? []))
  for (const { kid } of newer.keys) needed.delete(kid)
  return { ...older, ...newer, keys: [...newer.keys, ...older.keys.filter(({ kid }) => needed.has(kid))] }
}

/** The state after the restore, from the one that the cluster has, if any. */
export function stateAfter({ backup, present: { grants }, sameCluster }: Situation, present: State | undefined): State {
  const whole = savedState(backup)
  const saved = sameCluster ? whole : { ...whole, controlPlaneNames: undefined, otherApprover: undefined }
  const goesOn = present?.clusterId === saved.clusterId
  return {
    ...(goesOn ? withBothKeys(present, saved, [...grants, ...backup.grants]) : saved),
    frozen: present?.frozen ?? saved.frozen,
    otherApprover: present?.otherApprover ?? saved.otherApprover,
    controlPlaneNames: { ...saved.controlPlaneNames, ...present?.controlPlaneNames },
    lastBackup: goesOn && isLater(present.lastBackup?.at, backup.made.at) ? present.lastBackup : noteOf(backup),
  }
}

/** The grants whose user-data works now, and ends with the keys of a fresh installation. */
export const grantsOnOtherKeys = ({ present, state, sameInstallation }: Situation) =>
  sameInstallation ? [] : present.grants.filter((grant) => !isRevoked(grant) && isSignedBy(grant, state?.keys))

/** Throws if the cluster's own keys are in use, as they are when the restore is aimed at the wrong cluster. */
export function refuseReplacingKeys(situation: Situation, context: string): void {
  const { backup, present, state, sameInstallation } = situation
  if (!state || sameInstallation) return
  const others = missingFrom(backup.grants, grantsOnOtherKeys(situation)).map(({ metadata }) => metadata.name)
  const joined = present.joins.filter(
    ({ spec, status }) => status.trustedAt && state.keys.some(({ kid }) => kid === spec.keyId),
  )
  const use = [
    others.length > 0 && `grants that the backup lacks have user-data (${someOf(others)})`,
    joined.length > 0 && `machines have joined with them (${someOf(joined.map(({ spec }) => spec.nodeName))})`,
    state.keysRetiredAt && `all earlier keys were retired at ${state.keysRetiredAt}`,
  ].find(Boolean)
  if (use)
    throw new Problem(
      'conflict',
      `Context "${context}" has other keys than the backup, and ${use}. Check that this is the right cluster. To end all user-data of those keys and use the backup's, add --replace-keys. Nothing was changed.`,
    )
}

const certificateIn = (secret: Secret) => parseCertificates(fieldOf(secret, 'tls.crt'))[0]?.x509

/** What becomes of the service's CA. `newer` means that the cluster keeps one that it has made since the backup. */
export function fateOfCa({ backup, present, sameInstallation }: Situation): 'same' | 'added' | 'replaced' | 'newer' {
  const [saved, found] = [backup, present].map(({ secrets }) => named(secrets, SERVICE_CA_SECRET))
  if (!saved || saved.data?.['tls.crt'] === found?.data?.['tls.crt']) return 'same'
  if (!found) return 'added'
  return sameInstallation && !isLater(certificateIn(saved)?.validFrom, certificateIn(found)?.validFrom)
    ? 'newer'
    : 'replaced'
}

/** The CA goes first: once the state is the backup's, a second run takes any other CA for a later one. */
export async function restoreKeys(cluster: Cluster, situation: Situation, frozen: Act): Promise<void> {
  const ca = named(situation.backup.secrets, SERVICE_CA_SECRET)
  if (ca && ['added', 'replaced'].includes(fateOfCa(situation)) && !(await cluster.secrets.create(draftOf(ca)))) {
    const found = await cluster.secrets.get(SERVICE_CA_SECRET)
    if (!found || !(await cluster.secrets.update(found, (current) => ({ ...current, data: ca.data }))))
      throw new Problem('conflict', `Secret kubejoin/${SERVICE_CA_SECRET} was deleted meanwhile.`)
  }
  const change = (present?: State) => {
    const state = stateAfter(situation, present)
    return { ...state, frozen: state.frozen ?? frozen }
  }
  if (!(await createState(cluster, change()))) await updateState(cluster, change)
}
