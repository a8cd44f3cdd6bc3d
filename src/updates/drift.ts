// How a joined node differs from what its grant would set up today. Nothing here writes.
import { isRevoked } from '../auth/grants.ts'
import type { Cluster } from '../cluster/cluster.ts'
import { readVersion } from '../cluster/facts.ts'
import { readSecrets } from '../cluster/secrets.ts'
import { GrantSpec } from '../distributions/grant-spec.ts'
import {
  CGROUP_DRIVER,
  digestsOf,
  MACHINE_FIELDS,
  POD_LIMITS,
  REJOIN_FIELDS,
  setupOf,
} from '../distributions/setup-fields.ts'
import type { KubeNode } from '../kube/objects.ts'
import { ifAllowed } from '../kube/reads.ts'
import { grantIdOf, type StoredGrant, usesInventory } from '../model/grant.ts'
import type { Join } from '../model/join.ts'
import { layOver, type Marks } from '../model/labels.ts'
import { referencesIn } from '../model/secrets.ts'
import { type Digests, marksOf, type NodeMarks, type SecretVersions, type SetupRecord } from '../model/setup-record.ts'
import { changedMarks } from './marks.ts'
import { isOlder } from './versions.ts'

export const UNKNOWN = 'unknown'
export const VERSION = 'version'

/** What a grant asks of its nodes now. */
export interface Wanted {
  grantUid: string
  generation?: number
  spec: GrantSpec
  fields: Digests
  /** Undefined if the caller may not read Secrets. */
  secretVersions: SecretVersions | undefined
  version: string
  /** The grant's inventory, by node name. */
  entries: Map<string, Marks>
}

/** Undefined for a grant that can update no node. */
export async function readWanted(cluster: Cluster, grant: StoredGrant): Promise<Wanted | undefined> {
  const spec = GrantSpec.safeParse(grant.spec).data
  if (!spec || isRevoked(grant)) return undefined
  const [secrets, version, machines] = await Promise.all([
    ifAllowed(readSecrets(cluster, setupOf(spec))),
    spec.softwareVersion ?? readVersion(cluster),
    usesInventory(spec) ? cluster.shared('machines', () => cluster.machines.list()) : [],
  ])
  const entries = machines.map((machine) => machine.spec).filter((entry) => entry.grant === grant.metadata.name)
  return {
    grantUid: grantIdOf(grant),
    generation: grant.metadata.generation,
    spec,
    fields: digestsOf(spec),
    secretVersions: secrets?.versions,
    version,
    entries: new Map(entries.map((entry) => [entry.nodeName, entry])),
  }
}

export const wantedMarks = ({ spec, entries }: Wanted, { spec: { nodeName } }: Join): NodeMarks =>
  marksOf(layOver(spec, entries.get(nodeName)))

interface Applied {
  setup?: SetupRecord
  secretVersions?: SecretVersions
}

/** An update that has not reported may have changed the machine, so until then either set-up may be the one that it has. */
const possibleSetups = ({ status }: Join): Applied[] =>
  status.update && status.update.failure === undefined ? [status, status.update] : [status]

/** The fields, and the references to Secrets, whose present value the machine may lack. */
export function differencesOf(join: Join, { spec, fields, secretVersions }: Wanted) {
  const setups = possibleSetups(join)
  const differs = (name: string) => setups.some(({ setup }) => setup?.fields[name] !== fields[name])
  return {
    fields: MACHINE_FIELDS.filter(differs),
    rejoin: join.status.setup ? REJOIN_FIELDS.filter(differs) : [],
    parts: [POD_LIMITS, CGROUP_DRIVER].filter(differs),
    references: referencesIn(setupOf(spec)).filter(
      ({ name }) => secretVersions && setups.some((one) => one.secretVersions?.[name] !== secretVersions[name]),
    ),
  }
}

/** The kubelet's own word comes first, as someone may have upgraded it by other means. */
export const versionOf = (join: Join, node?: KubeNode) =>
  node?.status?.nodeInfo?.kubeletVersion || join.status.setup?.version || ''

/** Names of fields, `secret/NAME`, `version` and `unknown`. It is empty when the node is up to date. */
export function driftOf(join: Join, wanted: Wanted, node?: KubeNode): string[] {
  const { setup } = join.status
  const version = isOlder(versionOf(join, node), wanted.version) ? [VERSION] : []
  if (!setup) return [UNKNOWN, ...version]
  const { fields, rejoin, references } = differencesOf(join, wanted)
  const isBlind = !wanted.secretVersions
  return [
    ...new Set([
      ...changedMarks(setup, wantedMarks(wanted, join)).map(({ kind }) => kind),
      ...fields,
      ...rejoin,
      ...references.map(({ name }) => `secret/${name}`),
      ...version,
      ...(isBlind ? [UNKNOWN] : []),
    ]),
  ]
}
