import type { Cluster } from '../../cluster/cluster.ts'
import { readCaHashes } from '../../cluster/facts.ts'
import { type State, stateIn } from '../../cluster/state.ts'
import { pathOf } from '../../install/objects.ts'
import { Problem } from '../../lib/problems.ts'
import { grantIdOf } from '../../model/grant.ts'
import { originalOf } from '../../model/grant-copy.ts'
import { API_VERSION, GROUP, STATE_SECRET } from '../../model/names.ts'
import { type Contents, named, readContents, readPart, SAVED } from '../contents.ts'
import type { Backup } from '../format.ts'
import type { Progress } from '../progress.ts'
import { savedState } from '../take.ts'

/** A backup, and the cluster that it is to go into. */
export interface Situation {
  backup: Backup
  /** What the cluster holds now. Every list may be empty. */
  present: Contents
  state?: State
  /** The cluster has a CA that the backup's had, so the certificates of the backup's machines work in it. */
  sameCluster: boolean
  /** What the cluster holds goes on from the backup, and was not installed afresh since. So it knows of later changes. */
  sameInstallation: boolean
}

/** Before the first install, kubejoin's own kinds are not defined. */
async function isDefined(cluster: Cluster, key: keyof Contents): Promise<boolean> {
  const { path } = SAVED[key].from(cluster)
  if (!path.includes(API_VERSION)) return true
  const metadata = { name: `${path.split('/').at(-1)}.${GROUP}` }
  const definition = pathOf({ apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata })
  return (await cluster.call({ method: 'GET', path: definition, tolerate: [404] })).ok
}

export async function readSituation(cluster: Cluster, backup: Backup, progress: Progress): Promise<Situation> {
  const present = await readContents(async (key) =>
    (await isDefined(cluster, key)) ? readPart(cluster, key, progress) : undefined,
  )
  const secret = named(present.secrets, STATE_SECRET)
  const state = stateIn(secret)
  if (secret && !state)
    throw new Problem(
      'conflict',
      `Secret kubejoin/${STATE_SECRET} is damaged, or from a newer kubejoin. Upgrade kubejoin, or delete that Secret and restore again.`,
    )
  const ids = new Set(backup.grants.map(grantIdOf))
  return {
    backup,
    present,
    state,
    sameCluster: (await readCaHashes(cluster)).some((hash) => backup.cluster.caCertHashes.includes(hash)),
    sameInstallation: state
      ? state.clusterId === savedState(backup).clusterId
      : present.grants.some((grant) => ids.has(originalOf(grant)?.id ?? grantIdOf(grant))),
  }
}
