import type { GrantView } from '../../../api/views.ts'
import type { Change } from '../../../grants/changes.ts'
import { count } from '../../io/layout.ts'

export const FORCE_HELP = 'also remove or loosen checks that someone else added'

const SIGNS = { added: '+', removed: '-', changed: '~' }

function describeChange({ field, action, from, to, loosens }: Change): string {
  const sides = action === 'changed' ? [from, to] : [from ?? to]
  const values = sides.includes(undefined) ? '' : `: ${sides.map((text) => text || '""').join(' -> ')}`
  return `  ${SIGNS[action]} ${field}${values}${loosens ? ' (loosens a check)' : ''}`
}

/** A sentence about a saved grant, a line for each change, and how many nodes that leaves behind. */
export function withChanges(sentence: string, { name, changes = [], nodesBehind }: GrantView): string {
  const behind = nodesBehind
    ? [`This leaves ${count(nodesBehind, 'node')} behind. Apply it with: kubejoin node update --grant ${name}`]
    : []
  return [sentence, ...changes.map(describeChange), ...behind].join('\n')
}
