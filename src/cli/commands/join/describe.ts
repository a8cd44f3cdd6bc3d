import { awaitsApproval, checkOf, lastActive, nodeNowOf, shownState, stepOf } from '../../../api/join-summary.ts'
import type { JoinView } from '../../../api/views.ts'
import { type Columns, describeAct, fields, relative, section, table, when } from '../../io/layout.ts'

export const oldestFirst = (joins: JoinView[]) => joins.toSorted((a, b) => lastActive(a).localeCompare(lastActive(b)))

export const isJoinId = (reference: string) => /^[0-9a-f]{32}$/.test(reference)

const startOf = ({ timeline, createdAt }: JoinView) => timeline[0]?.at ?? createdAt

/** The newest machine that has come for a name since `holder` got it, as after a re-imaging, and was not turned away. */
export const successorOf = (holder: JoinView, joins: JoinView[]) =>
  joins
    .filter((other) => other.id !== holder.id && !other.released && other.state !== 'revoked')
    .filter((other) => startOf(other) >= (holder.trustedAt ?? ''))
    .sort((a, b) => startOf(a).localeCompare(startOf(b)))
    .at(-1)

export const JOIN_COLUMNS: Columns<JoinView> = {
  NODE: ({ nodeName }) => nodeName,
  GRANT: ({ grant }) => grant,
  STATE: shownState,
  SOURCE: ({ source }) => source,
  ACTIVE: (join) => relative(lastActive(join)),
  ID: ({ id }) => id,
  STEP: stepOf,
}

const CERTIFICATE_COLUMNS: Columns<NonNullable<JoinView['certificates']>[number]> = {
  APPROVED: ({ at }) => at,
  CSR: ({ csr }) => csr,
  KEY: ({ key }) => key.slice(0, 12),
  SERIAL: ({ serial }) => serial,
  'OTHER NAME': ({ nodeName }) => nodeName,
}

function tokenOf({ token, pinned }: JoinView): string | undefined {
  if (!token) return undefined
  const end = token.deletedAt ? `deleted ${token.deletedAt}` : `expires ${when(token.expiresAt)}`
  return `${token.id}, ${pinned ? 'pinned' : 'not pinned'}, ${end}`
}

/** `namesakes` are the other joins under its node name. */
export function describeJoin(join: JoinView, namesakes: JoinView[]): string {
  const summary = fields({
    Node: join.nodeName,
    State: shownState(join),
    Checked: checkOf(join),
    'Node now': nodeNowOf(join),
    Join: join.id,
    Grant: join.grant,
    Replaces: join.replaces,
    Source: join.source,
    Identity: join.identity,
    'Serial (unverified)': join.serial,
    'UUID (unverified)': join.uuid,
    'MACs (unverified)': join.macs?.join(', '),
    'Secrets given': join.secrets?.join(', '),
    Pass: join.passId,
    "User-data's address": join.userData?.url,
    "User-data's CA": join.userData?.ca,
    Token: tokenOf(join),
    'Certificate serial': join.certificateSerial,
    Clash: join.clash && `the Node of this name is not its own: ${join.clash.detail}`,
    Trusted: join.trusted ? `since ${join.trustedAt}` : 'no',
    'Approval code': awaitsApproval(join) ? join.code : undefined,
    Approved: describeAct(join.admitted),
    Revoked: describeAct(join.revoked),
    Released: describeAct(join.released),
  })
  const { certificates = [] } = join
  const others = (heading: string, joins: JoinView[]) =>
    section(heading, joins.length ? table(oldestFirst(joins), JOIN_COLUMNS) : '')
  return [
    summary,
    section('Warnings', join.warnings?.join('\n') ?? ''),
    section('Timeline', join.timeline.map(({ at, event }) => `${at}   ${event}`).join('\n')),
    section(
      'Certificates',
      certificates.length > 1 || certificates[0]?.nodeName ? table(certificates, CERTIFICATE_COLUMNS) : '',
    ),
    section('Failure', join.failure ?? ''),
    others(
      'Other holders of this name',
      namesakes.filter(({ trustedAt }) => trustedAt),
    ),
    others(
      'Other attempts under this name',
      namesakes.filter(({ trustedAt }) => !trustedAt),
    ),
  ].join('')
}
