import * as z from 'zod'
import { type Stored, UNTRACKED } from '../kube/collection.ts'
import { Act, timeField } from '../lib/fields.ts'
import { Origin } from './addresses.ts'
import { LABEL } from './names.ts'
import { Outcome } from './outcome.ts'
import { SecretVersions, SetupRecord, UpdateRecord } from './setup-record.ts'
import { TokenRecord } from './token.ts'

export const JoinState = z.enum(['waiting', 'issued', 'approved', 'joined', 'failed', 'expired', 'revoked'])
export type JoinState = z.infer<typeof JoinState>

/** Stands for the node name of a machine that has not chosen one yet. */
export const NO_NAME = '-'

/** The step of a record that the service made for a machine whose pass it refused. */
export const REFUSED_PASS = 'pass'

export const JoinSpec = z.object({
  grant: z.string(),
  grantUid: z.string(),
  nodeName: z.string(),
  nameGiven: z.boolean().optional().describe('The name came from a proof or the inventory, and not from the machine.'),
  role: z.literal('control-plane').optional().describe("Set if the grant gives its machines the cluster's keys."),
  passId: z.string(),
  keyId: z.string().describe('The key that signed the pass.'),
  source: z.string().optional().describe('The address that the machine called from.'),
  userData: Origin.optional().describe("The address and the CA in the machine's user-data. They are not verified."),
  serial: z.string().optional().describe('The serial number that the machine gave. It is not verified.'),
  uuid: z.string().optional().describe('The system UUID that the machine gave. It is not verified.'),
  macs: z.array(z.string()).optional().describe('The MAC addresses that the machine gave. They are not verified.'),
  tpmKey: z.string().optional().describe('The hash of the endorsement key that the machine proved it holds.'),
  addresses: z.array(z.string()).optional().describe("The node's addresses, as the machine gave them."),
  identity: z.string().optional().describe('Whom the platform vouched for.'),
  replaces: z.string().optional().describe('The join whose name it asks for, saying that its certificate has expired.'),
})
export type JoinSpec = z.infer<typeof JoinSpec>

/** A signed certificate, as admission policies know it. */
export const Fingerprint = z.object({
  sha256: z.string().describe('The SHA-256 of the whole certificate.'),
  expiresAt: timeField,
  key: z.string().optional().describe('The SHA-256 of its public key.'),
})
export type Fingerprint = z.infer<typeof Fingerprint>

/** What is known of a certificate only once it has been signed. */
export type Signed = Fingerprint & { serial: string }

export const Certificate = z.object({
  csr: z.string(),
  key: z.string().describe('The SHA-256 of its public key. Empty if that is not known.'),
  at: timeField,
  tokenId: z.string().optional(),
  serial: z.string().optional(),
  ...Fingerprint.omit({ key: true }).partial().shape,
  nodeName: z.string().optional().describe("Set if another approver gave it for another name than the join's."),
})
export type Certificate = z.infer<typeof Certificate>

export const Clash = z.object({
  at: timeField,
  nodeUid: z.string(),
  detail: z.string(),
  doubtful: z.boolean().optional().describe("The Node may be the join's own, and is adopted if the machine calls."),
})
export type Clash = z.infer<typeof Clash>

