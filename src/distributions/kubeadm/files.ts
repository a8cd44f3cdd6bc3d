// kubeadm's JoinConfiguration, and the flags that kubeadm makes of it.
import { minorOf } from '../../cluster/facts.ts'
import { parseDuration, SECOND } from '../../lib/time.ts'
import { nodeFlags, runtimeEndpoint } from '../kubelet/files.ts'
import { flagWords, type NodeFiles, type NodePlan, taintFlags, yamlOf } from '../node-plan.ts'
import type { Credential, Rendering } from '../types.ts'
import type { KubeadmSpec } from './fields.ts'

/** The first kubeadm that reads v1beta4. */
export const V1BETA4_FROM = 31

export function ignoredChecks(spec: KubeadmSpec, minor: number, cgroupV1?: boolean): string[] {
  const { ignorePreflightErrors = [], keepSwap } = spec
  // kubeadm refuses any other name beside this one.
  if (ignorePreflightErrors.some((name) => name.toLowerCase() === 'all')) return ['all']
  if (spec.kubeadm?.skipPhases?.includes('preflight')) return ['all']
  // From 1.35 kubeadm refuses cgroup v1 even where the kubelet is set to accept it, as the script has found it to be.
  const ours = [...(keepSwap ? ['Swap'] : []), ...(cgroupV1 && minor >= 35 ? ['SystemVerification'] : [])]
  return [...new Set([...ignorePreflightErrors, ...ours])]
}

function timeoutsOf({ tokenTtl, kubeadm }: KubeadmSpec) {
  const inSeconds = (duration: string, more = 0) => `${parseDuration(duration) / SECOND + more}s`
  return {
    ...Object.fromEntries(Object.entries(kubeadm?.timeouts ?? {}).map(([name, time]) => [name, inSeconds(time)])),
    // The script stops kubeadm when the token expires, and says why.
    tlsBootstrap: inSeconds(tokenTtl, 60),
  }
}

/** `minor` is that of the machine's own kubeadm. It joins by file discovery, as token discovery would leave our endpoint. */
export function joinConfiguration(plan: NodePlan, { token }: Credential, minor: number, controlPlane?: object) {
  const spec: KubeadmSpec = plan.spec
  const { patches, skipPhases, imagePullPolicy, parallelImagePulls } = spec.kubeadm ?? {}
  const isV4 = minor >= V1BETA4_FROM
  const flags = nodeFlags(plan)
  return {
    apiVersion: `kubeadm.k8s.io/${isV4 ? 'v1beta4' : 'v1beta3'}`,
    kind: 'JoinConfiguration',
    discovery: { file: { kubeConfigPath: 'discovery.conf' }, tlsBootstrapToken: token },
    nodeRegistration: {
      name: plan.name,
      criSocket: runtimeEndpoint(plan),
      ignorePreflightErrors: ignoredChecks(spec, minor, plan.facts.cgroupV1),
      taints: plan.taints,
      kubeletExtraArgs: isV4 ? Object.entries(flags).map(([name, value]) => ({ name, value })) : flags,
      imagePullPolicy,
      imagePullSerial: isV4 && parallelImagePulls ? false : undefined,
    },
    controlPlane,
    skipPhases,
    patches: patches && { directory: patches },
    timeouts: isV4 ? timeoutsOf(spec) : undefined,
  }
}

/** kubeadm writes this file only at a join. Its own flags stay, and so do a person's. */
function flagsFile(plan: NodePlan): string {
  // kubeadm taints a control-plane Node through the API.
  const flags = { ...nodeFlags(plan), ...(plan.spec.role !== 'control-plane' && taintFlags(plan)) }
  const replaced = [...Object.keys(flags), 'register-with-taints', ...(plan.facts.grantFlags ?? '').split('\n')]
  const kept = (plan.facts.kubeadmFlags ?? '')
    .split(/\s+(?=--)/)
    .filter((word) => word && !replaced.includes(word.slice(2).split(/[= ]/, 1)[0] ?? ''))
  return `KUBELET_KUBEADM_ARGS="${[...kept, ...flagWords(flags)].join(' ')}"\n`
}

export function kubeadmFiles(plan: NodePlan, { facts, credential }: Rendering, controlPlane?: object): NodeFiles {
  if (!credential) return { 'kubeadm-flags': flagsFile(plan) }
  const minor = minorOf(plan.facts.kubeadmVersion ?? facts.kubernetesVersion)
  return { 'join-configuration': yamlOf(joinConfiguration(plan, credential, minor, controlPlane)) }
}
