// A join's life cycle. Every change to a join's record is one of these transitions. Each is pure, and has a guard: where
// the guard does not hold, the transition gives undefined and the record stays as it is.
//
// A transition that takes a `tokenId` applies only while the join still has that token. So a slow request cannot change a
// later attempt of the same join.

import { describeAct } from '../cluster/context.ts'
import type { Act } from '../lib/fields.ts'
import { oneLine } from '../lib/text.ts'
import { hasPassed, MINUTE, timestamp } from '../lib/time.ts'
import type { Certificate, Fingerprint, Signed } from '../model/join.ts'
import {
  awaitsApproval,
  type Clash,
  certificatesOf,
  hasToken,
  holdsClaims,
  holdsPlace,
  isOpen,
  isTrusted,
  type JoinSpec,
  type JoinStatus,
  lacksApproval,
  phaseOf,
  REFUSED_PASS,
} from '../model/join.ts'
import type { ReportedOutcome } from '../model/outcome.ts'
import { marksOf, type NodeMarks, type SecretVersions, type UpdateRecord } from '../model/setup-record.ts'
import { deletedAt, type TokenRecord } from '../model/token.ts'
import { hasCertificate, whyNotCertify } from './csr/one-key.ts'

interface JoinRecord {
  spec: JoinSpec
  status: JoinStatus
}

export type Transition = <T extends JoinRecord>(join: T, now: number) => T | undefined

/** `event` is the entry for the timeline. The other fields replace those of the record. */
type Change = Partial<JoinStatus> & { event?: string; spec?: JoinSpec }

const TIMELINE_LENGTH = 32

/** The timeline keeps its first entry and the latest ones. */
function withEvent(timeline: JoinStatus['timeline'], event: string | undefined, now: number) {
  if (event === undefined) return timeline
  const longer = [...timeline, { at: timestamp(now), event: oneLine(event).slice(0, 200) }]
  return longer.toSpliced(1, Math.max(0, longer.length - TIMELINE_LENGTH))
}

const transition =
  (guard: (join: JoinRecord, now: number) => boolean, effect: (join: JoinRecord, now: number) => Change): Transition =>
  (join, now) => {
    if (!guard(join, now)) return undefined
    const { event, spec = join.spec, ...change } = effect(join, now)
    return {
      ...join,
      spec,
      status: { ...join.status, ...change, timeline: withEvent(join.status.timeline, event, now) },
    }
  }

/** No machine and no sweep can change the state of such a join. */
export const isFinal = ({ status }: JoinRecord) => status.state === 'joined' || status.state === 'revoked'

export const isOpenWith = (join: JoinRecord, tokenId: string | undefined) =>
  isOpen(join) && join.status.token?.id === tokenId

export const failedEvent = (failure: string) => `failed: ${failure.trim().split('\n', 1)[0]}`

/** What a join records before its token is written. */
export interface Attempt
  extends Pick<JoinStatus, 'pinned' | 'setup' | 'nodeLabels' | 'nodeTaints' | 'grantGeneration'> {
  spec: JoinSpec
  token: TokenRecord
}

export interface Ending extends Pick<JoinStatus, 'failure' | 'revoked'> {
  /** `waiting` is for a machine that was refused for now, and is expected to ask again. */
  state: 'waiting' | 'failed' | 'expired' | 'revoked'
  event: string
  /** What has been learnt of the machine since its record was made. */
  spec?: JoinSpec
}

export interface Registration {
  /** Absent for a control-plane machine that runs no kubelet. */
  nodeUid?: string
  /** The certificates that have been signed, by the name of the CSR. */
  signed?: Record<string, Signed>
  /** The Node is known to be the join's own, and not that of an earlier machine of its name. */
  tookName?: boolean
  /** The id of the token that the caller has just deleted, if it did. */
  deletedTokenId?: string
}

/** Another approver can give any number of certificates. Past this many, their names are only in the state's alarm. */
const MOST_RECORDED = 32

function withCertificate(join: JoinRecord, certificate: Certificate, now: number): Change {
  const { state, csr, trustedAt } = join.status
  return {
    state: state === 'issued' ? 'approved' : state,
    csr: certificate.nodeName === undefined ? certificate.csr : csr,
    certificates: [...certificatesOf(join), certificate],
    trustedAt: trustedAt ?? timestamp(now),
  }
}

function withSigned(join: JoinRecord, signed: Record<string, Signed> = {}): Change {
  const known = new Map(Object.entries(signed))
  const certificates = certificatesOf(join).map((one) => (one.sha256 ? one : { ...one, ...known.get(one.csr) }))
  if (certificates.length === 0) return {}
  return { certificates, certificateSerial: certificates.findLast(({ csr }) => csr === join.status.csr)?.serial }
}

