import type { V1ClusterRole, V1ClusterRoleBinding } from '@kubernetes/client-node'
import { isRevoked } from '../../auth/grants.ts'
import { newTokenId, randomText } from '../../auth/token-secrets.ts'
import { autoApprovesJoins, PINNED_TOKEN_USER, reviewToken } from '../../cluster/access.ts'
import { bootstrapTokens } from '../../cluster/bootstrap-tokens.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { readState } from '../../cluster/state.ts'
import { GrantSpec } from '../../distributions/grant-spec.ts'
import { readDistribution } from '../../distributions/target.ts'
import { ifAllowed } from '../../kube/reads.ts'
import { OutOfCalls } from '../../lib/call-limit.ts'
import { poll } from '../../lib/poll.ts'
import { isProblem } from '../../lib/problems.ts'
import { MINUTE, timestamp } from '../../lib/time.ts'
import { OURS, PINNED_GROUP, SERVICE_USER } from '../../model/names.ts'
import { AS_ADMIN, BRIEFLY, type Check, failed, ok, someOf, unchecked, type Verdict, warning } from '../finding.ts'

/** The records that a mint writes before its token. Admission judges a dry run as it would the real write. */
async function tryRecords(service: Cluster): Promise<void> {
  const name = 'kubejoin-doctor'
  const metadata = { name, labels: OURS }
  await service.joins.dryRun().create({
    metadata,
    spec: { grant: name, grantUid: name, nodeName: name, passId: name, keyId: name },
    status: { state: 'waiting', attempt: 0, timeline: [] },
  })
  await service.claims.dryRun().create({ metadata, spec: { holderIdentity: name } })
}

/** Whether a real token authenticates. It needs no record, as its secret goes nowhere but to the API server. */
async function tryToken(cluster: Cluster, service: Cluster): Promise<boolean> {
  const [id, secret] = [newTokenId(), randomText(bootstrapTokens.secretLength)]
  const expiresAt = timestamp(cluster.now() + 2 * MINUTE)
  const token = { id, secret, expiresAt, groups: [PINNED_GROUP], signing: false, description: 'kubejoin: doctor' }
  if ((await bootstrapTokens.put(service, token)).outcome !== 'stored') return tryToken(cluster, service)
  try {
    return Boolean(await poll(() => reviewToken(cluster, `${id}.${secret}`), BRIEFLY))
  } finally {
    await bootstrapTokens.remove(service, id)
  }
}

function explainRefusal(error: unknown): Verdict {
  if (!isProblem(error) || error instanceof OutOfCalls) throw error
  if (error.message.includes('cannot impersonate'))
    return unchecked(
      "This caller may not act as the service, so no mint was tried with the service's rights.",
      AS_ADMIN,
    )
  return failed(
    `A mint with the service's own rights fails. ${error.message.replace(/ (Run: kubejoin doctor|Use a kubeconfig that has this right\.)$/, '')}`,
    `If another admission policy or webhook refuses it, exempt ${SERVICE_USER} there. Otherwise run kubejoin install.`,
  )
}

/** Mints as the service, because an admin's own writes may pass where the service's are refused. */
export const checkBootstrapTokens: Check = async ({ cluster }) => {
  const { name, tokens } = await readDistribution(cluster)
  if ((await readState(cluster)).frozen)
    return unchecked('No token is minted while joins are frozen.', 'Run the doctor again after: kubejoin thaw')
  const service = await cluster.asService()
  try {
    await tryRecords(service)
    if (tokens !== bootstrapTokens) return unchecked(`A ${name} cluster has tokens of its own kind.`, 'Join a machine.')
    return (await tryToken(cluster, service))
      ? ok('The service minted a bootstrap token, which the API server accepted. It was then deleted.')
      : failed(
          'The API server refused a fresh bootstrap token, so no machine can join.',
          'Start kube-apiserver with --enable-bootstrap-token-auth.',
        )
  } catch (error) {
    return explainRefusal(error)
  }
}

const listAll = async <T>(cluster: Cluster, kind: string) =>
  (await cluster.call<{ items: T[] }>({ method: 'GET', path: `/apis/rbac.authorization.k8s.io/v1/${kind}` })).body.items

async function approvingBindings(cluster: Cluster): Promise<string[]> {
  const covers = (given: string[] | undefined, wanted: string) => given?.includes(wanted) || given?.includes('*')
  const roles = (await listAll<V1ClusterRole>(cluster, 'clusterroles')).filter(({ rules }) =>
    rules?.some(
      ({ apiGroups, resources, verbs }) =>
        covers(apiGroups, 'certificates.k8s.io') &&
        covers(resources, 'certificatesigningrequests/nodeclient') &&
        covers(verbs, 'create'),
    ),
  )
  return (await listAll<V1ClusterRoleBinding>(cluster, 'clusterrolebindings'))
    .filter(({ roleRef }) => roles.some(({ metadata }) => metadata?.name === roleRef.name))
    .filter(({ subjects }) =>
      subjects?.some(({ kind, name }) => kind === 'Group' && PINNED_TOKEN_USER.groups?.includes(name)),
    )
    .map(({ metadata }) => metadata?.name ?? '')
}

export const checkPinning: Check = async ({ cluster }) => {
  const { software, approvesEveryToken } = await readDistribution(cluster)
  const limit = 'Keep tokenTtl short, and limit grants with allowedSources or a proof.'
  if (!software[0].usesCsr)
    return warning(
      `${software[0].name} gets its certificate without a CSR, so a token can join under any free name.`,
      limit,
    )
  if (!(await autoApprovesJoins(cluster))) return ok("A join's token gets a certificate for its own name only.")

  const bindings = await ifAllowed(approvingBindings(cluster))
  const culprit = bindings?.length ? `ClusterRoleBinding ${someOf(bindings)}` : 'Some binding'
  const detail = `${culprit} approves the CSRs of all bootstrap tokens, so a token can take any node's name.`
  const required = (await cluster.grants.list()).some(
    (grant) => !isRevoked(grant) && GrantSpec.safeParse(grant.spec).data?.requirePinned,
  )
  // Some distributions install that binding and need it for their own tokens, so there it is only a warning.
  if (approvesEveryToken && !required) return warning(detail, limit)
  return failed(
    detail,
    bindings?.length
      ? `Bind only the group of your own tokens: kubectl edit clusterrolebinding ${bindings[0]}`
      : 'Take system:bootstrappers out of the binding for nodeclient in: kubectl get clusterrolebindings -o wide',
  )
}
