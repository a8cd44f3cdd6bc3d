// A join's life cycle: the transitions that change what it holds, or may be given next.

import { describeAct } from '../cluster/context.ts'
import type { Act } from '../lib/fields.ts'
import { MINUTE, timestamp } from '../lib/time.ts'
import type { Certificate, Signed } from '../model/join.ts'
import {
  awaitsApproval,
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
import type { SecretVersions } from '../model/setup-record.ts'
import { deletedAt, type TokenRecord } from '../model/token.ts'
import { hasCertificate, whyNotCertify } from './csr/one-key.ts'
import { withSigned } from './notes.ts'
import {
  type Change,
  isFinal,
  isOpenWith,
  type JoinRecord,
  type Transition,
  transition,
  withEvent,
} from './transition.ts'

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

/** How long a machine that has the secrets keeps its place after its last report. */
const RESERVATION = 30 * MINUTE

export const isSilentWithPlace = (join: JoinRecord, now: number) =>
  phaseOf(join) === 'reserved' && now - Date.parse(join.status.timeline.at(-1)?.at ?? '') > RESERVATION

export const TRANSITIONS = {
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

  replaceTokenId: (token: TokenRecord, id: string) =>
    transition(
      (join) => isOpenWith(join, token.id),
      () => ({ event: `token id in use; now ${id}`, token: { ...token, id } }),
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

  noteTokenDeleted: (token: TokenRecord) =>
    transition(
      (join) => hasToken(join) && join.status.token?.id === token.id,
      (_, now) => ({ token: deletedAt(token, now) }),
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
