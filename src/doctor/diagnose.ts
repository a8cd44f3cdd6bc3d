import type { Context } from '../cluster/context.ts'
import { readVersion } from '../cluster/facts.ts'
import { readDistribution } from '../distributions/target.ts'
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
import { AS_ADMIN, type Check, type Diagnosis, type Finding, failed, ok, unchecked } from './finding.ts'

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

/** Runs one check. If a call to the cluster fails on the way, the check is reported as `unchecked`. */
async function run(ctx: Context, name: string, check: Check): Promise<Finding[]> {
  const verdicts = await check(ctx).catch((error) => {
    if (!isProblem(error)) throw error
    return unchecked(error.message, error.code === 'forbidden' ? AS_ADMIN : 'Mend that, and run the doctor again.')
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

export async function diagnose(given: Context): Promise<Diagnosis> {
  const ctx = { ...given, dial: given.dial && cachedDial(given.dial) }
  // The admin may have changed something a moment ago, so read everything afresh.
  ctx.cluster.cache.clear()
  const findings: Finding[] = []
  const isHealthy = () => findings.every(({ status }) => status !== 'failed')
  const runUnlessBlocked = async (name: string, check: Check, blocked: boolean) =>
    blocked
      ? [{ check: name, status: 'unchecked' as const, detail: 'It depends on the check that failed.' }]
      : run(ctx, name, check)

  for (const [name, check] of Object.entries(FIRST))
    findings.push(...(await runUnlessBlocked(name, check, !isHealthy())))
  const blocked = !isHealthy()
  const rest = await Promise.all(Object.entries(CHECKS).map(([name, check]) => runUnlessBlocked(name, check, blocked)))
  findings.push(...rest.flat())
  return { healthy: isHealthy(), findings }
}
