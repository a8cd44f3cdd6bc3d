// Public keys, kept so that a forged pass is refused without a call to the cluster. A cached key only verifies the
// signature. Whether the key has been retired is read afresh with the grant.
import type { Cluster } from '../cluster/cluster.ts'
import { readState } from '../cluster/state.ts'
import { sha256Hex } from '../lib/certificates.ts'
import { SECOND } from '../lib/time.ts'
import { importPublicKey, invalidPass, type Pass, peekPass, verifyPass } from './passes.ts'

const REFRESH_PAUSE = 5 * SECOND

interface Ring {
  clusterId: string
  keys: Map<string, CryptoKey>
  /** The last refresh that did not bring the key that was wanted. */
  miss?: { at: number; error?: unknown }
}

/** The hashes of passes whose signature each key has verified. A grant's machines all send the same pass. */
const verified = new WeakMap<CryptoKey, Map<string, Pass>>()
const MAX_VERIFIED = 1000

async function verifyOnce(text: string, key: CryptoKey, clusterId: string): Promise<Pass> {
  const passes = verified.get(key) ?? new Map<string, Pass>()
  const hash = sha256Hex(text)
  const pass = passes.get(hash) ?? (await verifyPass(text, key, clusterId))
  if (passes.size >= MAX_VERIFIED) passes.clear()
  verified.set(key, passes.set(hash, pass))
  return pass
}

const rings = new WeakMap<Cluster, Ring>()

function ringOf(cluster: Cluster): Ring {
  const ring = rings.get(cluster) ?? { clusterId: '', keys: new Map() }
  rings.set(cluster, ring)
  return ring
}

async function refresh(cluster: Cluster, keyId: string): Promise<void> {
  const ring = ringOf(cluster)
  if (ring.keys.has(keyId) || (ring.miss && Date.now() - ring.miss.at < REFRESH_PAUSE)) return
  try {
    const { clusterId, keys } = await readState(cluster)
    ring.keys = new Map(await Promise.all(keys.map(async (key) => [key.kid, await importPublicKey(key)] as const)))
    ring.clusterId = clusterId
    ring.miss = ring.keys.has(keyId) ? undefined : { at: Date.now() }
  } catch (error) {
    ring.miss = { at: Date.now(), error }
  }
}

async function findIssuer(clusters: Cluster[], { keyId, clusterId }: Pass): Promise<Cluster> {
  const named = clusters.filter((cluster) => ringOf(cluster).clusterId === clusterId)
  const known = named.find((cluster) => ringOf(cluster).keys.has(keyId))
  if (known) return known
  const candidates = named.length > 0 ? named : clusters
  const ask = async (cluster: Cluster) => {
    await cluster.shared('keyring', () => refresh(cluster, keyId))
    if (ringOf(cluster).keys.has(keyId)) return cluster
    throw ringOf(cluster).miss?.error
  }
  try {
    // The first to have the key wins, so that a cluster that is down delays no other.
    return await Promise.any(candidates.map(ask))
  } catch (error) {
    // A cluster that could not be reached may be the issuer. Report that fault, so that the machine retries.
    throw (
      (error as AggregateError).errors.find(Boolean) ??
      invalidPass('The pass is for another cluster, or its key was retired')
    )
  }
}

/** Verifies a pass and finds the cluster that signed it. The caller must still check the grant. */
export async function authenticatePass(clusters: Cluster[], text: string): Promise<{ cluster: Cluster; pass: Pass }> {
  const claimed = peekPass(text)
  const cluster = await findIssuer(clusters, claimed)
  const { keys, clusterId } = ringOf(cluster)
  const key = keys.get(claimed.keyId)
  if (!key) throw invalidPass("The pass's key was retired")
  return { cluster, pass: await verifyOnce(text, key, clusterId) }
}
