import { oneLine } from '../lib/text.ts'
import { timestamp } from '../lib/time.ts'
import { isOpen, type JoinSpec, type JoinStatus } from '../model/join.ts'

export interface JoinRecord {
  spec: JoinSpec
  status: JoinStatus
}

export type Transition = <T extends JoinRecord>(join: T, now: number) => T | undefined

/** `event` is the entry for the timeline. The other fields replace those of the record. */
export type Change = Partial<JoinStatus> & { event?: string; spec?: JoinSpec }

const TIMELINE_LENGTH = 32

/** The timeline keeps its first entry and the latest ones. */
export function withEvent(timeline: JoinStatus['timeline'], event: string | undefined, now: number) {
  if (event === undefined) return timeline
  const longer = [...timeline, { at: timestamp(now), event: oneLine(event).slice(0, 200) }]
  return longer.toSpliced(1, Math.max(0, longer.length - TIMELINE_LENGTH))
}

const PASSES_KEPT = 16

/** A machine may go on with a newer pass, and must still be found by the earlier one if that has leaked. */
const withEarlierPass = ({ spec: { passId }, status: { earlierPasses = [] } }: JoinRecord, next: JoinSpec) =>
  passId !== next.passId && { earlierPasses: [...new Set([...earlierPasses, passId])].slice(-PASSES_KEPT) }

export const transition =
  (guard: (join: JoinRecord, now: number) => boolean, effect: (join: JoinRecord, now: number) => Change): Transition =>
  (join, now) => {
    if (!guard(join, now)) return undefined
    const { event, spec = join.spec, ...change } = effect(join, now)
    return {
      ...join,
      spec,
      status: {
        ...join.status,
        ...change,
        ...withEarlierPass(join, spec),
        timeline: withEvent(join.status.timeline, event, now),
      },
    }
  }

/** No machine and no sweep can change the state of such a join. */
export const isFinal = ({ status }: JoinRecord) => status.state === 'joined' || status.state === 'revoked'

export const isOpenWith = (join: JoinRecord, tokenId: string | undefined) =>
  isOpen(join) && join.status.token?.id === tokenId

export const failedEvent = (failure: string) => `failed: ${failure.trim().split('\n', 1)[0]}`
