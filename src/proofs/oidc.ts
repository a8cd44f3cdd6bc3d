import * as z from 'zod'
import { pathField, textField } from '../lib/fields.ts'
import { flag } from '../lib/grant-field.ts'
import { claimAt, fits, lifeOf, textClaim, verifyToken } from './jwt.ts'
import {
  audienceOf,
  notAllowed,
  type Presented,
  type ProofContext,
  type ProofKind,
  type ProvedMachine,
} from './kind.ts'
import script from './oidc.sh'
import { audience, given, keyFields, wordField } from './rules.ts'

const claimName = z
  .string()
  .regex(/^[!-<>-~]{1,256}$/, "must be a claim's name, or a JSON pointer such as /host/rack for a nested one")

const OidcRule = z
  .strictObject({
    issuer: wordField.describe("The token's iss claim, exactly."),
    ...keyFields,
    audience,
    claims: z
      .record(claimName, z.array(textField(512).min(1)).min(1).max(64), {
        error: 'must say which claims a token needs, such as sub: ["spiffe://example.org/node/*"]',
      })
      .refine((rules) => Object.keys(rules).length >= 1, 'must have a rule, or anyone whom the issuer knows could join')
      .refine((rules) => Object.keys(rules).length <= 32, 'must have at most 32 rules')
      .describe('For each claim, the values that it may have. * stands for any characters and ? for one.'),
    machineClaim: claimName.optional().describe('The claim that tells one machine from another. By default, sub.'),
    nodeNameClaim: claimName.optional().describe('The claim that holds the node name.'),
    providerIdClaim: claimName.optional().describe('The claim that holds the provider id.'),
    tokenFile: pathField.optional().describe('The file on the machine that holds the token.'),
    tokenCommand: textField(16_384)
      .min(1)
      .optional()
      .describe('A shell command that prints the token. KUBEJOIN_AUDIENCE holds the audience.'),
  })
  .refine(({ jwks, jwksUrl }) => given(jwks, jwksUrl) === 1, 'must have exactly one of jwks and jwksUrl')
  .refine(
    ({ tokenFile, tokenCommand }) => given(tokenFile, tokenCommand) === 1,
    'must have exactly one of tokenFile and tokenCommand',
  )
  .describe('A JWT from any OIDC issuer.')
type OidcRule = z.infer<typeof OidcRule>

async function verify(
  ctx: ProofContext,
  rule: OidcRule,
  { proof: token, clusterId }: Presented,
): Promise<ProvedMachine> {
  const { issuer, jwks, jwksUrl = '', machineClaim = 'sub', nodeNameClaim, providerIdClaim } = rule
  const issuers = new Map([[issuer, jwksUrl]])
  const claims = await verifyToken(ctx, token, { issuers, jwks, audience: audienceOf(rule, clusterId) })
  for (const [name, patterns] of Object.entries(rule.claims)) {
    const value = claimAt(claims, name)
    if (!fits(value, patterns)) throw notAllowed(`${name} claim`, value, 'oidc.claims')
  }
  return {
    // An issuer has no space in it, so no two pairs give one subject.
    subject: `oidc:${issuer} ${textClaim(claims, machineClaim)}`,
    ...lifeOf(claims),
    nodeName: nodeNameClaim && textClaim(claims, nodeNameClaim).toLowerCase(),
    providerId: providerIdClaim && textClaim(claims, providerIdClaim),
  }
}

export const oidc: ProofKind<typeof OidcRule> = {
  rule: OidcRule,
  flags: [
    flag('--oidc-issuer <url>', 'require a token from this issuer', { path: 'issuer' }),
    flag('--oidc-claim <name=pattern>', 'a value that a claim may have', {
      path: 'claims',
      value: 'valuesByKey',
      form: 'NAME=VALUE',
    }),
    flag('--oidc-token-file <path>', 'where the machine has its token', {
      path: 'tokenFile',
      replaces: 'tokenCommand',
    }),
    flag('--oidc-token-command <command>', 'what prints it on the machine', {
      path: 'tokenCommand',
      replaces: 'tokenFile',
    }),
    flag('--oidc-machine-claim <name>', 'the claim that tells machines apart (default: sub)', { path: 'machineClaim' }),
    flag('--oidc-node-name-claim <name>', 'the claim that holds the node name', { path: 'nodeNameClaim' }),
    flag('--oidc-provider-id-claim <name>', 'the claim that holds the provider id', { path: 'providerIdClaim' }),
  ],
  modules: [script],
  variables: (rule, clusterId) => ({
    KJ_AUDIENCE: audienceOf(rule, clusterId),
    KJ_TOKEN_FILE: rule.tokenFile ?? '',
    KJ_TOKEN_COMMAND: rule.tokenCommand ?? '',
  }),
  verify,
  namesMachines: ({ claims, machineClaim = 'sub' }) =>
    Object.hasOwn(claims, machineClaim) && !/[*?]/.test(String(claims[machineClaim])),
  givesProviderId: ({ providerIdClaim }) => providerIdClaim !== undefined,
  exposes: ({ tokenCommand }) => tokenCommand && 'the oidc tokenCommand',
}
