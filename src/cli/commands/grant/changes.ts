import type { Change } from '../../../grants/changes.ts'

export const FORCE_HELP = 'also remove or loosen checks that someone else added'

const SIGNS = { added: '+', removed: '-', changed: '~' }

function describeChange({ field, action, from, to, loosens }: Change): string {
  const sides = action === 'changed' ? [from, to] : [from ?? to]
  const values = sides.includes(undefined) ? '' : `: ${sides.map((text) => text || '""').join(' -> ')}`
  return `  ${SIGNS[action]} ${field}${values}${loosens ? ' (loosens a check)' : ''}`
}

/** A sentence about a saved grant, and under it a line for each change. */
export const withChanges = (sentence: string, changes: Change[] = []) =>
  [sentence, ...changes.map(describeChange)].join('\n')
