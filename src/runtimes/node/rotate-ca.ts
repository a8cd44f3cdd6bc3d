// The service may only read Secret kubejoin-ca, so these need an admin's rights.
import type { Cluster } from '../../cluster/cluster.ts'
import { EARLIER_CA, fieldOf, type OwnCa, ownCaIn } from '../../cluster/own-ca.ts'
import type { Secret } from '../../kube/objects.ts'
import { Problem } from '../../lib/problems.ts'
import { timestamp } from '../../lib/time.ts'
import { SERVICE_CA_SECRET } from '../../model/names.ts'
import { createCa, type KeyPair, serviceCaIn } from './service-ca.ts'

async function readSecret(cluster: Cluster): Promise<Secret> {
  const secret = await cluster.secrets.get(SERVICE_CA_SECRET)
  if (secret) return secret
  throw new Problem('not_found', 'The service has no CA of its own. To make one: kubejoin install --url-ca service')
}

/** One write, so that no instance sees half of it. An overlap of 0 deletes the earlier CA and its key. */
async function save(cluster: Cluster, secret: Secret, present: KeyPair, earlier: KeyPair, overlap: number) {
  const fields = {
    'tls.crt': present.cert,
    'tls.key': present.key,
    ...(overlap > 0 && {
      [EARLIER_CA.cert]: earlier.cert,
      [EARLIER_CA.key]: earlier.key,
      [EARLIER_CA.until]: timestamp(cluster.now() + overlap),
    }),
  }
  const data = Object.fromEntries(Object.entries(fields).map(([name, text]) => [name, btoa(text)]))
  const saved = ownCaIn(await cluster.secrets.replace({ ...secret, data }))
  if (saved) return saved
  throw new Problem('conflict', 'Someone else has just changed the CA. See it with kubejoin doctor, and try again.')
}

/** Makes a new CA. User-data that holds the present one works for `overlap` milliseconds more. */
export async function rotateCa(cluster: Cluster, overlap: number): Promise<OwnCa> {
  const secret = await readSecret(cluster)
  const next = await createCa(cluster.now())
  // Nothing is read from the old CA then, so this also replaces one that is damaged.
  if (overlap === 0) return save(cluster, secret, next, next, 0)
  const { earlier, ...present } = serviceCaIn(secret, cluster.now())
  if (earlier)
    throw new Problem(
      'conflict',
      `The overlap of the last rotation lasts until ${timestamp(earlier.until)}, and another would strand the user-data from before it. Wait, or end it with: kubejoin ca overlap 0`,
    )
  return save(cluster, secret, next, present, overlap)
}

/** Moves the end of the last rotation's overlap to `overlap` milliseconds from now, even if it has passed. */
export async function setOverlap(cluster: Cluster, overlap: number): Promise<OwnCa> {
  const secret = await readSecret(cluster)
  const earlier = { cert: fieldOf(secret, EARLIER_CA.cert), key: fieldOf(secret, EARLIER_CA.key) }
  if (!earlier.key && overlap > 0)
    throw new Problem('not_found', 'kubejoin has no earlier CA. Render old user-data again: kubejoin user-data GRANT')
  return save(cluster, secret, serviceCaIn(secret, cluster.now()), earlier, overlap)
}