export const JoinStatus = z.object({
  state: JoinState,
  attempt: z.int().describe('Rises each time that the join has to take its name and place afresh.'),
  grantGeneration: z.int().optional().describe('The generation of the grant when the attempt began.'),
  step: z.string().optional().describe('What the machine last said it was doing.'),
  failure: z.string().optional().describe('Why the join failed or is held up, with the last lines of output.'),
  ...Outcome.shape,
  token: TokenRecord.optional(),
  pinned: z.boolean().optional(),
  code: z.string().optional().describe('The short code that a machine prints while it waits for manual approval.'),
  admitted: Act.optional().describe('The manual approval.'),
  secrets: z
    .array(z.string())
    .optional()
    .describe('The references, as SECRET/KEY, whose values the machine was given.'),
  earlierPasses: z.array(z.string()).optional().describe('The ids of other passes that the machine has used.'),
  reserved: z.boolean().optional().describe('It has no token yet, and holds a place because it is given the secrets.'),
  trustedAt: timeField.optional().describe('From this time the machine may hold a certificate, which renews itself.'),
  csr: z.string().optional().describe("The latest of `certificates` that is for the join's own name."),
  certificateSerial: z.string().optional(),
  certificates: z.array(Certificate).optional().describe('Every certificate that the join has obtained.'),
  renewals: z.array(Fingerprint).optional().describe('The renewals of those certificates that a sweep has seen.'),
  tookName: z
    .boolean()
    .optional()
    .describe(
      "Its Node registered while its token worked, so the certificates of the name's earlier joins are refused.",
    ),
  deniedCsrs: z.int().optional().describe("How many of its token's CSRs were denied."),
  otherKey: z.boolean().optional().describe('Its token has asked for a certificate for a second key.'),
  clash: Clash.optional().describe("The Node that has the join's name is another machine's."),
  nodeUid: z.string().optional().describe('Set once the Node has registered.'),
  registeredAt: timeField.optional().describe('When kubejoin first saw that Node.'),
  deadSince: timeField.optional().describe('For a Node that kubejoin removed as dead: when it stopped being ready.'),
  nodeLabels: z.record(z.string(), z.string()).optional().describe('Labels for the service to apply to the Node.'),
  nodeTaints: z
    .array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() }))
    .optional()
    .describe('Taints for the service to apply, where the node software cannot register with them.'),
  serving: z
    .object({ csr: z.string(), hosts: z.array(z.string()) })
    .optional()
    .describe("The kubelet's latest serving certificate."),
  controlPlane: z
    .enum(['queued', 'joining', 'member', 'left'])
    .optional()
    .describe("For a control-plane join. It is `joining` from when its machine is given the cluster's keys."),
  adopted: Act.extend({
    from: z.string().optional().describe('The grant that the node had before, if any.'),
    deadNodes: z.boolean().optional().describe("The admin has let the grant's deadNodes apply to it."),
    updated: z.boolean().optional().describe('An update has since brought it into line with this grant.'),
  })
    .optional()
    .describe('Set if an admin gave a joined node to this grant.'),
  setup: SetupRecord.optional().describe('What the machine applied, at its join or its last update.'),
  secretVersions: SecretVersions.optional().describe('Of the Secrets whose values the machine has.'),
  update: UpdateRecord.optional().describe('An update that has not reported yet, or that failed.'),
  revoked: Act.optional(),
  released: Act.optional().describe('When a trusted machine gave up its name and place.'),
  timeline: z.array(z.object({ at: timeField, event: z.string() })),
})
export type JoinStatus = z.infer<typeof JoinStatus>

export interface Join extends Stored {
  spec: JoinSpec
  status: JoinStatus
}

type Recorded = Pick<Join, 'status'>

/** Converts a record of an earlier release, which knew only the CSR and serial number of the latest certificate. */
export function inCurrentForm(join: Join): Join {
  const { certificates = [], csr, certificateSerial: serial, trustedAt: at, state, token } = join.status ?? {}
  if (!csr || !at || certificates.some((one) => one.csr === csr)) return join
  const known = { csr, key: '', at, serial, tokenId: state === 'approved' ? token?.id : undefined }
  return { ...join, status: { ...join.status, certificates: [...certificates, known] } }
}

/** It has a token that has not been deleted, although it may have expired. */
export const hasToken = ({ status }: Recorded) => status.token !== undefined && !status.token.deletedAt

/** It may hold a certificate, which outlives its token and its grant. */
export const isTrusted = ({ status }: Recorded) => status.trustedAt !== undefined && !status.released

/** It is between a mint and an outcome. */
export const isOpen = ({ status }: Recorded) => status.state === 'issued' || status.state === 'approved'

