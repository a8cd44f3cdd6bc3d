// Every Azure virtual machine, in a scale set or not, can have Azure sign its id, its subscription and a nonce.
import type { X509Certificate } from 'node:crypto'
import * as z from 'zod'
import { isIssuedBy, parseCertificates, parseDer } from '../lib/certificates.ts'
import { uuidField } from '../lib/fields.ts'
import { flag } from '../lib/grant-field.ts'
import { parseJson } from '../lib/text.ts'
import script from './azure-attested.sh'
import { AZURE_ROOTS } from './azure-roots.ts'
import type { Presented, ProofContext, ProofKind, ProvedMachine, SecretFor } from './kind.ts'
import { invalidProof, NEVER_A_COPY, notAllowed, shown } from './kind.ts'
import { metadataVariables, withMetadata } from './metadata.ts'
import { callProvider } from './provider.ts'
import { allowList, certificateAuthorities, metadataUrl } from './rules.ts'

const AzureAttestedRule = z
  .strictObject({
    subscriptions: allowList(uuidField, 'subscriptions').describe(
      "Subscription ids. Azure signs every customer's documents.",
    ),
    certificateAuthorities: certificateAuthorities.describe(
      "CAs, in PEM, to trust in place of Azure's usual roots. With the issuing CAs here, the service fetches nothing.",
    ),
    metadataUrl,
  })
  .describe("An Azure virtual machine's attested document.")
type AzureAttestedRule = z.infer<typeof AzureAttestedRule>

// Its timeStamp is not read. The nonce shows that the document is fresh, and Azure dates it hours early.
const Document = z.object({ nonce: z.string(), vmId: uuidField, subscriptionId: uuidField })

const SIGNER_NAME = /^DNS:([a-z0-9*-]+\.)*metadata\.azure\.(com|us|cn)$/i
// A document has only the signer's certificate, which says where its issuer's is. Only Microsoft's repository is asked.
const ISSUER_URL =
  /^CA Issuers - URI:https?:\/\/(www\.microsoft\.com\/(?:pkiops\/certs|pki\/mscorp)\/\w[\w%-]{0,200}\.crt)$/m
const MAX_INTERMEDIATES = 2

/** Azure takes a nonce of ten digits. */
const nonceOf = (secretFor: SecretFor) =>
  String((BigInt(`0x${secretFor('nonce').toString('hex')}`) % 9_000_000_000n) + 1_000_000_000n)

// Only certificates that have led to a root are kept, so a caller cannot fill this. They are checked again at each use.
const knownIssuers = new WeakMap<object, Map<string, X509Certificate>>()

async function leadsToRoot(
  ctx: ProofContext,
  certificate: X509Certificate,
  roots: X509Certificate[],
  depth = 0,
): Promise<boolean> {
  if (roots.some((root) => isIssuedBy(certificate, root, ctx.now()))) return true
  const location = ISSUER_URL.exec(certificate.infoAccess ?? '')?.[1]
  if (!location || depth === MAX_INTERMEDIATES) return false
  const known = knownIssuers.get(ctx.cluster) ?? new Map<string, X509Certificate>()
  knownIssuers.set(ctx.cluster, known)
  const key = certificate.issuer
  const issuer = known.get(key) ?? parseDer((await callProvider(ctx, `https://${location}`)).bytes)
  const holds =
    issuer && isIssuedBy(certificate, issuer, ctx.now()) && (await leadsToRoot(ctx, issuer, roots, depth + 1))
  if (holds) known.set(key, issuer)
  else known.delete(key)
  return Boolean(holds)
}

/** What a document says, once its signature and the certificate that made that signature have been checked. */
export async function readAttested(
  ctx: ProofContext,
  rule: Pick<AzureAttestedRule, 'certificateAuthorities'>,
  base64: string,
) {
  const { openSigned } = await import('../lib/cms.ts')
  const { content, signer } = (await openSigned(Buffer.from(base64, 'base64'))) ?? {}
  if (!content || !signer)
    throw invalidProof(
      'The proof is not an attested document with a good signature. Run the user-data on an Azure virtual machine.',
    )
  if (!signer.subjectAltName?.split(', ').some((name) => SIGNER_NAME.test(name)))
    throw invalidProof(`The document was signed by ${shown(signer.subject)}, which is not Azure's metadata service.`)
  const roots = (rule.certificateAuthorities ?? AZURE_ROOTS).flatMap(parseCertificates).map(({ x509 }) => x509)
  if (!(await leadsToRoot(ctx, signer, roots)))
    throw invalidProof(
      `The document's certificate has expired, or its issuer, ${shown(signer.issuer)}, leads to no trusted root. If that is one of Azure's CAs, add it to the grant with --azure-ca.`,
    )
  const document = Document.safeParse(parseJson(new TextDecoder().decode(content))).data
  if (document) return document
  throw invalidProof('The attested document lacks a nonce, a vmId or a subscriptionId. Check the metadata service.')
}

async function verify(
  ctx: ProofContext,
  rule: AzureAttestedRule,
  { proof, secretFor }: Presented,
): Promise<ProvedMachine> {
  const { nonce, vmId, subscriptionId } = await readAttested(ctx, rule, proof)
  if (nonce !== nonceOf(secretFor))
    throw invalidProof(
      "The document's nonce is not this machine's challenge. Run the user-data on the machine that it describes.",
    )
  const subscription = subscriptionId.toLowerCase()
  if (!rule.subscriptions.some((allowed) => allowed.toLowerCase() === subscription))
    throw notAllowed('subscription', subscription, 'azureAttested.subscriptions')
  return { subject: `azure:${subscription}/${vmId.toLowerCase()}`, validFrom: NEVER_A_COPY }
}

export const azureAttested: ProofKind<typeof AzureAttestedRule> = {
  rule: AzureAttestedRule,
  flags: [
    flag('--azure-subscription <id>', 'require an Azure machine of this subscription', {
      path: 'subscriptions',
      value: 'list',
    }),
    flag('--azure-ca <file>', "a CA to trust in place of Azure's usual roots", {
      path: 'certificateAuthorities',
      value: 'certificates',
    }),
  ],
  modules: withMetadata(script),
  variables: (rule) => metadataVariables(rule),
  challenge: (_opening, secretFor) => nonceOf(secretFor),
  verify,
  givesProviderId: () => false,
}
