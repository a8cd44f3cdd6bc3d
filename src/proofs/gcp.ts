import * as z from 'zod'
import { flag } from '../lib/grant-field.ts'
import script from './gcp.sh'
import { claimAt, fits, lifeOf, verifyToken } from './jwt.ts'
import {
  audienceOf,
  invalidProof,
  notAllowed,
  type Presented,
  type ProofContext,
  type ProofKind,
  type ProvedMachine,
} from './kind.ts'
import { metadataVariables, withMetadata } from './metadata.ts'
import { allowList, audience, keyFields, metadataUrl, NOT_BOTH, oneKeySource, wordField } from './rules.ts'

const GcpRule = z
  .strictObject({
    projects: allowList(
      z.string().regex(/^[a-z][-a-z0-9.:]{3,99}$/, 'must be a project id, with no wildcard'),
      'projects',
    ).describe("Project ids. Google's issuer vouches for every customer's instances."),
    zones: allowList(wordField, 'zones').optional().describe('Zones, with * and ?.'),
    serviceAccounts: allowList(wordField, 'service accounts').optional().describe('Their addresses, with * and ?.'),
    audience,
    ...keyFields,
    metadataUrl,
  })
  .refine(oneKeySource, NOT_BOTH)
  .describe("A Compute Engine instance's identity token.")
type GcpRule = z.infer<typeof GcpRule>

const ISSUER = 'https://accounts.google.com'
const KEYS = 'https://www.googleapis.com/oauth2/v3/certs'

const Instance = z.object({
  project_id: z.string(),
  zone: z.string(),
  instance_id: z.string(),
  instance_name: z.string(),
})

async function verify(
  ctx: ProofContext,
  rule: GcpRule,
  { proof: token, clusterId }: Presented,
): Promise<ProvedMachine> {
  const { projects, zones, serviceAccounts, jwks, jwksUrl = KEYS } = rule
  const issuers = new Map([[ISSUER, jwksUrl]])
  const claims = await verifyToken(ctx, token, { issuers, jwks, audience: audienceOf(rule, clusterId) })
  const instance = Instance.safeParse(claimAt(claims, '/google/compute_engine')).data
  if (!instance)
    throw invalidProof("The token names no instance. Get it from an instance's metadata, with format=full.")
  const { project_id: project, zone, instance_id: id, instance_name: name } = instance
  if (!projects.includes(project)) throw notAllowed('project', project, 'gcp.projects')
  if (zones && !fits(zone, zones)) throw notAllowed('zone', zone, 'gcp.zones')
  if (serviceAccounts && !fits(claims.email, serviceAccounts))
    throw notAllowed('service account', claims.email, 'gcp.serviceAccounts')
  return {
    subject: `gcp:${project}/${zone}/${id}`,
    ...lifeOf(claims),
    nodeName: name,
    providerId: `gce://${project}/${zone}/${name}`,
  }
}

export const gcp: ProofKind<typeof GcpRule> = {
  rule: GcpRule,
  flags: [
    flag('--gcp-project <id>', 'require a Compute Engine identity from this project', {
      path: 'projects',
      value: 'list',
    }),
    flag('--gcp-zone <pattern>', 'only instances in this zone', { path: 'zones', value: 'list' }),
    flag('--gcp-service-account <pattern>', 'only instances that run as this', {
      path: 'serviceAccounts',
      value: 'list',
    }),
  ],
  modules: withMetadata(script),
  variables: (rule, clusterId) => metadataVariables(rule, audienceOf(rule, clusterId)),
  verify,
  givesProviderId: () => true,
}
