// Whatever deletes tokens: a revocation, a pause, a rotation or a freeze.
import type { Revocation } from '../../containment/report.ts'
import type { TokenSummary } from '../../tokens/summary.ts'
import type { OutputOf } from '../client.ts'
import { count, describeAct, relative, when } from './phrases.ts'
import type { Report } from './report.ts'

const partly = (revocation?: Revocation) => (revocation?.complete === false ? 'PARTIAL. ' : '')

/** `which` names the tokens that it was about, as the cluster may have others that still work. */
function describeRevocation(opening: string, revocation: Revocation, which = 'such token'): Report {
  const { dryRun, complete, deleted, failed, remaining, tokensValidUntil, stillTrusted, clashes, unpinned } = revocation
  const sentences = [
    opening,
    dryRun
      ? `It will delete ${count(deleted.length, 'token')}${deleted.length ? `: ${deleted.join(', ')}` : ''}.`
      : `Deleted ${count(deleted.length, 'token')}.`,
    remaining > 0 && `${count(remaining, 'token')} left.`,
    !dryRun &&
      (complete ? `No ${which} works after ${tokensValidUntil}.` : `A token may work until ${tokensValidUntil}.`),
    unpinned > 0 && `${count(unpinned, 'unpinned token')} could take any name: look for Nodes that you do not know.`,
    revocation.remains,
  ]
  return [
    sentences.filter(Boolean).join(' '),
    { heading: 'Failed', lines: failed.map(({ tokenId, detail }) => (tokenId ? `${tokenId}: ${detail}` : detail)) },
    {
      heading: 'Still trusted, until evicted',
      how: ' with kubejoin node evict NAME',
      rows: stillTrusted.map(({ nodeName, registered, released, join }) => ({
        NODE: nodeName,
        REGISTERED: registered ? 'yes' : released ? 'removed, but can again' : 'no',
        JOIN: join,
      })),
    },
    { heading: 'Clashes, for which see the runbook', lines: clashes?.map(({ detail }) => detail) },
  ]
}

/** For an action whose nodes are meant to stay. A list of them would bury the news. */
const tokensOnly = (revocation: Revocation) => ({ ...revocation, stillTrusted: [] })

const describeEnd = (will: string, done: string, revocation: Revocation) =>
  describeRevocation(revocation.dryRun ? will : revocation.complete ? done : 'PARTIAL.', revocation)

export const describeGrantRevocation = (name: string, revocation: Revocation) =>
  describeEnd(`This will revoke grant "${name}" for good.`, `Revoked grant "${name}".`, revocation)

export const willDelete = (name: string) =>
  `This revokes grant "${name}" and deletes its spec. Its nodes and their history stay.`

export const describeDeletion = (name: string, revocation: Revocation) =>
  describeEnd(willDelete(name), `Deleted grant "${name}".`, revocation)

export const describeTokenRevocation = (id: string, revocation: Revocation) =>
  describeEnd(`This will revoke token ${id}.`, `Revoked token ${id}.`, revocation)

export const describePause = (name: string, pause: OutputOf<'pauseGrant'>): Report => [
  pause.dryRun
    ? `This will pause grant "${name}". Its machines wait, and its nodes keep running.`
    : `${partly(pause)}Grant "${name}" is paused, since ${describeAct(pause.paused)}`,
  ...describeRevocation('', tokensOnly(pause)),
]

export const describeResumption = (name: string, { wasPaused }: OutputOf<'resumeGrant'>): Report => [
  wasPaused
    ? `Grant "${name}" is resumed. It was paused at ${describeAct(wasPaused)}`
    : `Grant "${name}" was not paused.`,
]

export function describeRotation({ dryRun, grant, revocation }: OutputOf<'rotateGrant'>): Report {
  const [current, earlier] = grant.status.passes ?? []
  const done = dryRun
    ? `This will give grant "${grant.name}" a new pass.`
    : `Grant "${grant.name}" has a new pass, ${current?.id}.`
  if (revocation)
    return describeRevocation(
      `${partly(revocation)}${done} Earlier ones ${dryRun ? 'will end' : 'have ended'}.`,
      revocation,
    )
  return [earlier ? `${done} Pass ${earlier.id} works until ${when(earlier.notAfter)}.` : done]
}

export const expiryOf = ({ expiresAt, neverExpires }: TokenSummary) =>
  expiresAt ? relative(expiresAt) : neverExpires ? 'never' : 'unknown'

export const describeFreeze = (freeze: OutputOf<'freeze'>): Report => [
  freeze.dryRun
    ? 'This will freeze all joins.'
    : `${partly(freeze)}Joins are frozen, since ${describeAct(freeze.frozen)}`,
  ...describeRevocation('', tokensOnly(freeze), "token of kubejoin's"),
  { text: `Still trusted: ${count(freeze.stillTrusted.length, 'machine')}.`, how: ' Resume joins with: kubejoin thaw' },
  {
    heading: 'NOT STOPPED. kubejoin did not make these tokens',
    how: '. End each with kubejoin token revoke ID --any',
    rows: freeze.notStopped.items.map((one) => ({
      ID: one.id,
      EXPIRES: expiryOf(one),
      NOTE: one.warning ?? one.description,
    })),
  },
  { heading: 'Other tokens may still work', lines: freeze.notStopped.warnings },
]

export const describeThaw = ({ wasFrozen }: OutputOf<'thaw'>): Report => [
  wasFrozen ? `Joins are resumed. They were frozen at ${describeAct(wasFrozen)}` : 'Joins were not frozen.',
]

export function describeKeyRotation(rotation: OutputOf<'rotateKeys'>): Report {
  const { dryRun, keyId, retired, onOldKeys, renderAgain, revocation } = rotation
  const keys = count(retired.length, 'earlier key')
  const done = dryRun
    ? `This will make a new signing key, and retire ${keys}.`
    : `${partly(revocation)}Key ${keyId} signs new passes. Retired ${keys}.`
  return [
    ...(revocation ? describeRevocation(done, tokensOnly(revocation)) : [done]),
    {
      heading: 'These grants keep their user-data, and an old key',
      how: '. Move each with kubejoin grant rotate NAME --overlap 7d',
      lines: onOldKeys,
    },
    {
      heading: dryRun ? 'The user-data of these grants will stop working' : 'Render these again',
      how: dryRun ? '' : ', with kubejoin user-data NAME',
      lines: renderAgain,
    },
  ]
}
