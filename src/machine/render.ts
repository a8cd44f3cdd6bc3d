import type { Cluster } from '../cluster/cluster.ts'
import { familiesOf, readServiceRanges } from '../cluster/network.ts'
import type { NodeSoftware, Target } from '../distributions/types.ts'
import { assignments, lines, type Variables, wholeOrNothing, withoutFileWaivers } from '../lib/shell.ts'
import { LABEL } from '../model/names.ts'
import { proofStep } from '../proofs/table.ts'
import apt from './os/apt.sh'
import packages from './os/packages.sh'
import repositories from './os/repositories.sh'
import rpm from './os/rpm.sh'
import system from './os/system.sh'
import trust from './os/trust.sh'
import address from './resident/address.sh'
import certificate from './resident/certificate.sh'
import clusterData from './resident/cluster-data.sh'
import complaints from './resident/complaints.sh'
import files from './resident/files.sh'
import http from './resident/http.sh'
import owner from './resident/owner.sh'
import { residentVariables } from './resident/programs.ts'
import resume from './resident/resume.sh'
import rival from './resident/rival.sh'
import mirrors from './runtime/mirrors.sh'
import registries from './runtime/registries.sh'
import admission from './steps/admission.sh'
import controlPlane from './steps/control-plane.sh'
import copies from './steps/copies.sh'
import failure from './steps/failure.sh'
import guardAction from './steps/guard-action.sh'
import hardware from './steps/hardware.sh'
import helpers from './steps/helpers.sh'
import host from './steps/host.sh'
import join from './steps/join.sh'
import kernel from './steps/kernel.sh'
import log from './steps/log.sh'
import main from './steps/main.sh'
import node from './steps/node.sh'
import requirements from './steps/requirements.sh'
import resident from './steps/resident.sh'
import secretFiles from './steps/secret-files.sh'
import service from './steps/service.sh'
import serving from './steps/serving.sh'
import start from './steps/start.sh'
import state from './steps/state.sh'
import swap from './steps/swap.sh'
import units from './steps/units.sh'
import verify from './steps/verify.sh'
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
    ...[
      resume,
      owner,
      clusterData,
      certificate,
      complaints,
      log,
      resident,
      rival,
      copies,
      requirements,
      swap,
      address,
      verify,
    ],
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
  const steps = [
    resume,
    owner,
    certificate,
    resident,
    http,
    helpers,
    state,
    files,
    secretFiles,
    software.script,
    start,
    guardAction,
  ]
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
