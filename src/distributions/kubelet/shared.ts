import type { NewToken } from '../../cluster/bootstrap-tokens.ts'
import type { Facts } from '../../cluster/facts.ts'
import type { Variables } from '../../lib/shell.ts'
import containerd from '../../machine/runtime/containerd.sh'
import containerdFiles from '../../machine/runtime/containerd-files.sh'
import containerdInstall from '../../machine/runtime/containerd-install.sh'
import crio from '../../machine/runtime/crio.sh'
import runtime from '../../machine/runtime/runtime.sh'
import toml from '../../machine/runtime/toml.sh'
import type { GrantSpec } from '../../model/grant.ts'
import type { Credential } from '../types.ts'
import flags from './flags.sh'
import install from './install.sh'
import packages from './packages.sh'

const REPOSITORIES = {
  kubernetes: 'https://pkgs.k8s.io/core:/stable:',
  crio: 'https://download.opensuse.org/repositories/isv:/cri-o:/stable:',
  docker: 'https://download.docker.com/linux',
}
type Repository = keyof typeof REPOSITORIES

// The default repository answers with redirects to this.
const KUBERNETES_CDN = 'https://prod-cdn.packages.k8s.io'

const urlOf = (spec: GrantSpec, name: Repository) =>
  (spec.repositories?.[name]?.url ?? REPOSITORIES[name]).replace(/\/+$/, '')

/** The steps of any node software that runs Kubernetes' own kubelet package on a runtime of the host's. */
export const withKubeletSteps = (own: string) =>
  [install, flags, packages, runtime, toml, containerdInstall, containerdFiles, containerd, crio, own].join('\n')

export const bootstrapCredential = ({ id, secret }: NewToken, { endpoint }: Facts): Credential => ({
  token: `${id}.${secret}`,
  endpoint,
})

/** What those steps read. `shared` is the kubelet configuration that the cluster gives its nodes, if it has one. */
export function kubeletVariables(
  spec: GrantSpec,
  shared: { cgroupDriver?: string; resolvConf?: string; failCgroupV1?: boolean } = {},
) {
  const driver = spec.kubeletArgs?.['cgroup-driver'] ?? shared.cgroupDriver
  const variables: Variables = {
    KJ_RUNTIME: spec.runtime ?? '',
    KJ_CRI_SOCKET: spec.criSocket ?? '',
    KJ_CGROUP_DRIVER: driver === 'cgroupfs' ? driver : 'systemd',
    KJ_FAIL_CGROUP_V1: String(shared.failCgroupV1 ?? ''),
    KJ_RESOLV_CONF: shared.resolvConf ?? '',
  }
  for (const name of Object.keys(REPOSITORIES) as Repository[]) {
    variables[`KJ_${name.toUpperCase()}_REPOSITORY`] = urlOf(spec, name)
    variables[`KJ_${name.toUpperCase()}_KEY`] = spec.repositories?.[name]?.key?.replaceAll('\r', '').trim() ?? ''
  }
  return variables
}

export function kubeletEgress(_facts: Facts, spec: GrantSpec): string[] {
  const runtime = spec.runtime ?? 'containerd'
  return [
    urlOf(spec, 'kubernetes'),
    ...(spec.repositories?.kubernetes ? [] : [KUBERNETES_CDN]),
    ...(runtime === 'crio' ? [urlOf(spec, 'crio')] : []),
    ...(runtime === 'containerd' ? [urlOf(spec, 'docker')] : []),
  ]
}
