import type { Cluster } from '../cluster/cluster.ts'
import { familiesOf, readServiceRanges } from '../cluster/network.ts'
import { digestsOf } from '../distributions/setup-fields.ts'
import type { Target } from '../distributions/types.ts'
import { lines, type Variables } from '../lib/shell.ts'
import { labelTexts } from '../model/labels.ts'
import { proofStep } from '../proofs/table.ts'
import { ACTIONS, type Action } from './actions/table.ts'
import { assemble, type Parts } from './assemble.ts'
import { residentFiles } from './resident/programs.ts'
import type { Stub } from './stub/stub.ts'
import { shStub, stubVariables } from './stub/stub.ts'
import { hostVariables, nodeVariables, secretVariables, targetVariables } from './variables.ts'

export async function readVariables(cluster: Cluster, stub: Stub, target: Target): Promise<Variables> {
  const { facts, distribution, software } = target
  const { spec } = stub
  const [serviceRanges, ofDistribution, ofSoftware] = await Promise.all([
    readServiceRanges(cluster),
    distribution.variables?.(cluster, facts, spec),
    software.variables?.(cluster, facts, spec),
  ])
  const variables = {
    ...stubVariables(stub),
    KJ_GRANT: stub.grantName,
    ...targetVariables(target),
    ...nodeVariables(spec),
    ...hostVariables(spec),
    ...secretVariables(stub),
    KJ_SERVICE_RANGES: lines(serviceRanges),
    KJ_POD_RANGES: '',
    KJ_SETUP: JSON.stringify(digestsOf(spec)),
    KJ_MARKS: lines([...labelTexts(spec.labels), ...(spec.taints ?? []).map(({ key, effect }) => `${key}:${effect}`)]),
    KJ_UPDATING: '',
    KJ_CHECKING: '',
    KJ_PREPARING: '',
    KJ_PROOF: '',
    KJ_IMAGE_REPOSITORY: '',
    KJ_WITHOUT_NODE: '',
    KJ_FAIL_CGROUP_V1: '',
    ...ofDistribution,
    ...ofSoftware,
  }
  const families =
    spec.nodeIP?.families?.map((family) => family.slice(-1)) ??
    familiesOf(variables.KJ_SERVICE_RANGES.split('\n').filter(Boolean))
  // A script that was piped to the shell cannot save itself, so a reboot resumes with the stub.
  return { ...variables, KJ_IP_FAMILIES: lines(families), KJ_STUB: shStub(stub) }
}

/** All that decides the text of one action's script. */
export async function readParts(
  cluster: Cluster,
  whole: Stub,
  target: Target,
  clusterId: string,
  action: Action,
): Promise<Parts> {
  const stub = {
    ...whole,
    pass: action.holdsPass ? whole.pass : '',
    spec: action.narrow?.(whole.spec, target.software) ?? whole.spec,
  }
  const proof = stub.spec.proof && proofStep(stub.spec.proof, clusterId)
  return {
    action,
    inputs: { ...(await readVariables(cluster, stub, target)), ...proof?.variables, ...action.inputs },
    own: [...target.software.modules, ...(target.distribution.modules ?? []), ...(proof?.modules ?? [])],
    resident: residentFiles(target.software),
  }
}

export const renderScript = async (
  cluster: Cluster,
  stub: Stub,
  target: Target,
  clusterId: string,
  action = ACTIONS.join,
) => assemble(await readParts(cluster, stub, target, clusterId, action))
