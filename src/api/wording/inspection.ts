import type { InspectedPass, Inspection } from '../../incidents/inspect.ts'
import { relative, when } from './phrases.ts'
import type { Report } from './report.ts'

const describeDestination = ({ url, ca, standing, detail }: InspectedPass['destinations'][number]) =>
  `${url}${ca ? `, CA ${ca}` : ''}: ${standing}. ${detail}`

function describePass(pass: InspectedPass): Report {
  const { grant, passId, joins, dangerous } = pass
  const facts = {
    Grant: grant,
    Pass: passId,
    Standing: `${pass.standing}. ${pass.detail}`,
    Until: when(pass.worksUntil),
    'A machine also needs': dangerous ? pass.limits.join('; ') || 'nothing' : undefined,
  }
  const rows = joins.map(({ nodeName, state, trusted, source, createdAt }) => ({
    NODE: nodeName,
    STATE: state,
    TRUSTED: trusted ? 'yes' : 'no',
    SOURCE: source,
    STARTED: relative(createdAt),
  }))
  const given = joins.flatMap(({ nodeName, secrets }) => (secrets ? `${nodeName}: ${secrets.join(', ')}` : []))
  const next = [
    dangerous && `End it: kubejoin grant revoke ${grant}`,
    // A node may have been given to another grant since.
    ...[...new Set(joins.filter(({ trusted }) => trusted).map((join) => join.grant))].map(
      (holder) => `See whom you could evict: kubejoin node evict --grant ${holder} --pass ${passId} --dry-run`,
    ),
  ]
  return [
    { facts },
    { heading: 'User-data', lines: pass.destinations.map(describeDestination) },
    { heading: 'Exposed', lines: pass.exposed },
    { heading: 'Joins made with it', rows },
    { heading: 'Secrets given', lines: given },
    { heading: 'Next', lines: next.filter((line) => line !== false) },
  ]
}

function describeToken({ id, standing, foreign }: Inspection['tokens'][number]): string {
  if (standing === 'ended') return `Token ${id} has expired or was deleted.`
  if (!foreign)
    return standing === 'live'
      ? `Token ${id} works. End it: kubejoin token revoke ${id}`
      : `Token ${id} is not a bootstrap token of this cluster. Try your other contexts.`
  return standing === 'live'
    ? `Token ${id} works, and kubejoin did not make it, so a freeze does not stop it. End it: kubejoin token revoke ${id} --any`
    : `The cluster has a token ${id} that kubejoin did not make, but does not accept this copy. See it with: kubejoin token list --all`
}

/** A report on each thing that was found. */
export const describeInspection = ({ passes, unreadable, tokens }: Inspection): Report[] => [
  ...passes.map(describePass),
  ...(unreadable > 0 ? [['There is part of a pass, too little to name its grant.']] : []),
  ...tokens.map((token) => [describeToken(token)]),
]

export const findingOf = ({ passes, tokens }: Inspection) =>
  (passes.some(({ dangerous }) => dangerous) || tokens.some(({ standing }) => standing === 'live')) &&
  'What leaked can still be used.'
