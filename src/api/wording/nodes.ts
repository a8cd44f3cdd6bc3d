import type { Adoption } from '../../nodes/adopt.ts'
import type { NodeOutcome } from '../../nodes/outcome.ts'
import { count } from './phrases.ts'
import type { Report } from './report.ts'

const DEEDS = { evict: 'Evicted', readmit: 'Readmitted', replace: 'Made way for the replacement of', remove: 'Removed' }
export type Verb = keyof typeof DEEDS

export const reasons = (items: NodeOutcome['failed']) => items.map(({ name, detail }) => `${name}: ${detail}`)

function headingOf(verb: Verb, { dryRun, complete, nodes, remaining }: NodeOutcome): string {
  const many = count(nodes.length, 'node')
  if (dryRun) return `This will ${verb} ${many}`
  return complete ? `${DEEDS[verb]} ${many}` : `PARTIAL. ${DEEDS[verb]} ${many}, with ${remaining} not tried`
}

export function describeOutcome(verb: Verb, outcome: NodeOutcome): Report {
  const { dryRun, nodes, failed, skipped, notes } = outcome
  const heading = headingOf(verb, outcome)
  const rows = nodes.map(({ name, uid, ready, joins: [join] }) => ({
    NAME: name,
    [dryRun ? 'STATUS' : 'WAS']: !uid ? 'unregistered' : ready ? 'Ready' : 'NotReady',
    GRANT: join?.grant,
    SOURCE: join?.source,
    JOIN: join?.id,
  }))
  return [
    nodes.length === 0 && `${heading}.`,
    verb === 'readmit' ? { heading, lines: nodes.map(({ name }) => name) } : { heading, rows },
    { heading: 'Failed', lines: reasons(failed) },
    { heading: 'Left alone', lines: reasons(skipped) },
    { heading: 'Note', lines: notes.map((note) => `- ${note}`) },
  ]
}

export const describeAdoption = (grant: string, nodes: Adoption[], complete = true): Report => [
  {
    heading: `${nodes[0]?.dryRun ? 'This will adopt' : complete ? 'Adopted' : 'PARTIAL. Adopted'} ${count(nodes.length, 'node')} into grant "${grant}"`,
    rows: nodes.map(({ name, from, addresses, deadNodes }) => ({
      NAME: name,
      FROM: from === grant ? 'this grant already' : (from ?? 'no grant'),
      ADDRESSES: addresses.join(','),
      'DEAD NODES': deadNodes ? 'applies' : 'does not apply',
    })),
  },
  '\nNo machine is changed. Serving certificates are approved for the addresses above, if the grant asks for them.',
]
