import type { Cluster } from '../../cluster/cluster.ts'
import { minorOf, readVersion } from '../../cluster/facts.ts'
import { readSettings } from '../../cluster/settings.ts'
import { someOf } from '../../lib/text.ts'
import { AS_ADMIN, failed, ok, REINSTALL, unchecked, type Verdict, warning } from '../../lib/verdict.ts'
import { FIRST_WITH_POLICIES } from '../../manifests/builders.ts'
import { NAMESPACE } from '../../model/names.ts'
import {
  CONTROLLER_USER,
  describeWindowsException,
  listWindowsNodes,
  REFUSE_TOKENS,
  statedChoice,
  TOKENS_POLICY,
  TOKENS_RISK,
} from './controller-user.ts'

/** Asks as that user for a token that nothing accepts: its account has no rights, and no server has its audience. */
const tryTokenRequest = (cluster: Cluster) =>
  cluster.call({
    method: 'POST',
    path: `/api/v1/namespaces/${NAMESPACE}/serviceaccounts/default/token`,
    query: { dryRun: 'All' },
    headers: { 'impersonate-user': CONTROLLER_USER },
    body: { spec: { audiences: ['kubejoin-probe'], expirationSeconds: 600 } },
    tolerate: [403],
  })

export async function checkControllerUser(cluster: Cluster): Promise<Verdict> {
  if (minorOf(await readVersion(cluster)) < FIRST_WITH_POLICIES)
    return warning(`Without admission policies, ${TOKENS_RISK}.`, 'Upgrade to 1.30 or later, and run kubejoin install.')
  const choice = statedChoice(await readSettings(cluster))
  if (choice === 'allow')
    return warning(
      `With the setting rke2ControllerTokens=allow, ${TOKENS_RISK}.`,
      'Unless you have Windows nodes, run: kubejoin install --set rke2ControllerTokens=',
    )
  const windows = choice ? [] : await listWindowsNodes(cluster)
  if (windows.length > 0) {
    const path = `/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/${TOKENS_POLICY}`
    return (await cluster.call({ method: 'GET', path, tolerate: [404] })).ok
      ? failed(
          `Policy ${TOKENS_POLICY} keeps the networks of Windows Nodes from starting: ${someOf(windows)}.`,
          `Run kubejoin install or upgrade the Helm release, which then leaves it out. ${REFUSE_TOKENS}`,
        )
      : warning(describeWindowsException(windows), REFUSE_TOKENS)
  }
  const notTried = unchecked(`Only an admin can try whether ${CONTROLLER_USER} is refused tokens.`, AS_ADMIN)
  if (cluster.identity === 'service') return notTried
  const { ok: wasGiven, message } = await tryTokenRequest(cluster)
  if (wasGiven) return failed(`As ${CONTROLLER_USER}, ${TOKENS_RISK}.`, REINSTALL)
  return message.includes('cannot impersonate') ? notTried : ok(`${CONTROLLER_USER} is refused ServiceAccount tokens.`)
}
