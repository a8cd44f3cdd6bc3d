// An identity document has no audience, nonce or expiry, so a copy works anywhere. Its age is therefore limited, and an
// instance can join only once.
import * as z from 'zod'
import { inRanges } from '../lib/addresses.ts'
import { parseCertificates } from '../lib/certificates.ts'
import { durationField, rangeField, textField, timeField } from '../lib/fields.ts'
import { flag } from '../lib/grant-field.ts'
import { MINUTE, parseDuration, timestamp } from '../lib/time.ts'
import script from './aws.sh'
import {
  invalidProof,
  notAllowed,
  type Presented,
  type ProofContext,
  type ProofKind,
  type ProvedMachine,
} from './kind.ts'
import { metadataVariables, withMetadata } from './metadata.ts'
import { allowList, metadataUrl } from './rules.ts'

/** The most that an AWS rule's `maxAge` can be, and so how long any rule could still accept a document. */
const MAX_LAUNCH_AGE = '7d'

function isRsaCertificate(pem: string): boolean {
  const [first, ...others] = parseCertificates(pem)
  return first?.x509.publicKey.asymmetricKeyType === 'rsa' && others.length === 0 && !pem.includes('PRIVATE KEY')
}

export const accountField = z
  .string({ error: 'must be text; in YAML, put quotes round an account id' })
  .regex(/^\d{12}$/, 'must be an account id of 12 digits')

export const ACCOUNT_FLAG = flag('--aws-account <id>', 'only instances of this account', {
  path: 'accounts',
  value: 'list',
})

const AwsRule = z
  .strictObject({
    accounts: allowList(accountField, 'accounts').describe("Account ids. AWS signs every customer's documents."),
    regions: z
      .record(
        z.string().regex(/^[a-z]{2,4}(-[a-z]+){1,2}-\d$/, 'must be a region, such as eu-west-1'),
        textField(4096).refine(isRsaCertificate, "must be the region's RSA certificate alone, in PEM"),
        { error: 'must give the certificate of each region that may join' },
      )
      .refine((regions) => Object.keys(regions).length >= 1, 'must have a region')
      .refine((regions) => Object.keys(regions).length <= 64, 'must have at most 64 regions')
      .describe('The regions that may join, each with the RSA certificate that AWS publishes for it.'),
    images: allowList(z.string().regex(/^ami-[0-9a-f]{8,17}$/, 'must be an AMI id'), 'images')
      .optional()
      .describe('AMI ids.'),
    privateRanges: allowList(rangeField, 'ranges')
      .optional()
      .describe("CIDR ranges for the instance's private address."),
    maxAge: durationField('1m', MAX_LAUNCH_AGE)
      .default('30m')
      .describe('How long after its launch an instance may ask for a token.'),
    nodeName: z
      .enum(['instance-id', 'private-dns'])
      .default('instance-id')
      .describe('Name the Node after the instance id, or its private DNS name.'),
    metadataUrl,
  })
  .describe("An EC2 instance's signed identity document.")
type AwsRule = z.infer<typeof AwsRule>

const SKEW = 5 * MINUTE
const RSA = { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' }

const Document = z.object({
  accountId: z.string(),
  region: z.string(),
  availabilityZone: z.string(),
  instanceId: z.string(),
  imageId: z.string(),
  privateIp: z.string().nullish(),
  pendingTime: timeField,
})
type Document = z.infer<typeof Document>

async function isSignedBy(pem: string, bytes: Uint8Array<ArrayBuffer>, signature: Uint8Array<ArrayBuffer>) {
  const spki = parseCertificates(pem)[0]?.x509.publicKey.export({ type: 'spki', format: 'der' })
  if (!spki) return false
  const key = await crypto.subtle.importKey('spki', new Uint8Array(spki), RSA, false, ['verify'])
  return crypto.subtle.verify(RSA, key, signature, bytes).catch(() => false)
}

function parse(bytes: Uint8Array): Document {
  try {
    return Document.parse(JSON.parse(new TextDecoder().decode(bytes)))
  } catch {
    throw invalidProof('The proof is not an identity document. Send the document in base64, a dot, and its signature.')
  }
}

/** The document is parsed once, from the very bytes that are verified. */
async function verifiedDocument({ regions }: AwsRule, proof: string): Promise<Document> {
  const [bytes = new Uint8Array(), signature = new Uint8Array()] = proof
    .split('.', 2)
    .map((part) => new Uint8Array(Buffer.from(part, 'base64')))
  const document = parse(bytes)
  const certificate = Object.hasOwn(regions, document.region) && regions[document.region]
  if (!certificate) throw notAllowed('region', document.region, 'aws.regions')
  if (await isSignedBy(certificate, bytes, signature)) return document
  throw invalidProof(
    `The document's signature does not match. Check that the grant has AWS's RSA certificate for ${document.region}, not the RSA-2048 one.`,
  )
}

function privateDnsName({ privateIp, instanceId, region }: Document): string {
  // An instance with only IPv6 is named after its id.
  const host = privateIp?.includes('.') ? `ip-${privateIp.replaceAll('.', '-')}` : instanceId
  return `${host}.${region === 'us-east-1' ? 'ec2' : `${region}.compute`}.internal`
}

async function verify(ctx: ProofContext, rule: AwsRule, { proof }: Presented): Promise<ProvedMachine> {
  const now = ctx.now()
  const document = await verifiedDocument(rule, proof)
  const { accountId, region, availabilityZone, instanceId, imageId, privateIp, pendingTime } = document
  if (!rule.accounts.includes(accountId)) throw notAllowed('account', accountId, 'aws.accounts')
  if (rule.images && !rule.images.includes(imageId)) throw notAllowed('image', imageId, 'aws.images')
  if (rule.privateRanges && !inRanges(privateIp ?? undefined, rule.privateRanges))
    throw notAllowed('private address', privateIp, 'aws.privateRanges')
  const launched = Date.parse(pendingTime)
  if (now - launched > parseDuration(rule.maxAge))
    throw invalidProof(
      `${instanceId} was launched at ${pendingTime}, more than ${rule.maxAge} ago. Launch a new instance, or raise the grant's proof.aws.maxAge.`,
    )
  if (launched - now > SKEW)
    throw invalidProof(`${instanceId} was launched at ${pendingTime}, which is to come. Check the service's clock.`)
  return {
    subject: `aws:${accountId}/${region}/${instanceId}`,
    validUntil: timestamp(launched + parseDuration(MAX_LAUNCH_AGE) + SKEW),
    nodeName: rule.nodeName === 'private-dns' ? privateDnsName(document) : instanceId,
    providerId: `aws:///${availabilityZone}/${instanceId}`,
  }
}

export const aws: ProofKind<typeof AwsRule> = {
  rule: AwsRule,
  flags: [
    flag('--aws-region <region=file>', "require an identity document, checked with the region's RSA certificate", {
      path: 'regions',
      value: 'certificatesByKey',
      form: 'REGION=CERTIFICATE_FILE',
    }),
    ACCOUNT_FLAG,
    flag('--aws-image <ami>', 'only instances of this image', { path: 'images', value: 'list' }),
    flag('--aws-private-range <range>', 'only instances with an address in it', {
      path: 'privateRanges',
      value: 'list',
    }),
    flag('--aws-max-age <duration>', 'how long after its launch an instance may join (default: 30m)', {
      path: 'maxAge',
    }),
    flag('--aws-node-name <source>', 'instance-id (default) or private-dns', { path: 'nodeName' }),
  ],
  modules: withMetadata(script),
  variables: (rule) => metadataVariables(rule),
  verify,
  givesProviderId: () => true,
}
