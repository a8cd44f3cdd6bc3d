import { Command } from 'commander'
import { describe, expect, test } from 'vitest'
import { addGrantFlags } from '../../../src/cli/grant-flags.ts'
import { readBytes } from '../../../src/cli/io/files.ts'
import { changesFromFlags } from '../../../src/grants/flags/apply.ts'
import { validSpec } from '../../../src/grants/flags/spec.ts'
import { ACCOUNT, newRegion } from '../../platforms/aws.ts'
import { ISSUER, TENANT } from '../../platforms/issuer.ts'

const { certificate } = await newRegion()
const valid = (fields) => validSpec({ expiresAt: '2030-01-01T00:00:00Z', ...fields })
const oidc = { issuer: ISSUER, jwksUrl: `${ISSUER}/keys`, claims: { sub: ['a'] }, tokenFile: '/run/token' }
const aws = { accounts: [ACCOUNT], regions: { 'eu-west-1': certificate } }
const gcp = { projects: ['my-project'] }

test.each([
  [{}, /exactly one of .*oidc, gcp and aws/],
  [{ azure: { tenants: [TENANT] } }, /no longer supported.*--azure-subscription/],
  [{ gcp, aws }, /exactly one of/],
  [{ gcp: {} }, /gcp.projects: must list the projects/],
  [{ gcp: { projects: [] } }, /must list the projects/],
  [{ gcp: { projects: ['*'] } }, /no wildcard/],
  [{ aws: { regions: aws.regions } }, /must list the accounts/],
  [{ aws: { ...aws, accounts: [123456789012] } }, /put quotes round/],
  [{ aws: { ...aws, regions: {} } }, /must have a region/],
  [{ aws: { ...aws, regions: { 'eu-west-1': 'nonsense' } } }, /RSA certificate/],
  [{ aws: { ...aws, regions: { 'eu-west-1': certificate + certificate } } }, /RSA certificate alone/],
  [{ oidc: { ...oidc, claims: {} } }, /anyone whom the issuer knows/],
  [{ oidc: { ...oidc, jwksUrl: 'http://issuer.example.com/keys' } }, /must be an https URL/],
  [{ oidc: { ...oidc, jwksUrl: 'https://user:password@issuer.example.com' } }, /no user name or password/],
  [{ oidc: { ...oidc, jwksUrl: undefined } }, /exactly one of jwks and jwksUrl/],
  [{ oidc: { ...oidc, jwksUrl: undefined, jwks: '{"keys":[{"kty":"EC","d":"private"}]}' } }, /public keys only/],
  [{ oidc: { ...oidc, tokenCommand: 'true' } }, /exactly one of tokenFile and tokenCommand/],
])('a rule that is unsafe or incomplete cannot be saved (%#)', (proof, reason) => {
  expect(() => valid({ proof })).toThrow(reason)
})

describe('flags', () => {
  async function edited(current, ...flags: string[]) {
    const command = new Command()
    addGrantFlags(command)
    return valid({
      ...current,
      ...(await changesFromFlags(command.parse(flags, { from: 'user' }).opts(), current, { readFile: readBytes })),
    })
  }

  test('change only the fields that they name', async () => {
    const flags = [
      '--oidc-token-command',
      'get-token',
      '--oidc-claim',
      'sub=a=b',
      '--oidc-claim',
      'sub=c,d',
      '--proof-audience',
      'ours',
    ]
    expect((await edited({ proof: { oidc } }, ...flags)).proof).toEqual({
      oidc: {
        ...oidc,
        tokenFile: undefined,
        tokenCommand: 'get-token',
        claims: { sub: ['a', 'a=b', 'c,d'] },
        audience: 'ours',
      },
    })
    expect((await edited({ proof: { gcp } }, '--proof-audience', 'ours')).proof).toEqual({
      gcp: { ...gcp, audience: 'ours' },
    })
  })

  test('of another kind replace the proof', async () => {
    expect((await edited({ proof: { oidc } }, '--gcp-project', 'one-project, two-project')).proof).toEqual({
      gcp: { projects: ['one-project', 'two-project'] },
    })
  })

  test.each([
    [['--gcp-project', 'my-project', '--aws-account', ACCOUNT], /one kind of proof, not aws and gcp/],
    [['--proof-audience', 'ours'], /--proof-audience goes with a kind of proof/],
    [['--gcp-project', 'my-project', '--gcp-zone', ''], /gcp.zones.0/],
    [['--aws-account', ACCOUNT, '--aws-region', 'eu-west-1'], /REGION=CERTIFICATE_FILE/],
    [['--keystone-url', 'https://keystone.example.com', '--nova-user-id', 'a0'], /must list the projects/],
  ])('%j are refused', async (flags, reason) => {
    await expect(edited({}, ...flags)).rejects.toThrow(reason)
  })
})
