// Letting one machine in, or turning it away.
import type { OutputOf } from '../client.ts'
import type { JoinView } from '../views.ts'
import { when } from './phrases.ts'
import type { Report } from './report.ts'

export const describeApproval = ({ nodeName, code, source }: JoinView): Report => [
  `Approved "${nodeName}" (code ${code}${source ? `, from ${source}` : ''}).`,
]

export function describeDenial({ nodeName, id, secrets, trusted }: JoinView): Report {
  const given = secrets ? ` It has already been given ${secrets.join(', ')}.` : ''
  const evict = trusted ? ` It has a certificate, so also run: kubejoin node evict ${nodeName}` : ''
  return [`Denied "${nodeName}" (join ${id}).${given}${evict}`]
}

export const describeNewToken = ({ id, expiresAt }: OutputOf<'createToken'>) =>
  `Token ${id} is shown only once. It joins machines under any name until ${when(expiresAt)}.`
