// What a backup holds. Objects are carried whole, so a new field needs nothing here, but a new kind of object does.
import type { Cluster } from '../cluster/cluster.ts'
import { type Collection, PAGE_SIZE, type Stored } from '../kube/collection.ts'
import type { ConfigMap, Lease, Secret } from '../kube/objects.ts'
import { matchesGlob } from '../lib/glob.ts'
import type { StoredGrant } from '../model/grant.ts'
import type { Join } from '../model/join.ts'
import type { StoredMachine } from '../model/machine.ts'
import {
  EVICTED_SECRET,
  FORMER_SECRET,
  LABEL,
  REFUSED_SECRET,
  SERVICE_CA_SECRET,
  SETTINGS_CONFIG_MAP,
  SSO_SECRET,
  STATE_SECRET,
  WEBHOOK_SECRET,
  WORKERS_SECRET,
} from '../model/names.ts'
import type { ClassicToken } from '../model/token.ts'
import type { Progress } from './progress.ts'

export interface Contents {
  machines: StoredMachine[]
  joins: Join[]
  proofs: Lease[]
  tokens: ClassicToken[]
  grants: StoredGrant[]
  configMaps: ConfigMap[]
  secrets: Secret[]
}

interface Part {
  kind: string
  /** Patterns of the names that are saved. */
  names: string[]
  /** What a person calls them. */
  title: string
  from(cluster: Cluster): Pick<Collection<Stored>, 'each' | 'path'>
  labels?: string
}

/** In the order of reading. The keys come after the grants, so that they include all that the grants' passes name. */
export const SAVED: Record<keyof Contents, Part> = {
  machines: { kind: 'JoinMachine', names: ['*'], title: 'inventory entries', from: ({ machines }) => machines },
  joins: { kind: 'NodeJoin', names: ['*'], title: 'joins', from: ({ joins }) => joins },
  proofs: {
    kind: 'Lease',
    names: ['proof-*'],
    title: 'spent proofs',
    from: ({ claims }) => claims,
    labels: `${LABEL.claim}=proof`,
  },
  tokens: { kind: 'JoinToken', names: ['*'], title: 'records of tokens', from: ({ tokens }) => tokens },
  grants: { kind: 'JoinGrant', names: ['*'], title: 'grants', from: ({ grants }) => grants },
  configMaps: {
    kind: 'ConfigMap',
    names: [SETTINGS_CONFIG_MAP],
    title: 'settings',
    from: (cluster) => cluster.configMaps(),
  },
  secrets: {
    kind: 'Secret',
    names: [STATE_SECRET, SERVICE_CA_SECRET, WEBHOOK_SECRET, SSO_SECRET, EVICTED_SECRET, FORMER_SECRET, REFUSED_SECRET],
    title: 'Secrets',
    from: ({ secrets }) => secrets,
  },
}

/** All else that kubejoin stores, by kind. A test fails for an object that is neither here nor in `SAVED`. */
export const LEFT_OUT: Record<string, string[]> = {
  Lease: [
    // A restore works these out from the joins.
    ...['name-*', 'place-*'],
    // The service makes these again when it needs them.
    ...['control-plane', 'inventory', 'inventory-*', 'alert-*'],
  ],
  Secret: [
    // A restore works this out from the joins.
    WORKERS_SECRET,
    // A token is bound to its Secret's uid, so it does not work with a copy.
    'kubejoin-credential-*',
    // These belong to tokens, which a restore ends.
    ...['bootstrap-token-*', 'control-plane-keys-*', 'microk8s-token-*'],
  ],
  // `kubejoin deploy` makes these again.
  ConfigMap: ['kubejoin-deploy-*', 'kubejoin-code-*'],
  DaemonSet: ['*'],
  Event: ['*'],
}

export const isAmong = (patterns: string[], name: string) => patterns.some((pattern) => matchesGlob(pattern, name))

/** An object without what holds only for this copy of it in this cluster. */
export function portable<T extends Stored>(object: T): T {
  const { name, uid, creationTimestamp, deletionTimestamp, labels, annotations } = object.metadata
  return { ...object, metadata: { name, uid, creationTimestamp, deletionTimestamp, labels, annotations } }
}

/** A saved object as it is sent for creation. */
export const draftOf = <T extends Stored>({ metadata: { name, labels, annotations }, ...rest }: T) => ({
  ...rest,
  metadata: { name, labels, annotations },
})

export async function readPart<Key extends keyof Contents>(cluster: Cluster, key: Key, progress: Progress) {
  const { from, names, labels, title } = SAVED[key]
  const objects: Stored[] = []
  for await (const object of from(cluster).each({ labels })) {
    if (!isAmong(names, object.metadata.name)) continue
    if (objects.push(portable(object)) % PAGE_SIZE === 0) progress(`Reading ${title}`, objects.length)
  }
  return objects as Contents[Key]
}

export const PARTS = Object.keys(SAVED) as (keyof Contents)[]

export async function readContents(read: (key: keyof Contents) => Promise<Stored[] | undefined>): Promise<Contents> {
  const contents: Partial<Record<keyof Contents, Stored[]>> = {}
  for (const key of PARTS) contents[key] = (await read(key)) ?? []
  return contents as Contents
}

export const named = <T extends Stored>(objects: T[], name: string) =>
  objects.find(({ metadata }) => metadata.name === name)

export const byName = <T extends Stored>(objects: T[]) => new Map(objects.map((one) => [one.metadata.name, one]))

export const missingFrom = <T extends Stored>(present: T[], saved: T[]) => {
  const names = byName(present)
  return saved.filter(({ metadata }) => !names.has(metadata.name))
}
