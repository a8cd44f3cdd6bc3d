import { expect, test } from 'vitest'
import { NOTES } from '../../../src/joins/notes.ts'
import { TRANSITIONS } from '../../../src/joins/state.ts'
import { inCurrentForm, JoinStatus, phaseOf } from '../../../src/model/join.ts'

const NOW = Date.parse('2030-01-01T00:05:00Z')
const EARLIER = '2030-01-01T00:00:00Z'
const act = { at: EARLIER, by: 'alice' }
const spec = { grant: 'workers', grantUid: 'u', nodeName: 'w1', passId: 'p', keyId: 'k' }
const token = { id: 'aaaaaa', distribution: 'kubeadm', expiresAt: '2030-01-01T00:15:00Z' }
const deleted = { ...token, deletedAt: EARLIER }
const certified = {
  trustedAt: EARLIER,
  csr: 'csr-1',
  certificates: [{ csr: 'csr-1', key: '', at: EARLIER, tokenId: token.id }],
}

const setup = { fields: {}, version: 'v1.34.0' }
const update = { id: 'u1', at: EARLIER, setup, secretVersions: {}, marksBefore: {} }

const frozen = (value) => {
  for (const part of Object.values(value)) if (typeof part === 'object') frozen(part)
  return Object.freeze(value)
}
const join = (state, more = {}) => frozen({ spec, status: { state, attempt: 1, timeline: [], ...more } })

const JOINS = {
  preparing: join('waiting'),
  queued: join('waiting', { code: 'K7QD-2MXB' }),
  issued: join('issued', { token }),
  approved: join('approved', { token, ...certified }),
  joined: join('joined', { token: deleted, ...certified, nodeUid: 'n', setup, update }),
  ending: join('failed', { token }),
  failed: join('failed', { token: deleted }),
  stalled: join('expired', { token: deleted, ...certified }),
  revoked: join('revoked', { token: deleted }),
  released: join('expired', { token: deleted, ...certified, released: act }),
}

const attempt = { spec, token: { ...token, id: 'bbbbbb' }, pinned: true, grantGeneration: 7 }
const ARGUMENTS = {
  reportStep: ['install'],
  askForApproval: [spec, 'BBBB-CCCC'],
  approve: [act],
  reserve: [spec, 7],
  giveSecrets: [spec, 1, []],
  giveUpPlace: [],
  issue: [attempt],
  lookForPlace: [],
  replaceTokenId: [token, 'cccccc'],
  noteTokenWrite: ['the pod is starting'],
  handKeys: [token.id],
  leaveControlPlane: [],
  noteServingCertificate: ['csr-3', ['w1']],
  approveCsr: [{ tokenId: token.id, csr: 'csr-1', key: 'k1' }],
  dropCertificate: ['csr-1'],
  denyCsr: [token.id, 'it names another node'],
  noteCertificate: [{ tokenId: token.id, csr: 'csr-2', key: 'k2', at: EARLIER }],
  noteSerials: [{ 'csr-1': { serial: '0a', sha256: 'aa', expiresAt: '2099-01-01T00:00:00Z' } }],
  noteRenewals: [[{ sha256: 'bb', expiresAt: '2099-01-01T00:00:00Z' }]],
  noteClash: [{ at: EARLIER, nodeUid: 'other', detail: 'it belongs to the control plane' }],
  dropClash: [],
  register: [{ nodeUid: 'n', deletedTokenId: token.id }],
  end: [token.id, { state: 'failed', event: 'failed' }],
  refusePass: [spec, { code: 'grant_expired', message: 'It has expired.' }],
  noteLateFailure: ['postJoin failed'],
  beginUpdate: [update, []],
  failUpdate: [update.id, 'the kubelet exits'],
  finishUpdate: [update.id, {}],
  noteMarks: [{}],
  noteTokenDeleted: [token],
  noteDead: [EARLIER],
  release: [act],
  comeBack: ['n2'],
  giveToGrant: [spec, act, 'n2'],
  supersede: [act],
}

