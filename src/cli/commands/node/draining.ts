// What the commands that drain a node share.
import type { Command } from 'commander'
import type { PodReport, Round } from '../../../nodes/drain.ts'
import { remark } from '../../io/output.ts'

export const lineOf = ({ pod, heldBy }: PodReport) => (heldBy ? `${pod}: ${heldBy}` : pod)

/** Says what changes from one round of a drain to the next. Gives the last round. */
export async function follow(rounds: AsyncIterable<Round>): Promise<Round> {
  let last: Round = { left: [], isUnreachable: false }
  for await (const round of rounds) {
    const [told, names] = [new Set(last.left.map(lineOf)), new Set(round.left.map(({ pod }) => pod))]
    const fate = round.isUnreachable ? 'counts as stopped' : 'has left'
    for (const { pod } of last.left) if (!names.has(pod)) remark(`${pod} ${fate}.`)
    for (const line of round.left.map(lineOf)) if (!told.has(line)) remark(`Waiting for ${line}`)
    last = round
  }
  return last
}

export const withDrainFlags = (command: Command) =>
  command
    .option('--force', 'also evict pods that no controller would start again')
    .option('--delete-emptydir-data', 'also evict pods that have emptyDir volumes, whose data is lost')
