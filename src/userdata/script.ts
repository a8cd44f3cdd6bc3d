import type { Cluster } from '../cluster/cluster.ts'
import type { Target, Variables } from '../distributions/types.ts'
import { familiesOf, readServiceRanges } from './network.ts'
import { proofStep } from './provisioners/proof-step.ts'
import { assignments, lines, wholeOrNothing, withoutFileWaivers } from './shell.ts'
import failure from './steps/failure.sh'
import helpers from './steps/helpers.sh'
import host from './steps/host.sh'
import http from './steps/http.sh'
import join from './steps/join.sh'
import main from './steps/main.sh'
import node from './steps/node.sh'
import packages from './steps/packages.sh'
import service from './steps/service.sh'
import state from './steps/state.sh'
import units from './steps/units.sh'
import { shStub, stubVariables } from './stub.ts'
import type { Stub } from './types.ts'
import { hostVariables, nodeVariables, targetVariables } from './variables.ts'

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
    KJ_SERVICE_RANGES: lines(serviceRanges),
    KJ_POD_RANGES: '',
    ...ofDistribution,
    ...ofSoftware,
  }
  const families =
    spec.nodeIP?.families?.map((family) => family.slice(-1)) ??
    familiesOf(variables.KJ_SERVICE_RANGES.split('\n').filter(Boolean))
  // A script that was piped to the shell cannot save itself, so a reboot resumes with the stub.
  return { ...variables, KJ_IP_FAMILIES: lines(families), KJ_STUB: shStub(stub) }
}

/** The script that joins a machine: a block of quoted variables, then the `.sh` files. */
export async function renderScript(cluster: Cluster, stub: Stub, target: Target): Promise<string> {
  const proof = proofStep(stub)
  const variables = { ...(await readVariables(cluster, stub, target)), ...proof?.variables }
  const steps = [
    ...[http, helpers, units, service, state, failure, packages, host, node, join],
    target.software.script,
    target.distribution.script ?? '',
    proof?.script ?? '',
    main,
  ]
  return wholeOrNothing('kubejoin script', [
    `# shellcheck disable=SC2016,SC2034,SC2089,SC2209\n{\n${assignments(variables)}\n}`,
    // Not all node software reads all that the shared steps set.
    `# shellcheck disable=SC2034\n{\n${withoutFileWaivers(steps.join('\n'))}}`,
  ])
}
