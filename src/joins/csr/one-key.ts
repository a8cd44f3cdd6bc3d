// One token certifies one key, and so does one approval. A machine that offers a second key has either lost the first or is
// a copy of the machine that has it. So the second key waits a minute: if the first is in use, its Node registers by then.
import { MINUTE } from '../../lib/time.ts'
import { type Certificate, certificatesOf, type Join } from '../../model/join.ts'

export const MAX_CERTIFICATES = 8
const TIME_TO_REGISTER = MINUTE

type Recorded = Pick<Join, 'status'>

export const hasCertificate = (join: Recorded, { csr, key }: Pick<Certificate, 'csr' | 'key'>) =>
  certificatesOf(join).some((one) => one.csr === csr && (!one.key || one.key === key))

/** Why a join may not have this certificate, or undefined if it may. */
export function whyNotCertify(join: Recorded, { csr, key, tokenId }: Omit<Certificate, 'at'>): string | undefined {
  const had = certificatesOf(join)
  if (hasCertificate(join, { csr, key })) return undefined
  if (had.some((one) => one.tokenId === tokenId && one.key !== key)) return 'its token has certified another key'
  return had.length >= MAX_CERTIFICATES ? `its join has had ${MAX_CERTIFICATES} certificates` : undefined
}

/** When the join last got a certificate, in milliseconds since the epoch. */
export const lastCertified = (join: Recorded) =>
  Date.parse(certificatesOf(join).at(-1)?.at ?? join.status.trustedAt ?? '')

/** Whether the holder of the join's latest certificate may be about to register. */
export const mayYetRegister = (join: Recorded, now: number) => now - lastCertified(join) < TIME_TO_REGISTER

/** Whether a second key is waiting, and the first has had its time. */
export const isKeyOverdue = (join: Recorded, now: number) => Boolean(join.status.otherKey) && !mayYetRegister(join, now)
