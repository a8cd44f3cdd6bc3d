import { expect, test } from 'vitest'
import { GRANT_FIELDS } from '../../../src/distributions/grant-spec.ts'
import { CHECK_NAMES, loosenedBy } from '../../../src/grants/checks.ts'

test('every field that says who may join is a check', () => {
  const limits = Object.entries(GRANT_FIELDS).filter(([, { group }]) => group === 'who' || group === 'proof')
  expect(CHECK_NAMES).toEqual(expect.arrayContaining(limits.map(([name]) => name.replace(/Pattern$/, ''))))
})

const gcp = (rule = {}) => ({ proof: { gcp: { projects: ['one-1'], ...rule } } })
const oidc = (claims, rule = {}) => ({
  proof: {
    oidc: { issuer: 'https://a.example', jwksUrl: 'https://a.example/k', tokenFile: '/t', claims, ...rule },
  },
})
const nova = { keystoneUrl: 'https://k.example/v3', novaUserId: 'nova', projects: ['a'] }

test.each([
  [{ allowedSources: ['10.0.0.0/24', '10.1.0.0/24'] }, { allowedSources: ['10.0.0.0/8'] }],
  [{ allowedSources: ['10.0.0.0/8'] }, { allowedSources: ['10.0.0.0/8', '::/0'] }],
  [{ nodeNamePattern: 'w?' }, { nodeNamePattern: 'w*' }],
  [{ nodeNamePattern: 'gpu-*' }, { nodeNamePattern: '*' }],
  [{ nodeName: 'w1' }, { nodeNamePattern: 'w?' }],
  [{ approval: 'unlisted' }, { approval: 'automatic' }],
  [{ expiresAt: '2099-01-01T00:00:00Z' }, { expiresAt: 'never' }],
  [{ tokenTtl: '5m' }, {}],
  [gcp({ zones: ['a'] }), gcp()],
  [oidc({ sub: ['a'] }), oidc({ sub: ['a', 'b'] })],
  [oidc({ sub: ['a'], ref: ['main'] }), oidc({ sub: ['a'] })],
  [{}, { vendordata: nova }],
  [{ vendordata: { ...nova, metadata: { a: 'b' } } }, { vendordata: nova }],
  [{ deadNodes: { action: 'replace', after: '1h' } }, { deadNodes: { action: 'remove', after: '1h' } }],
  [{}, { servingRanges: ['10.0.0.0/8'] }],
])('%j is stricter than %j', (strict, loose) => {
  expect(loosenedBy(strict, loose)).toHaveLength(1)
  expect(loosenedBy(loose, strict)).toEqual([])
})

test.each([
  [{ tokenTtl: '900s' }, {}],
  [{ approval: 'automatic', singleUse: false, inventory: false }, {}],
  [{ expiresAt: '2030-01-01T01:00:00+01:00' }, { expiresAt: '2030-01-01T00:00:00Z' }],
  [{ allowedSources: ['10.0.0.0/8', '::/0'] }, { allowedSources: ['::/0', '10.0.0.0/8'] }],
  [oidc({ sub: ['a'] }), oidc({ sub: ['a'] }, { tokenFile: '/other' })],
])('%j is as strict as %j', (one, other) => {
  expect([...loosenedBy(one, other), ...loosenedBy(other, one)]).toEqual([])
})

test('another issuer loosens a proof, and a check that kubectl wrote wrongly may be corrected but not dropped', () => {
  expect(loosenedBy(oidc({ sub: ['a'] }), oidc({ sub: ['a'] }, { issuer: 'https://b.example' }))).toEqual(['proof'])
  expect(loosenedBy({ allowedSources: ['10.0.0.0'] }, { allowedSources: ['10.0.0.0/8'] })).toEqual([])
  expect(loosenedBy({ allowedSources: ['10.0.0.0'] }, {})).toEqual(['allowedSources'])
})
