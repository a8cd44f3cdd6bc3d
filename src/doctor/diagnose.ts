import type { Context } from '../cluster/context.ts'
import { readVersion } from '../cluster/facts.ts'
import { readDistribution } from '../distributions/target.ts'
import { withinRequest } from '../kube/reads.ts'
import type { Dial, Dialled } from '../lib/dial.ts'
import { isProblem } from '../lib/problems.ts'
import { checkAdmissionWebhooks } from './checks/admission-webhooks.ts'
import { checkAutoscaling } from './checks/autoscaling.ts'
import { checkBackup } from './checks/backup.ts'
import { checkBootstrapTokens, checkPinning } from './checks/bootstrap.ts'
import { checkClock } from './checks/clock.ts'
import { checkControlPlaneJoins } from './checks/control-plane.ts'
import { checkDeadNodes } from './checks/dead-nodes.ts'
import { checkEarlierCertificates } from './checks/earlier-certificates.ts'
import { checkEndpoint } from './checks/endpoint.ts'
import { checkInstall } from './checks/install.ts'
import { checkEarlierAddresses, checkEarlierUserData } from './checks/moves.ts'
import { checkClashes, checkOtherApprover } from './checks/names.ts'
import { checkNodeRestriction } from './checks/node-restriction.ts'
import { checkOtherTokens } from './checks/other-tokens.ts'
import { checkPolicies } from './checks/policies.ts'
import { checkCapabilities, checkRights } from './checks/rights.ts'
import { checkServiceCertificate, checkServiceToken, checkServiceUrl } from './checks/service.ts'
import { checkServingCsrs } from './checks/serving-csrs.ts'
import { checkSigner } from './checks/signer.ts'
import { checkSkew } from './checks/skew.ts'
import { checkFreeze, checkGrants, checkKeys } from './checks/state.ts'
import { checkTunnel } from './checks/tunnel.ts'
import { checkWebhook } from './checks/webhook.ts'
import {
  AS_ADMIN,
  type Check,
  type Diagnosis,
  type Finding,
  failed,
  ok,
  PARTS,
  type Part,
  unchecked,
} from './finding.ts'
import { diagnosisOf } from './whole.ts'

const CHECKS: Record<string, Check> = {
  rbac: checkRights,
  capabilities: checkCapabilities,
  policies: checkPolicies,
  'node-restriction': checkNodeRestriction,
  'admission-webhooks': checkAdmissionWebhooks,
  distribution: async ({ cluster }) => (await readDistribution(cluster)).check?.(cluster) ?? [],
  tunnel: checkTunnel,
  'bootstrap-tokens': checkBootstrapTokens,
  'other-tokens': checkOtherTokens,
  signer: checkSigner,
  pinning: checkPinning,
  'other-approver': checkOtherApprover,
  'name-clashes': checkClashes,
  'earlier-certificates': checkEarlierCertificates,
  endpoint: checkEndpoint,
  'service-url': checkServiceUrl,
  'service-certificate': checkServiceCertificate,
  'earlier-addresses': checkEarlierAddresses,
  'earlier-user-data': checkEarlierUserData,
  'service-token': checkServiceToken,
  clock: checkClock,
  freeze: checkFreeze,
  grants: checkGrants,
  autoscaling: checkAutoscaling,
  backup: checkBackup,
  'dead-nodes': checkDeadNodes,
  webhook: checkWebhook,
  'control-plane-joins': checkControlPlaneJoins,
  skew: checkSkew,
  'serving-csrs': checkServingCsrs,
}

/** All other checks are in `fleet`. The mint is in the first part, so that calls are left for deleting its token. */
const MEMBERS: Partial<Record<Part, string[]>> = {
  joining: [
    ...['bootstrap-tokens', 'signer', 'pinning', 'endpoint', 'clock', 'freeze'],
    ...['service-url', 'service-certificate', 'earlier-addresses', 'service-token'],
  ],
  access: ['rbac', 'capabilities', 'policies', 'node-restriction'],
  surroundings: ['admission-webhooks', 'distribution', 'tunnel', 'webhook'],
}
const partOf = (name: string) => PARTS.find((part) => MEMBERS[part]?.includes(name)) ?? 'fleet'

async function checkCluster({ cluster }: Context) {
  try {
    return ok(`The API server answers. It is Kubernetes ${await readVersion(cluster)}.`)
  } catch (error) {
    if (!isProblem(error)) throw error
    return failed(error.message, 'Check that kubectl works with the same kubeconfig.')
  }
}

/** The checks that all others depend on, in order. */
const FIRST: Record<string, Check> = { cluster: checkCluster, install: checkInstall, keys: checkKeys }

export const isCheckedIn = (part: Part, name: string) => name in FIRST || partOf(name) === part

/** Runs one check. If the cluster refuses it a call, it is `unchecked`. If a call gets no answer, it is also unfinished. */
async function run(ctx: Context, part: Part, name: string, check: Check): Promise<Finding[]> {
  const verdicts = await check(ctx).catch((error) => {
    if (!isProblem(error)) throw error
    const fix = error.code === 'forbidden' ? AS_ADMIN : 'Mend that, and run the doctor again.'
    return { ...unchecked(error.message, fix), ...(error.status === 503 && { unfinished: part }) }
  })
  return [verdicts].flat().map((verdict) => ({ check: name, ...verdict }))
}

/** Dials each URL only once with each CA, because several checks look at the same answer. */
function cachedDial(dial: Dial): Dial {
  const calls = new Map<string, Promise<Dialled>>()
  return (url, ca) => {
    const call = calls.get(`${url} ${ca}`) ?? dial(url, ca)
    calls.set(`${url} ${ca}`, call)
    return call
  }
}

export async function diagnose(given: Context, only?: Part): Promise<Diagnosis> {
  // The admin may have changed something a moment ago, so read everything afresh.
  given.cluster.cache.clear()
  const cluster = { ...given.cluster, cache: withinRequest(given.cluster.cache) }
  const ctx = { ...given, cluster, dial: given.dial && cachedDial(given.dial) }
  const findings: Finding[] = []
  const hasFailed = () => findings.some(({ status }) => status === 'failed')
  const runUnlessBlocked = async (part: Part, [name, check]: [string, Check], blocked: boolean) =>
    blocked
      ? [{ check: name, status: 'unchecked' as const, detail: 'It depends on the check that failed.' }]
      : run(ctx, part, name, check)

  for (const entry of Object.entries(FIRST))
    findings.push(...(await runUnlessBlocked(only ?? PARTS[0], entry, hasFailed())))
  const blocked = hasFailed()
  const found = new Map<string, Finding[]>()
  for (const part of only ? [only] : PARTS) {
    const entries = Object.entries(CHECKS).filter(([name]) => partOf(name) === part)
    await Promise.all(entries.map(async (entry) => found.set(entry[0], await runUnlessBlocked(part, entry, blocked))))
  }
  return diagnosisOf([...findings, ...Object.keys(CHECKS).flatMap((name) => found.get(name) ?? [])])
}