/**
 * Each phase, with its value of the label by which joins are selected. `state` is what an admin reads. The phase is what a
 * join holds, and so decides which Leases are its own and how long its record is kept.
 */
export const STANDING = {
  /** Nothing. Its machine prepares or waits. Earlier releases also gave this label to the two phases that have ended. */
  waiting: 'unplaced',
  /** A place, because its machine has the grant's secrets. */
  reserved: 'reserved',
  /** A token, its name and a place. */
  token: 'token',
  /** A certificate, its name and a place. */
  trusted: 'trusted',
  /** Nothing. It failed or expired with no certificate, and its machine may try again. */
  ended: 'ended',
  /** The same, but the record shows who was given Secrets' values. */
  endedWithSecrets: 'ended-with-secrets',
  /** Nothing, for good: it was revoked, or has given up its name. */
  past: 'past',
} as const
export type Phase = keyof typeof STANDING

export function phaseOf(join: Recorded): Phase {
  const { state, trustedAt, reserved, secrets } = join.status
  if (hasToken(join)) return 'token'
  if (isTrusted(join)) return 'trusted'
  if (trustedAt || state === 'revoked' || state === 'joined') return 'past'
  if (state === 'waiting') return reserved ? 'reserved' : 'waiting'
  return secrets ? 'endedWithSecrets' : 'ended'
}

/** Its name and place are its own. */
export const holdsClaims = (join: Recorded) => ['token', 'trusted'].includes(phaseOf(join))

/** The phases that count against a grant's maxNodes. */
const PLACED: Phase[] = ['reserved', 'token', 'trusted']
export const holdsPlace = (join: Recorded) => PLACED.includes(phaseOf(join))
export const HOLDS_PLACE = `${LABEL.standing} in (${PLACED.map((phase) => STANDING[phase])})`

/** It is a worker's, and ended with a certificate and no Node. */
export const isStalled = (join: Recorded) =>
  !join.status.controlPlane && isTrusted(join) && !isOpen(join) && !join.status.nodeUid

/** Its machine has printed a code, and waits for an admin. */
export const awaitsApproval = ({ status }: Recorded) => status.state === 'waiting' && status.code !== undefined

/** It has no approval by an admin that it could still use. An approval gives one certificate, so another try needs another. */
export const lacksApproval = (join: Recorded) =>
  !hasToken(join) && (!join.status.admitted || (isTrusted(join) && !['waiting', 'joined'].includes(join.status.state)))

export const hasUsedPass = ({ spec, status }: Join, id: string) =>
  spec.passId === id || Boolean(status.earlierPasses?.includes(id))

export const certificatesOf = ({ status }: Recorded) => status.certificates ?? []

/** The names, other than its own, that its tokens got certificates for. */
export const otherNamesOf = (join: Recorded) => [
  ...new Set(certificatesOf(join).flatMap(({ nodeName }) => nodeName ?? [])),
]

/** Labels mirror the record, so that the API server can select by them. */
export function withJoinLabels(join: Join): Join {
  const { spec, status } = join
  const { [LABEL.clash]: _, [LABEL.warned]: __, [LABEL.adopted]: ___, ...kept } = join.metadata.labels ?? {}
  const labels = {
    ...kept,
    ...(status.clash && { [LABEL.clash]: 'true' }),
    ...(status.warnings && { [LABEL.warned]: 'true' }),
    ...(status.adopted && { [LABEL.adopted]: 'true' }),
    [LABEL.grant]: spec.grant,
    [LABEL.grantUid]: spec.grantUid,
    [LABEL.node]: spec.nodeName === NO_NAME ? '' : spec.nodeName,
    [LABEL.token]: status.token?.id ?? '',
    ...(status.controlPlane && { [LABEL.role]: 'control-plane' }),
    [LABEL.state]: status.state,
    [LABEL.standing]: STANDING[phaseOf(join)],
    [LABEL.failed]: String(status.failure !== undefined || status.state === 'failed' || status.state === 'expired'),
  }
  return { ...join, metadata: { ...join.metadata, labels, ...UNTRACKED } }
}