// The state after each transition. "=" is the state that the join had, and "-" means that the guard refuses.
const TABLE = `
                  preparing queued  issued   approved joined ending failed  stalled revoked released
reportStep        =         =       =        =        =      =      =       =       =       =
askForApproval    =         -       -        -        -      -      waiting waiting -       waiting
approve           =         =       =        =        =      =      =       =       =       =
reserve           =         =       -        -        -      -      waiting -       -       -
giveSecrets       =         =       =        =        =      =      waiting =       -       -
giveUpPlace       -         -       -        -        -      -      -       -       -       -
issue             issued    issued  -        -        -      -      issued  issued  -       -
lookForPlace      =         =       =        =        =      =      =       =       =       =
replaceTokenId    -         -       =        =        -      -      -       -       -       -
noteTokenWrite    -         -       =        =        -      -      -       -       -       -
handKeys          -         -       =        =        -      -      -       -       -       -
leaveControlPlane -         -       -        -        -      -      -       -       -       -
noteServingCertificate =    =       =        =        =      =      =       =       =       =
approveCsr        -         -       approved =        -      -      -       -       -       -
dropCertificate   -         -       -        issued   -      -      -       -       -       -
denyCsr           -         -       =        =        -      -      -       -       -       -
noteCertificate   =         =       approved =        =      =      =       =       =       =
noteSerials       -         -       -        =        =      -      -       =       -       =
noteRenewals      =         =       =        =        =      =      =       =       =       =
noteClash         =         =       =        =        =      =      =       =       =       =
dropClash         -         -       -        -        -      -      -       -       -       -
register          joined    joined  joined   joined   -      joined joined  joined  =       -
end               -         -       failed   failed   -      =      =       failed  -       failed
refusePass        -         -       -        -        -      -      -       -       -       -
noteLateFailure   -         -       -        -        =      -      -       -       =       -
beginUpdate       -         -       -        =        =      -      -       =       -       -
failUpdate        -         -       -        -        =      -      -       -       -       -
finishUpdate      -         -       -        -        =      -      -       -       -       -
noteMarks         -         -       -        -        =      -      -       -       -       -
noteTokenDeleted  -         -       =        =        -      =      -       -       -       -
noteDead          -         -       -        =        =      -      -       =       -       -
release           -         -       -        =        =      -      -       =       -       -
comeBack          joined    joined  -        -        -      -      joined  -       =       joined
giveToGrant       joined    joined  joined   -        -      joined joined  -       joined  -
supersede         =         =       -        -        -      -      =       -       =       -`

const [columns, ...rows] = TABLE.trim()
  .split('\n')
  .map((line) => line.trim().split(/ +/))
const apply = (name, before, given = ARGUMENTS[name]) => ({ ...TRANSITIONS, ...NOTES })[name](...given)(before, NOW)

test('the table has every transition', () => {
  expect(rows.map(([name]) => name).sort()).toEqual(Object.keys({ ...TRANSITIONS, ...NOTES }).sort())
})

test.each(Object.keys(NOTES))('%s changes no state and no phase', (name) => {
  for (const before of Object.values(JOINS)) {
    const after = apply(name, before) ?? before
    expect([after.status.state, phaseOf(after)]).toEqual([before.status.state, phaseOf(before)])
  }
})

test.each(rows)('%s applies only where its guard allows, and leaves a valid record', (name, ...expected) => {
  const outcomes = columns.map((column) => {
    const after = apply(name, JOINS[column])
    if (!after) return '-'
    expect(JoinStatus.strict().parse(after.status)).toEqual(after.status)
    return after.status.state === JOINS[column].status.state ? '=' : after.status.state
  })
  expect(outcomes).toEqual(expected)
})

test.each(['reportStep', 'askForApproval', 'approve', 'reserve', 'lookForPlace', 'supersede'])(
  '%s is recorded once',
  (name) => {
    expect(apply(name, apply(name, JOINS.preparing))).toBeUndefined()
  },
)

