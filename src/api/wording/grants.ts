// Saving a grant, and its inventory.
import type { Change } from '../../grants/changes.ts'
import type { OutputOf } from '../client.ts'
import type { GrantView } from '../views.ts'
import { count, describeExpiry } from './phrases.ts'
import type { Report } from './report.ts'

const SIGNS = { added: '+', removed: '-', changed: '~' }

function describeChange({ field, action, from, to, loosens }: Change): string {
  const sides = action === 'changed' ? [from, to] : [from ?? to]
  const values = sides.includes(undefined) ? '' : `: ${sides.map((text) => text || '""').join(' -> ')}`
  return `  ${SIGNS[action]} ${field}${values}${loosens ? ' (loosens a check)' : ''}`
}

/** A line for each change to a saved grant, and how many nodes that leaves behind. */
export const describeChanges = ({ name, changes = [], nodesBehind = 0 }: GrantView): Report => [
  ...changes.map(describeChange),
  nodesBehind > 0 &&
    `This leaves ${count(nodesBehind, 'node')} behind. Apply it with: kubejoin node update --grant ${name}`,
]

export function describeEdit(grant: GrantView, dryRun?: boolean): Report {
  const outcome = grant.changes?.length ? (dryRun ? 'would change' : 'changed') : 'unchanged'
  return [`Grant "${grant.name}" ${outcome}. ${describeExpiry(grant.spec.expiresAt)}`, ...describeChanges(grant)]
}

/** `copy` is for a grant that was given the inventory of another. */
export function describeCreation({ name, spec }: GrantView, copy?: { like: string; machines: number }): Report {
  const copied = copy?.machines ? ` It has the ${count(copy.machines, 'machine')} of "${copy.like}".` : ''
  return [`Created grant "${name}". ${describeExpiry(spec.expiresAt)}${copied}`]
}

export function describeImport(
  grant: string,
  machines: number,
  total: OutputOf<'importMachines'>,
  dryRun?: boolean,
): Report {
  const summary = `${total.added} added, ${total.changed} changed, ${total.unchanged} unchanged`
  return [`${count(machines, 'machine')} for grant "${grant}": ${summary}${dryRun ? ' (dry run)' : ''}.`]
}

export const describeUnlisting = ({ grant, nodeName }: OutputOf<'removeMachine'>): Report => [
  `Machine "${nodeName}" removed from the inventory of grant "${grant}".`,
]

// The mask reaches to the last "@", because a password may hold one.
export const maskPasswords = (text: string) => text.replace(/(:\/\/[^\s/:]{0,256}:)[^\s/]{1,1024}@/g, '$1xxxxx@')
