// Where `serve` and `up` write the service's log: as JSON for programs, and as short lines on a terminal.
import type { LogEntry } from '../../api/options.ts'
import { oneLine } from '../../lib/text.ts'
import { toJson } from './output.ts'

/** What a person is told of an action that succeeded. Others are shown by their name. */
const DEEDS: Record<string, string> = {
  getScript: 'fetched the script',
  getScriptByPath: 'fetched the script',
  createJoin: 'got a token',
  admitMachine: 'passed its checks',
  'join.wait': 'waits for approval',
  'csr.approve': 'had its certificate approved',
  'join.finish': 'joined',
  'join.end': 'did not join',
  'join.forget': 'was given Secrets, and its record is dropped',
  'join.release': 'gave up its name',
  'node.evict': 'was evicted',
  'node.remove-dead': 'was dead, and is removed',
}

/** Machines' polls and admins' reads, which would bury everything else. */
function isRoutine({ action, status, state }: LogEntry): boolean {
  if (action === 'createJoin' || action === 'admitMachine') return status === 202 || state === 'joined'
  return !Object.hasOwn(DEEDS, action) && /^(get|list|count|plan|whoAmI|reportProgress)/.test(action)
}

function lineOf(entry: LogEntry): string {
  const { action, outcome, node, source, actor, grant, code, detail } = entry
  const deed =
    outcome === 'allowed' || action === 'join.end' ? (DEEDS[action] ?? action) : `${outcome} (${code ?? action})`
  const isAdmin = actor !== undefined && !/^(pass:|sweep$)/.test(actor)
  const who = [isAdmin && actor, (node !== '-' && node) || (!isAdmin && source), grant && `[${grant}]`]
  return oneLine(`${who.filter(Boolean).join(' ')} ${deed}${detail ? `: ${detail}` : ''}`).trim()
}

export function logTo(stream: NodeJS.WriteStream): (entry: LogEntry) => void {
  let last: string | undefined
  return (entry) => {
    if (!stream.isTTY) return void stream.write(toJson(entry, 0))
    if (entry.outcome === 'allowed' && isRoutine(entry)) return
    const line = lineOf(entry)
    // A machine that waits for its name or a place is refused again every few seconds.
    if (line !== last) stream.write(`${new Date(entry.time).toTimeString().slice(0, 8)} ${line}\n`)
    last = line
  }
}
