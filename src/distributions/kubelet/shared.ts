import type { NewToken } from '../../cluster/bootstrap-tokens.ts'
import type { Facts } from '../../cluster/facts.ts'
import { flag, type Variables } from '../../lib/shell.ts'
import type { GrantSpec } from '../../model/grant.ts'
import type { Credential } from '../types.ts'
import checks from './checks.sh'
import flags from './flags.sh'
import install from './install.sh'
import packages from './packages.sh'
import programs from './programs.sh'
import unit from './unit.sh'
import update from './update.sh'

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

/** The modules of any node software that runs Kubernetes' own kubelet package on a runtime of the host's. */
export const KUBELET_MODULES = [unit, programs, packages, install, flags, checks, update]

export const bootstrapCredential = ({ id, secret }: NewToken, { endpoint }: Facts): Credential => ({
  token: `${id}.${secret}`,
  endpoint,
})

/** The kubelet's flag wins over the grant's setting, and that over the cluster's. */
export function cgroupDriverOf({ kubeletArgs, kubeletConfig }: GrantSpec, shared?: string): string {
  const driver = kubeletArgs?.['cgroup-driver'] ?? kubeletConfig?.cgroupDriver ?? shared
  return driver === 'cgroupfs' ? driver : 'systemd'
}

/** What those steps read. `shared` is the kubelet configuration that the cluster gives its nodes, if it has one. */
export function kubeletVariables(
  spec: GrantSpec,
  shared: { cgroupDriver?: string; resolvConf?: string; failCgroupV1?: boolean } = {},
) {
  // A grant that names no runtime leaves the choice to the image.
  const mayRun = (runtime: string) => !spec.skipPrepare && (spec.runtime ?? runtime) === runtime
  const variables: Variables = {
    KJ_RUNTIME: spec.runtime ?? '',
    KJ_MAY_BE_CONTAINERD: flag((spec.runtime ?? 'containerd') === 'containerd'),
    KJ_WITH_CONTAINERD: flag(mayRun('containerd')),
    KJ_WITH_CRIO: flag(mayRun('crio')),
    KJ_CONTAINERD_LOGINS: flag(mayRun('containerd') && Boolean(spec.registries?.length)),
    KJ_CRI_SOCKET: spec.criSocket ?? '',
    KJ_CGROUP_DRIVER: cgroupDriverOf(spec, shared.cgroupDriver),
    KJ_FAIL_CGROUP_V1: String(spec.kubeletConfig?.failCgroupV1 ?? shared.failCgroupV1 ?? ''),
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