test.each(['replaceTokenId', 'handKeys', 'approveCsr', 'denyCsr', 'end', 'noteTokenDeleted'])(
  'a slow %s does not touch a later attempt',
  (name) => {
    expect(apply(name, apply('issue', JOINS.failed))).toBeUndefined()
  },
)

test("a machine is trusted from when it gets the cluster's keys, also after it has left again", () => {
  const joining = apply('handKeys', JOINS.issued)
  expect(apply('register', joining, [{}]).status).toMatchObject({ state: 'joined', controlPlane: 'member' })
  expect(apply('leaveControlPlane', joining).status).toMatchObject({
    controlPlane: 'left',
    trustedAt: expect.any(String),
  })
})

test('a revocation ends a later attempt too', () => {
  const later = apply('issue', JOINS.failed)
  expect(apply('end', later, [token.id, { state: 'revoked', event: 'revoked' }]).status.state).toBe('revoked')
})

test('a new token begins a new attempt, unless the machine has a certificate and so keeps its claims', () => {
  expect(apply('issue', JOINS.failed).status).toMatchObject({ attempt: 2, grantGeneration: 7 })
  expect(apply('issue', JOINS.stalled).status.attempt).toBe(1)
})

test('a long timeline keeps its first entry and the latest ones', () => {
  let current = JOINS.preparing
  for (let step = 1; step <= 40; step++) current = apply('reportStep', current, [`step-${step}`])
  const events = current.status.timeline.map(({ event }) => event)
  expect([events.length, events[0], events[1], events.at(-1)]).toEqual([32, 'step-1', 'step-10', 'step-40'])
})

test('a token certifies one key, however many CSRs ask', () => {
  const ask = (before, csr, key) => apply('approveCsr', before, [{ tokenId: token.id, csr, key }])
  const first = ask(JOINS.issued, 'csr-1', 'k1')
  expect([ask(first, 'csr-2', 'k2'), ask(first, 'csr-1', 'k2'), ask(JOINS.approved, 'csr-2', 'k1')]).toEqual(
    Array(3).fill(undefined),
  )
  expect(ask(first, 'csr-2', 'k1').status.certificates.map(({ csr }) => csr)).toEqual(['csr-1', 'csr-2'])
})

test('a clash is recorded once, and ends when the Node goes', () => {
  const clashing = apply('noteClash', JOINS.stalled)
  expect(apply('noteClash', clashing)).toBeUndefined()
  expect(apply('dropClash', clashing).status.clash).toBeUndefined()
})

test('a place that was taken with the secrets passes to the token, and ends with a failure or after a long silence', () => {
  const given = (before) => apply('giveSecrets', before, [spec, 2, ['registry/password']])
  const reserved = given(apply('reserve', JOINS.preparing))
  const ended = (state) => phaseOf(apply('end', reserved, [undefined, { state, event: state }]))
  const silentFor = (minutes) => TRANSITIONS.giveUpPlace()(reserved, NOW + minutes * 60_000)

  expect([given(JOINS.preparing), silentFor(29), given(silentFor(31))]).toEqual([undefined, undefined, undefined])
  expect([reserved, silentFor(31)].map(phaseOf)).toEqual(['reserved', 'waiting'])
  expect([ended('waiting'), ended('failed')]).toEqual(['reserved', 'endedWithSecrets'])
  expect([reserved, silentFor(31)].map((one) => apply('issue', one).status.attempt)).toEqual([2, 3])
})

test('the record of a refused pass passes to the next machine, with nothing of the last', () => {
  const refused = apply('refusePass', join('failed', { attempt: 0, code: 'K7QD-2MXB' }))
  expect(refused.status).toMatchObject({ state: 'failed', failure: 'grant_expired: It has expired.' })
  expect(refused.status.code).toBeUndefined()
})

test("the first release's record of a certificate is converted once, and still allows its token no second key", () => {
  const read = inCurrentForm(join('approved', { token, trustedAt: EARLIER, csr: 'csr-1' }))
  expect(inCurrentForm(read)).toBe(read)
  expect(apply('approveCsr', read, [{ tokenId: token.id, csr: 'csr-2', key: 'k2' }])).toBeUndefined()
})
