import { generateKeyPairSync, randomBytes, randomUUID } from 'node:crypto'
import * as z from 'zod'
import type { Secret } from '../kube/objects.ts'
import { ifAllowed } from '../kube/reads.ts'
import { Act } from '../lib/fields.ts'
import { Problem } from '../lib/problems.ts'
import { parseJson } from '../lib/text.ts'
import { timestamp } from '../lib/time.ts'
import { EVICTED_SECRET, OURS, STATE_SECRET } from '../model/names.ts'
import type { Cluster } from './cluster.ts'
import type { EventSubject } from './events.ts'

/** An Ed25519 key: `x` and `d` as in its JWK. */
const SigningKey = z.object({ kid: z.string(), x: z.string(), d: z.string(), createdAt: z.string() })
export type SigningKey = z.infer<typeof SigningKey>

const State = z.object({
  version: z.literal(1),
  clusterId: z.string().min(16),
  /** The keys whose passes work. New passes are signed by the first. */
  keys: z.tuple([SigningKey], SigningKey),
  keysRotated: Act.optional(),
  /** When all earlier keys were last retired at once, as after a leak. */
  keysRetiredAt: z.string().optional(),
  frozen: Act.optional(),
  /** A random value that changes after each change to the evicted names. */
  evictionStamp: z.string().optional(),
  /** When the last backup was made, and the hashes of `last-backup.ts` for what it held. */
  lastBackup: z.object({ at: z.string(), digests: z.record(z.string(), z.string()) }).optional(),
  /** When each name was last seen on a control-plane Node. */
  controlPlaneNames: z.record(z.string(), z.string()).optional(),
  /** Since when something else is known to approve join tokens' CSRs, and the names that it gave them. */
  otherApprover: z
    .object({ at: z.string(), names: z.array(z.object({ name: z.string(), grant: z.string().optional() })) })
    .optional(),
})
/** Run-time state. It is in one object, so that a single read tells whether a mint may go on. */
export type State = z.infer<typeof State>

export const STATE: EventSubject = { apiVersion: 'v1', kind: 'Secret', name: STATE_SECRET }

export function newSigningKey(now: number): SigningKey {
  const { x = '', d = '' } = generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' })
  return { kid: randomBytes(8).toString('hex'), x, d, createdAt: timestamp(now) }
}

const encode = (state: State) => ({ state: Buffer.from(JSON.stringify(state)).toString('base64') })

/** Undefined if the Secret is absent or damaged. */
export const stateIn = (secret: Secret | undefined): State | undefined =>
  State.safeParse(parseJson(Buffer.from(secret?.data?.state ?? '', 'base64').toString())).data

/** Undefined if the cluster has a state already. */
export const createState = (cluster: Cluster, state: State) =>
  cluster.secrets.create({ metadata: { name: STATE_SECRET, labels: OURS }, data: encode(state) })

function decode(secret: Secret): State {
  const state = stateIn(secret)
  if (state) return state
  throw new Problem(
    'service_misconfigured',
    `Secret kubejoin/${STATE_SECRET} is damaged, or from a newer kubejoin. Restore it or upgrade. To start again, delete it and run: kubejoin keys rotate --retire-now`,
  )
}

const stateIsLost = () =>
  new Problem(
    'service_misconfigured',
    `Secret kubejoin/${STATE_SECRET} has gone, with the signing keys and any freeze, so no machine can join. Run kubejoin restore --file FILE, or end all user-data and start again with: kubejoin keys rotate --retire-now`,
  )

/** A grant that records a pass shows that there was a key to sign it. */
async function hadState(cluster: Cluster): Promise<boolean> {
  const grants = await cluster.grants.list()
  return grants.some(({ status }) => status?.passes?.length)
}

/** For `install`, which must not write anything over a loss. Before the first install there are no grants to read. */
export async function refuseLostState(cluster: Cluster): Promise<void> {
  if (!(await cluster.secrets.get(STATE_SECRET)) && (await ifAllowed(hadState(cluster)))) throw stateIsLost()
}

const newState = ({ now }: Cluster): State => ({
  version: 1,
  clusterId: randomBytes(16).toString('hex'),
  keys: [newSigningKey(now())],
})

async function readOrCreate(cluster: Cluster, evenIfLost = false): Promise<Secret> {
  const found = await cluster.secrets.get(STATE_SECRET)
  if (found) return found
  const isLost = !evenIfLost && (await hadState(cluster))
  // Read again before giving up: another instance may have made the first state, and signed a pass, meanwhile.
  const secret =
    (!isLost && (await createState(cluster, newState(cluster)))) || (await cluster.secrets.get(STATE_SECRET))
  if (secret) return secret
  if (isLost) throw stateIsLost()
  throw new Problem('cluster_unavailable', `Secret kubejoin/${STATE_SECRET} was deleted as it was made. Try again.`)
}

const lastStamps = new WeakMap<Cluster, State['evictionStamp']>()

/** Always fresh. A new cluster's state is made on the first read. State that was lost is an error. */
export const readState = (cluster: Cluster): Promise<State> =>
  cluster.shared('state', async () => {
    const state = decode(await readOrCreate(cluster))
    lastStamps.set(cluster, state.evictionStamp)
    return state
  })

/** Gives the state, and makes a new one even where it was lost. Only for an admin who has chosen to end every pass. */
export async function replaceLostState(cluster: Cluster, { dryRun }: { dryRun?: boolean } = {}): Promise<State> {
  const found = await (dryRun ? cluster.secrets.get(STATE_SECRET) : readOrCreate(cluster, true))
  return found ? decode(found) : newState(cluster)
}

export const updateState = async (cluster: Cluster, change: (state: State) => State) =>
  save(cluster, await readOrCreate(cluster), change)

async function save(cluster: Cluster, found: Secret, change: (state: State) => State): Promise<State> {
  const saved = await cluster.secrets.update(found, (secret) => ({ ...secret, data: encode(change(decode(secret))) }))
  if (!saved) throw new Problem('conflict', `Secret kubejoin/${STATE_SECRET} was deleted meanwhile. Try again.`)
  return decode(saved)
}

/** Always fresh. Each key is an evicted node's name; its value is who evicted it, when and why, in base64 JSON. */
export const readEvicted = (cluster: Cluster): Promise<Record<string, string>> =>
  cluster.shared('evicted', async () => (await cluster.secrets.get(EVICTED_SECRET))?.data ?? {})

/** The evicted names, with every change up to this stamp of the state's, or the last one seen. It seldom needs a call. */
export const evictedAsOf = (cluster: Cluster, stamp = lastStamps.get(cluster)) =>
  cluster.cache.get(`evicted/${stamp}`, () => readEvicted(cluster))

/** Makes every instance read the evicted names again. Call it after a change to them, before reporting that change. */
export async function stampEvictions(cluster: Cluster): Promise<void> {
  const found = await cluster.secrets.get(STATE_SECRET)
  // Without a state no machine can join, and an eviction must still go on.
  if (found && stateIn(found)) await save(cluster, found, (state) => ({ ...state, evictionStamp: randomUUID() }))
}
