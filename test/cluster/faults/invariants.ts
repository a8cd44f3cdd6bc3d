import { expect } from 'vitest'
import { grantIdOf } from '../../../src/model/grant.ts'
import { CLAIMS, OURS } from '../rig.ts'

const holderOf = ({ metadata, status }) => `${metadata.uid}/${status.attempt}`
const recordsToken = ({ status }) => status.token && !status.token.deletedAt
const isTrusted = ({ status }) => status.trustedAt && !status.released
const kindOf = ({ metadata }) => metadata.labels['kubejoin.internal/claim']

/** What must hold after retries and a sweep, whatever went wrong before. Read from the API server, not the service. */
export async function expectNothingLost(rig, after = '') {
  const [secrets, grants, joins, classic, claims] = await Promise.all([
    rig.secrets(),
    rig.list(`${OURS}/joingrants`),
    rig.list(`${OURS}/nodejoins`),
    rig.list(`${OURS}/jointokens`),
    rig.list(CLAIMS, 'kubejoin.internal/claim in (name,place)'),
  ])
  const live = new Set(secrets.map((secret) => secret['token-id']))
  const recorded = new Set([...joins, ...classic].filter(recordsToken).map(({ status }) => status.token.id))
  const hasLiveToken = (join) => live.has(join.status.token?.id)
  const grantOf = (join) => grants.find((grant) => grantIdOf(grant) === join.spec.grantUid)
  const holders = new Set(joins.filter((join) => recordsToken(join) || isTrusted(join)).map(holderOf))
  const admitted = joins.filter((join) => hasLiveToken(join) || isTrusted(join))
  const claimsOf = (join, kind) =>
    claims.filter((claim) => kindOf(claim) === kind && claim.spec.holderIdentity === holderOf(join)).length
  const names = (objects) => objects.map(({ metadata, spec }) => spec.nodeName ?? metadata.name)

  const wrong = {
    tokensWithoutRecord: [...live].filter((id) => !recorded.has(id)),
    overCap: names(
      grants.filter((grant) => admitted.filter((join) => grantOf(join) === grant).length > grant.spec.maxNodes),
    ),
    leakedClaims: names(claims.filter(({ spec }) => !holders.has(spec.holderIdentity))),
    withoutTheirName: names(admitted.filter((join) => claimsOf(join, 'name') !== 1)),
    withoutOnePlace: names(admitted.filter((join) => grantOf(join)?.spec.maxNodes && claimsOf(join, 'place') !== 1)),
    liveThoughRevoked: names(
      joins.filter((join) => hasLiveToken(join) && (!grantOf(join) || grantOf(join).status?.revoked)),
    ),
  }
  expect(
    Object.entries(wrong).filter(([, found]) => found.length > 0),
    after,
  ).toEqual([])
}
