// What the command line and the console both read from a join.
import type { JoinView } from './views.ts'

export const lastActive = ({ timeline, createdAt }: JoinView) => timeline.at(-1)?.at ?? createdAt

export const awaitsApproval = ({ state, code, admitted }: JoinView) => state === 'waiting' && !!code && !admitted

/** What the machine is doing, or what stopped it. */
export function stepOf(join: JoinView): string {
  if (join.failure) return join.failure.trim().split('\n', 1)[0] ?? ''
  if (awaitsApproval(join))
    return `waiting for approval, code ${join.code}${join.serial ? `, serial ${join.serial}` : ''}`
  const { length } = join.warnings ?? []
  return `${join.timeline.at(-1)?.event ?? ''}${length > 0 ? `, with ${length} warning${length > 1 ? 's' : ''}` : ''}`
}

const CHECKS = { pending: 'not yet', passed: 'yes', failed: 'failed', none: 'no' }

/** Whether the machine has checked its Node, once there is one. */
export const checkOf = ({ state, check = 'none' }: JoinView) => (state === 'joined' ? CHECKS[check] : undefined)

/** A join stays `joined` after its Node has gone, which would read as if the node were still there. */
export const shownState = ({ state, released }: JoinView) => (state === 'joined' && released ? 'removed' : state)

export const nodeNowOf = ({ node }: JoinView) =>
  node && (node.state === 'not-ready' ? `not ready: ${node.cause}` : (node.cause ?? node.state))