const unrecorded = ({ status: { renewals = [] } }: JoinRecord, seen: Fingerprint[]) =>
  seen.filter(({ sha256 }) => !renewals.some((one) => one.sha256 === sha256))

/** What a machine's report changes. Only a Node that has registered can pass its check, and that ends an earlier failure. */
function newsOf({ status }: JoinRecord, step: string | undefined, { check, warnings }: ReportedOutcome): Change {
  const passes = check === 'passed' && status.state === 'joined'
  return {
    ...(step && step !== status.step && { event: step, step }),
    ...(check === 'pending' && status.check !== check && status.check !== 'passed' && { check }),
    ...(passes && (status.check !== check || status.failure) && { check, failure: undefined }),
    ...(warnings &&
      warnings.join('\n') !== (status.warnings ?? []).join('\n') && {
        warnings: warnings.length > 0 ? warnings : undefined,
      }),
  }
}

/** How long a machine that has the secrets keeps its place after its last report. */
const RESERVATION = 30 * MINUTE

export const isSilentWithPlace = (join: JoinRecord, now: number) =>
  phaseOf(join) === 'reserved' && now - Date.parse(join.status.timeline.at(-1)?.at ?? '') > RESERVATION

const LOOKING_FOR_PLACE = 'looking for a place'

export const TRANSITIONS = {
  reportStep: (step: string | undefined, outcome: ReportedOutcome = {}) =>
    transition(
      (join) => Object.keys(newsOf(join, step, outcome)).length > 0,
      (join) => newsOf(join, step, outcome),
    ),

  askForApproval: (spec: JoinSpec, code: string) =>
    transition(
      (join) => !isFinal(join) && lacksApproval(join) && (!awaitsApproval(join) || join.status.failure !== undefined),
      ({ status }) => ({
        event: 'waiting for approval',
        spec,
        state: 'waiting',
        code: (!status.admitted && status.code) || code,
        admitted: undefined,
        failure: undefined,
      }),
    ),

  approve: (approval: Act) =>
    transition(
      ({ status }) => !status.admitted,
      () => ({ event: describeAct('approved', approval), admitted: approval }),
    ),

  /** Begins an attempt that holds only a place, for a machine that asks for the secrets. */
  reserve: (spec: JoinSpec, grantGeneration: number | undefined) =>
    transition(
      (join) => !isFinal(join) && !holdsPlace(join) && !join.status.released,
      ({ status }) => ({
        event: 'asked for the secrets',
        spec,
        state: 'waiting',
        reserved: true,
        failure: undefined,
        attempt: status.attempt + 1,
        grantGeneration,
      }),
    ),

  /** The machine has passed every check in this attempt, and is about to get the values of these references, if any. */
  giveSecrets: (spec: JoinSpec, attempt: number, references: string[], secretVersions?: SecretVersions) =>
    transition(
      (join) =>
        join.status.state !== 'revoked' &&
        !join.status.released &&
        (references.length === 0 || (holdsPlace(join) && join.status.attempt === attempt)),
      (join) => ({
        event: references.length > 0 ? "given the grant's secrets" : 'passed its checks',
        ...(references.length > 0 && {
          secretVersions,
          secrets: [...new Set([...(join.status.secrets ?? []), ...references])],
        }),
        ...(!isFinal(join) && !holdsClaims(join) && { spec, state: 'waiting', code: undefined, failure: undefined }),
      }),
    ),

  /** A machine that is only slow takes a place again with its token. */
  giveUpPlace: () =>
    transition(isSilentWithPlace, () => ({ event: 'gave up its place, having gone silent', reserved: undefined })),

  issue: ({ grantGeneration, ...attempt }: Attempt) =>
    transition(
      (join) => !isFinal(join) && !isOpen(join) && !hasToken(join) && !join.status.released,
      (join) => ({
        ...attempt,
        event: `token ${attempt.token.id}`,
        state: 'issued',
        failure: undefined,
        deniedCsrs: undefined,
        otherKey: undefined,
        reserved: undefined,
        ...(attempt.token.controlPlane && { controlPlane: join.status.controlPlane ?? 'queued' }),
        // A machine that already has a place keeps it, and so its attempt.
        ...(!holdsPlace(join) && { attempt: join.status.attempt + 1, grantGeneration }),
      }),
    ),

  lookForPlace: () =>
    transition(
      ({ status }) => status.timeline.at(-1)?.event !== LOOKING_FOR_PLACE,
      () => ({ event: LOOKING_FOR_PLACE }),
    ),

  replaceTokenId: (token: TokenRecord, id: string) =>
    transition(
      (join) => isOpenWith(join, token.id),
      () => ({ event: `token id in use; now ${id}`, token: { ...token, id } }),
    ),

  /** `delay` says why the token does not work yet. Without it, the token works. */
  noteTokenWrite: (delay: string | undefined) =>
    transition(
      (join) => isOpen(join) && join.status.failure !== delay,
      () => ({ event: delay ?? 'token written', failure: delay }),
    ),

  /** The machine is about to be given the cluster's keys, which nothing can take back. */
  handKeys: (tokenId: string) =>
    transition(
      (join) => isOpenWith(join, tokenId) && join.status.controlPlane !== 'joining',
      ({ status }, now) => ({
        event: "given the cluster's keys",
        controlPlane: 'joining',
        trustedAt: status.trustedAt ?? timestamp(now),
      }),
    ),

  leaveControlPlane: () =>
    transition(
      ({ status }) => status.controlPlane === 'joining',
      () => ({ event: 'left the control plane again', controlPlane: 'left' }),
    ),

  noteServingCertificate: (csr: string, hosts: string[]) =>
    transition(
      ({ status }) => status.serving?.csr !== csr,
      () => ({ event: 'serving certificate approved', serving: { csr, hosts } }),
    ),

  /** It writes even if the certificate is recorded already, because the write fails if the join has ended meanwhile. */
  approveCsr: (wanted: Omit<Certificate, 'at'>) =>
    transition(
      (join) => isOpenWith(join, wanted.tokenId) && !whyNotCertify(join, wanted),
      (join, now) =>
        hasCertificate(join, wanted)
          ? {}
          : { event: 'certificate approved', ...withCertificate(join, { ...wanted, at: timestamp(now) }, now) },
    ),

  /** The join's only certificate was denied after it had been recorded, so the machine is not trusted after all. */
  dropCertificate: (csr: string) =>
    transition(
      (join) => join.status.state === 'approved' && certificatesOf(join).every((one) => one.csr === csr),
      () => ({ event: 'CSR denied', state: 'issued', csr: undefined, certificates: undefined, trustedAt: undefined }),
    ),

  denyCsr: (tokenId: string | undefined, fault: string, otherKey?: boolean) =>
    transition(
      (join) => isOpenWith(join, tokenId),
      ({ status }) => ({
        event: `CSR denied: ${fault}`,
        deniedCsrs: (status.deniedCsrs ?? 0) + 1,
        otherKey: status.otherKey || otherKey,
      }),
    ),

  /** Another approver has given this certificate, so it is recorded whatever state the join is in. */
  noteCertificate: (certificate: Certificate) =>
    transition(
      (join) => !hasCertificate(join, certificate) && certificatesOf(join).length < MOST_RECORDED,
      (join, now) => ({
        event: `certificate approved by someone else${certificate.nodeName === undefined ? '' : ` for "${certificate.nodeName}"`}`,
        ...withCertificate(join, certificate, now),
        ...(certificate.nodeName !== undefined && { pinned: false }),
        // The join has lost its place. Generation 0 makes the grant's next recount give it one.
        ...(!holdsClaims(join) && { grantGeneration: 0 }),
      }),
    ),

  noteSerials: (signed: Record<string, Signed>) =>
    transition(
      (join) => certificatesOf(join).some(({ csr, sha256 }) => !sha256 && Object.hasOwn(signed, csr)),
      (join) => withSigned(join, signed),
    ),

  noteRenewals: (seen: Fingerprint[]) =>
    transition(
      (join) => unrecorded(join, seen).length > 0,
      (join, now) => ({
        renewals: [...(join.status.renewals ?? []), ...unrecorded(join, seen)].filter(
          ({ expiresAt }) => !hasPassed(expiresAt, now),
        ),
      }),
    ),

  noteClash: (clash: Clash) =>
    transition(
      ({ status }) => status.clash?.nodeUid !== clash.nodeUid || Boolean(status.clash.doubtful && !clash.doubtful),
      () => ({ event: `the Node of its name is not its own: ${clash.detail}`, clash }),
    ),

  dropClash: () =>
    transition(
      ({ status }) => status.clash !== undefined,
      () => ({ event: "the other machine's Node has gone", clash: undefined }),
    ),

  register: ({ deletedTokenId, signed, nodeUid, tookName }: Registration) =>
    transition(
      ({ status }) => (status.nodeUid !== nodeUid || status.controlPlane === 'joining') && !status.released,
      ({ spec, status, status: { state, token, trustedAt } }, now) => ({
        ...withSigned({ spec, status }, signed),
        nodeUid,
        registeredAt: status.registeredAt ?? timestamp(now),
        tookName: status.tookName || tookName,
        clash: undefined,
        event: status.controlPlane ? 'its API server is up' : 'Node registered',
        controlPlane: status.controlPlane && 'member',
        state: state === 'revoked' ? 'revoked' : 'joined',
        trustedAt: trustedAt ?? timestamp(now),
        failure: undefined,
        ...(token && token.id === deletedTokenId && { token: deletedAt(token, now) }),
      }),
    ),

  /** A revocation ends the join whichever token it has by now. */
  end: (tokenId: string | undefined, ending: Ending) =>
    transition(
      (join) => !isFinal(join) && (ending.state === 'revoked' || join.status.token?.id === tokenId),
      ({ status }) => ({
        ...ending,
        check: status.check && 'none',
        // A machine that has the secrets keeps its place while it waits.
        reserved: ending.state === 'waiting' && status.secrets ? status.reserved : undefined,
      }),
    ),

  /** Only for the shared records of `refusals.ts`. It replaces all that the record said of the previous machine. */
  refusePass:
    (spec: JoinSpec, { code, message }: { code: string; message: string }): Transition =>
    (join, now) => {
      const timeline = withEvent([], `refused: ${code}`, now)
      const status = { state: 'failed', attempt: 0, step: REFUSED_PASS, failure: `${code}: ${message}`, timeline }
      return join.status.attempt === 0 && !isFinal(join) ? { ...join, spec, status } : undefined
    },

  /** A `postJoin` command may fail after the Node has registered. The join stays `joined`, and shows the failure. */
  noteLateFailure: (failure: string) =>
    transition(isFinal, ({ status: { check } }) => ({
      event: failedEvent(failure),
      failure,
      check: check === 'pending' ? 'failed' : check,
    })),

  /** The machine is about to get the values of these references. */
  beginUpdate: (update: UpdateRecord, references: string[]) =>
    transition(isTrusted, ({ status }) => ({
      event: 'update began',
      update,
      ...(references.length > 0 && { secrets: [...new Set([...(status.secrets ?? []), ...references])] }),
    })),

  failUpdate: (id: string, failure: string) =>
    transition(
      ({ status }) => status.update?.id === id,
      ({ status: { update } }) => ({
        event: `update ${failedEvent(failure)}`,
        update: update && { ...update, failure },
      }),
    ),

  /** `marks` are the labels and taints that the Node has been given. */
  finishUpdate: (id: string, marks: NodeMarks) =>
    transition(
      ({ status }) => status.update?.id === id,
      ({ status: { update, adopted } }) => ({
        event: 'updated',
        adopted: adopted && { ...adopted, updated: true },
        setup: update && { ...update.setup, ...marksOf(marks) },
        secretVersions: update?.secretVersions,
        update: undefined,
      }),
    ),

  noteMarks: (marks: NodeMarks) =>
    transition(
      ({ status }) => status.setup !== undefined,
      ({ status: { setup, adopted } }) => ({
        adopted: adopted && { ...adopted, updated: true },
        event: 'labels and taints updated',
        setup: setup && { ...setup, ...marksOf(marks) },
      }),
    ),

  noteTokenDeleted: (token: TokenRecord) =>
    transition(
      (join) => hasToken(join) && join.status.token?.id === token.id,
      (_, now) => ({ token: deletedAt(token, now) }),
    ),

  noteDead: (deadSince: string) =>
    transition(
      (join) => isTrusted(join) && join.status.deadSince !== deadSince,
      () => ({ deadSince }),
    ),

  release: (released: Act) => transition(isTrusted, () => ({ event: describeAct('released', released), released })),

  /** Its Node is back, or was found with no record. The name and place that it had are gone, so this is a new attempt. */
  comeBack: (nodeUid: string) =>
    transition(
      (join) => !holdsClaims(join),
      ({ status }, now) => ({
        event: 'Node registered again',
        state: status.state === 'revoked' ? 'revoked' : 'joined',
        attempt: status.attempt + 1,
        grantGeneration: 0,
        trustedAt: status.trustedAt ?? timestamp(now),
        nodeUid,
        released: undefined,
        deadSince: undefined,
        tookName: undefined,
        clash: undefined,
      }),
    ),

  /** An admin gives a registered Node to the grant in `spec`. The record is that Node's own, or a blank one. */
  giveToGrant: (spec: JoinSpec, adopted: JoinStatus['adopted'], nodeUid: string) =>
    transition(
      ({ spec: { grantUid }, status }) =>
        !status.released &&
        (!status.trustedAt || grantUid !== spec.grantUid || status.adopted?.deadNodes !== adopted?.deadNodes),
      ({ status }, now) => ({
        event: `given to grant ${spec.grant}`,
        spec,
        adopted,
        nodeUid,
        state: 'joined',
        revoked: undefined,
        trustedAt: status.trustedAt ?? timestamp(now),
        // It has no place in this grant yet, so a count must find it one.
        grantGeneration: 0,
      }),
    ),

  /** The machine's proof has gone to a newer join, as after a reinstall, so this one must never resume. */
  supersede: (released: Act) =>
    transition(
      (join) => !holdsClaims(join) && !join.status.released,
      () => ({ event: 'the machine came back as a new join', released, reserved: undefined }),
    ),
} satisfies Record<string, (...given: never[]) => Transition>
