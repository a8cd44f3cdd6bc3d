// The public side of Secret kubejoin-ca. Only `serve` and `ca rotate` use the keys in it.
import type { Secret } from '../kube/objects.ts'
import { certificatesOnly } from '../lib/certificates.ts'
import { Problem } from '../lib/problems.ts'
import { SERVICE_CA_SECRET } from '../model/names.ts'
import type { Cluster } from './cluster.ts'

/** The Secret's keys for the CA that the last rotation replaced. */
export const EARLIER_CA = { cert: 'earlier.crt', key: 'earlier.key', until: 'earlier.until' } as const

export interface OwnCa {
  /** PEM. New user-data holds this one. */
  cert: string
  /** The CA before it, and when user-data that holds that one stops working. */
  earlier?: { cert: string; until: number }
}

export const fieldOf = (secret: Secret | undefined, name: string) =>
  Buffer.from(secret?.data?.[name] ?? '', 'base64').toString()

export function ownCaIn(secret: Secret | undefined): OwnCa | undefined {
  const [cert, earlier] = ['tls.crt', EARLIER_CA.cert].map((name) => certificatesOnly(fieldOf(secret, name)))
  const until = Date.parse(fieldOf(secret, EARLIER_CA.until)) || 0
  return cert ? { cert, earlier: earlier ? { cert: earlier, until } : undefined } : undefined
}

/** The earlier CA, for as long as its user-data works. */
export const overlapOf = ({ earlier }: OwnCa, now: number) => (earlier && earlier.until > now ? earlier : undefined)

export const readOwnCa = (cluster: Cluster): Promise<OwnCa> =>
  cluster.cache.get('own-ca', async () => {
    const ca = ownCaIn(await cluster.secrets.get(SERVICE_CA_SECRET))
    if (ca) return ca
    throw new Problem(
      'service_misconfigured',
      'The service has not made its CA yet. Start it once with: kubejoin serve',
    )
  })
