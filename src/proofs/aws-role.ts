// The machine signs a GetCallerIdentity request with its instance role, and does not send it. The service builds the same
// request from a few checked fields, sends it, and STS says who signed. One signed header names the cluster and the
// machine's key, and the service writes that header itself, so the signature is of no use to another machine.
import * as z from 'zod'
import { sha256Hex } from '../lib/certificates.ts'
import { matchesGlob } from '../lib/glob.ts'
import { flag } from '../lib/grant-field.ts'
import { MINUTE } from '../lib/time.ts'
import { ACCOUNT_FLAG, accountField } from './aws.ts'
import script from './aws-role.sh'
import type { Presented, ProofContext, ProofKind, ProvedMachine } from './kind.ts'
import { invalidProof, NEVER_A_COPY, notAllowed } from './kind.ts'
import { metadataVariables, withMetadata } from './metadata.ts'
import { callProvider, providerMisconfigured, providerUnavailable } from './provider.ts'
import { allowList, fetchedUrl, metadataUrl } from './rules.ts'

const ROLE = /^(?:arn:(aws[a-z-]*):iam::(\d{12}):role\/(?:[!-~]*\/)?)?([\w+=,.@*?-]{1,64})$/

const AwsRoleRule = z
  .strictObject({
    roles: allowList(z.string().max(600).regex(ROLE, "must be a role's ARN, or its name"), 'roles').describe(
      'Roles that only EC2 can assume, by ARN or by name. A name may have * and ?.',
    ),
    accounts: allowList(accountField, 'accounts')
      .optional()
      .describe('Account ids. Required if a role is given by name.'),
    stsUrl: fetchedUrl
      .refine((url) => /^https?:\/\/[^/?#]+\/?$/.test(url), 'must have no path')
      .optional()
      .describe("STS, where it is not at the region's usual address."),
    metadataUrl,
  })
  .refine(({ roles, accounts }) => accounts || roles.every((role) => role.startsWith('arn:')), {
    path: ['accounts'],
    message: "must list the accounts, because anyone can give a role that name. Or give each role's ARN",
  })
  .describe("A request that an EC2 instance has signed with its role's credentials.")
type AwsRoleRule = z.infer<typeof AwsRoleRule>

// The region becomes part of a host name. A looser rule would let in s3-us-west-1, where "sts" is anyone's bucket.
const REGION = /^([a-z]{2}(-gov)?|eusc-de)-(central|north|south|(north|south)?(east|west))-\d{1,2}$/

const Signed = z.tuple([
  z.string().regex(REGION),
  z.string().regex(/^[a-z0-9-]{1,64}$/),
  z.string().regex(/^\d{8}T\d{6}Z$/),
  z.string().regex(/^\w{16,128}$/),
  z.string().regex(/^[0-9a-f]{64}$/),
  z.string().regex(/^[\w+/=-]{1,8192}$/),
])

const BODY = 'Action=GetCallerIdentity&Version=2011-06-15'
const MAX_SKEW = 10 * MINUTE
const CALLER = /^arn:(aws[a-z-]*):sts::(\d{12}):assumed-role\/([\w+=,.@-]+)\/([\w+=,.@-]+)$/

const element = (xml: string, name: string) => new RegExp(`<${name}>([^<]*)</${name}>`).exec(xml)?.[1]

async function askSts(ctx: ProofContext, { stsUrl }: AwsRoleRule, { proof, clusterId, machineKey }: Presented) {
  const parsed = Signed.safeParse(proof.split(','))
  if (!parsed.success)
    throw invalidProof(
      'The proof is not a signed request from a known AWS region. Run the user-data on an EC2 instance with a role.',
    )
  const [region, zone, time, keyId, signature, sessionToken] = parsed.data
  const signedAt = Date.parse(time.replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'))
  if (!(Math.abs(ctx.now() - signedAt) <= MAX_SKEW))
    throw invalidProof(
      `The request was signed at ${time}, more than ${MAX_SKEW / MINUTE} minutes from now. Check the machine's clock.`,
    )

  const suffix = { cn: 'com.cn', eusc: 'eu' }[region.split('-')[0] ?? ''] ?? 'com'
  const url = stsUrl ?? `https://sts.${region}.amazonaws.${suffix}/`
  const signed = {
    'content-type': 'application/x-www-form-urlencoded',
    'x-amz-date': time,
    'x-amz-security-token': sessionToken,
    'x-kubejoin-machine': `${clusterId}:${sha256Hex(machineKey)}`,
  }
  const names = ['host', ...Object.keys(signed)].sort().join(';')
  const authorization = `AWS4-HMAC-SHA256 Credential=${keyId}/${time.slice(0, 8)}/${region}/sts/aws4_request, SignedHeaders=${names}, Signature=${signature}`
  const { status, bytes } = await callProvider(ctx, url, { ...signed, authorization }, BODY)
  const xml = new TextDecoder().decode(bytes)
  const arn = status === 200 && xml.includes('<GetCallerIdentityResult>') && element(xml, 'Arn')
  if (arn) return { arn, region, zone }

  // STS's own message may quote the session token, so only its code is passed on.
  const code = element(xml, 'Code')?.match(/^\w{1,64}$/)?.[0]
  if (!code) throw providerMisconfigured(url, `answered HTTP ${status}, and not as STS does`)
  if (code.startsWith('Throttling')) throw providerUnavailable(url, 'is throttling requests')
  throw invalidProof(
    `STS refused the signed request (${code}). It works only for the machine and cluster that it was signed for. Run the user-data again on the instance.`,
  )
}

async function verify(ctx: ProofContext, rule: AwsRoleRule, presented: Presented): Promise<ProvedMachine> {
  const { arn, region, zone } = await askSts(ctx, rule, presented)
  const [, partition, account = '', role, session = ''] = CALLER.exec(arn) ?? []
  if (!role) throw notAllowed('identity', arn, 'awsRole.roles')
  if (rule.accounts && !rule.accounts.includes(account)) throw notAllowed('account', account, 'awsRole.accounts')
  const isAllowed = rule.roles.some((allowed) => {
    const [, itsPartition = partition, itsAccount = account, name = ''] = ROLE.exec(allowed) ?? []
    return itsPartition === partition && itsAccount === account && matchesGlob(name.toLowerCase(), role.toLowerCase())
  })
  if (!isAllowed) throw notAllowed('role', `arn:${partition}:iam::${account}:role/${role}`, 'awsRole.roles')
  if (!/^i-[0-9a-f]{8,17}$/.test(session))
    throw invalidProof(
      `Role ${role} was assumed as "${session}", and not by an EC2 instance. Use the instance's own role.`,
    )
  if (!zone.startsWith(region)) throw invalidProof(`Zone ${zone} is not in ${region}. Check the metadata service.`)
  return {
    subject: `aws:${account}/${session}`,
    validFrom: NEVER_A_COPY,
    nodeName: session,
    providerId: `aws:///${zone}/${session}`,
  }
}

export const awsRole: ProofKind<typeof AwsRoleRule> = {
  rule: AwsRoleRule,
  flags: [
    flag('--aws-role <arn>', 'require an EC2 instance with this role', { path: 'roles', value: 'list' }),
    ACCOUNT_FLAG,
    flag('--aws-sts-url <url>', "STS, if not at the region's usual address", { path: 'stsUrl' }),
  ],
  modules: withMetadata(script),
  variables: (rule, clusterId) => ({
    ...metadataVariables(rule),
    KJ_CLUSTER_ID: clusterId,
    KJ_STS_HOST: rule.stsUrl ? new URL(rule.stsUrl).host : '',
  }),
  verify,
  givesProviderId: () => true,
}
