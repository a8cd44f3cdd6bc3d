import { hasPassed } from '../lib/time.ts'
import type { Fingerprint, Signed } from '../model/join.ts'
import { type Clash, certificatesOf, isOpen, isTrusted } from '../model/join.ts'
import type { ReportedOutcome } from '../model/outcome.ts'
import { marksOf, type NodeMarks, type UpdateRecord } from '../model/setup-record.ts'
import {
  type Change,
  failedEvent,
  isFinal,
  isOpenWith,
  type JoinRecord,
  type Transition,
  transition,
} from './transition.ts'

export function withSigned(join: JoinRecord, signed: Record<string, Signed> = {}): Change {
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

const LOOKING_FOR_PLACE = 'looking for a place'

export const NOTES = {
  reportStep: (step: string | undefined, outcome: ReportedOutcome = {}) =>
    transition(
      (join) => Object.keys(newsOf(join, step, outcome)).length > 0,
      (join) => newsOf(join, step, outcome),
    ),

  lookForPlace: () =>
    transition(
      ({ status }) => status.timeline.at(-1)?.event !== LOOKING_FOR_PLACE,
      () => ({ event: LOOKING_FOR_PLACE }),
    ),

  /** `delay` says why the token does not work yet. Without it, the token works. */
  noteTokenWrite: (delay: string | undefined) =>
    transition(
      (join) => isOpen(join) && join.status.failure !== delay,
      () => ({ event: delay ?? 'token written', failure: delay }),
    ),

  noteServingCertificate: (csr: string, hosts: string[]) =>
    transition(
      ({ status }) => status.serving?.csr !== csr,
      () => ({ event: 'serving certificate approved', serving: { csr, hosts } }),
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

  noteDead: (deadSince: string) =>
    transition(
      (join) => isTrusted(join) && join.status.deadSince !== deadSince,
      () => ({ deadSince }),
    ),
} satisfies Record<string, (...given: never[]) => Transition>
