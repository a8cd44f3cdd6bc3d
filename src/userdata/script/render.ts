import type { Cluster } from '../../cluster/cluster.ts'
import { familiesOf, readServiceRanges } from '../../cluster/network.ts'
import type { NodeSoftware, Target } from '../../distributions/types.ts'
import { assignments, lines, type Variables, wholeOrNothing, withoutFileWaivers } from '../../lib/shell.ts'
import { LABEL } from '../../model/names.ts'
import { proofStep } from '../../proofs/table.ts'
import address from '../resident/address.sh'
import clusterData from '../resident/cluster-data.sh'
import files from '../resident/files.sh'
import http from '../resident/http.sh'
import owner from '../resident/owner.sh'
import { residentVariables } from '../resident/programs.ts'
import resume from '../resident/resume.sh'
import rival from '../resident/rival.sh'
import { shStub, stubVariables } from '../stub.ts'
import type { Stub } from '../types.ts'
import admission from './admission.sh'
import apt from './apt.sh'
import controlPlane from './control-plane.sh'
import copies from './copies.sh'
import failure from './failure.sh'
import guardAction from './guard-action.sh'
import hardware from './hardware.sh'
import helpers from './helpers.sh'
import host from './host.sh'
import join from './join.sh'
import kernel from './kernel.sh'
import main from './main.sh'
import mirrors from './mirrors.sh'
import node from './node.sh'
import packages from './packages.sh'
import registries from './registries.sh'
import repositories from './repositories.sh'
import requirements from './requirements.sh'
import resident from './resident.sh'
import rpm from './rpm.sh'
import secretFiles from './secret-files.sh'
import service from './service.sh'
import serving from './serving.sh'
import start from './start.sh'
import state from './state.sh'
import swap from './swap.sh'
import system from './system.sh'
import trust from './trust.sh'
import units from './units.sh'
import { hostVariables, nodeVariables, secretVariables, targetVariables } from './variables.ts'
import verify from './verify.sh'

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
    KJ_GRANT_LABEL: `${LABEL.grant}=${stub.grantName}`,
    ...targetVariables(target),
    ...nodeVariables(spec),
    ...hostVariables(spec),
    ...secretVariables(stub),
    KJ_SERVICE_RANGES: lines(serviceRanges),
    KJ_POD_RANGES: '',
    KJ_WITHOUT_NODE: '',
    KJ_FAIL_CGROUP_V1: '',
    ...residentVariables(software),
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
export async function renderScript(cluster: Cluster, stub: Stub, target: Target, clusterId: string): Promise<string> {
  const proof = stub.spec.proof && proofStep(stub.spec.proof, clusterId)
  const variables = { ...(await readVariables(cluster, stub, target)), ...proof?.variables }
  const steps = [
    ...[resume, owner, clusterData, resident, rival, copies, requirements, swap, address, verify],
    ...[http, helpers, units, service, state, failure, packages, host, node, join],
    ...[system, repositories, apt, rpm, trust, kernel, mirrors],
    ...[admission, hardware, registries, files, secretFiles],
    serving,
    target.controlPlane ? controlPlane : '',
    target.software.script,
    target.distribution.script ?? '',
    proof?.script ?? '',
    start,
    main,
  ]
  return assemble('kubejoin script', variables, steps)
}

/** The script that replaces a joined machine's guard and reset. It holds no pass, and only the variables that it names. */
export async function renderGuardScript(cluster: Cluster, stub: Stub, target: Target, software: NodeSoftware) {
  const steps = [resume, owner, resident, http, helpers, state, files, secretFiles, software.script, start, guardAction]
  const named = new Set(steps.join('\n').match(/(?<=\$\{?)KJ_\w+/g))
  const variables = { ...(await readVariables(cluster, stub, target)), ...residentVariables(software) }
  return assemble(
    'kubejoin guard',
    Object.fromEntries(Object.entries(variables).filter(([name]) => named.has(name))),
    steps,
  )
}

function assemble(title: string, variables: Variables, steps: string[]): string {
  return wholeOrNothing(title, [
    `# shellcheck disable=SC1003,SC2016,SC2034,SC2089,SC2209\n{\n${assignments(variables)}\n}`,
    // Not all node software reads all that the shared steps set.
    `# shellcheck disable=SC2034\n{\n${withoutFileWaivers(steps.join('\n'))}}`,
  ])
}
