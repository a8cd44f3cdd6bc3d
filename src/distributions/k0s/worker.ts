import { type Facts, minorOf } from '../../cluster/facts.ts'
import type { GrantSpec } from '../../model/grant.ts'
import { labelTexts, taintTexts } from '../../model/labels.ts'
import childKubelet from '../child-kubelet.sh'
import {
  DROP_INS_FROM,
  dropInFlags,
  type Flags,
  flagWords,
  forUnit,
  identityFlags,
  type NodeFiles,
  type NodePlan,
} from '../node-plan.ts'
import checks from '../release-checks.sh'
import releases from '../releases.sh'
import { chooseRelease, releaseEgress, releaseMirror } from '../releases.ts'
import softwareRelease from '../software-release.sh'
import type { NodeSoftware } from '../types.ts'
import script from './k0s.sh'
import registries from './registries.sh'
import reset from './reset.sh'
import { k0sToken } from './token.ts'
import update from './update.sh'

export function k0sVariables(facts: Facts, spec: GrantSpec) {
  const minor = minorOf(facts.kubernetesVersion)
  // The API server reports `v1.33.2+k0s`, without the build number that the release has.
  const firstBuild = `${facts.kubernetesVersion.replace(/\+.*/, '')}+k0s.0`
  return {
    KJ_RELEASE: chooseRelease('k0s', firstBuild, facts, spec),
    KJ_RELEASE_MIRROR: releaseMirror(spec),
    // k0s 1.36 brought containerd 2, and refuses the older layout.
    KJ_K0S_REGISTRY_SECTION:
      minor < 36
        ? 'version = 2\n[plugins."io.containerd.grpc.v1.cri".registry]'
        : 'version = 3\n[plugins."io.containerd.cri.v1.images".registry]',
  }
}

/** The arguments of `k0s install`, one a line. k0s copies them into a unit. */
export function k0sFiles(plan: NodePlan, more?: Flags): NodeFiles {
  const flags = { ...identityFlags(plan), ...more, ...plan.flags, ...dropInFlags(plan) }
  const given = {
    'kubelet-extra-args': forUnit(flagWords(flags).join(' ')),
    labels: labelTexts(plan.labels).join(','),
    ...(plan.taints.length > 0 && { taints: taintTexts(plan.taints).join(',') }),
  }
  return { 'install-arguments': `${flagWords(given).join('\n')}\n` }
}

export const k0sWorker: NodeSoftware = {
  name: 'k0s',
  usesCsr: true,
  upgrade: { ofWorkers: true, ownTool: 'k0sctl or Autopilot' },
  modules: [releases, softwareRelease, childKubelet, script, registries, checks, update],
  resident: [reset],
  credential: (token, facts) => ({ token: k0sToken(token, facts), endpoint: facts.endpoint }),
  variables: (_cluster, facts, spec) => k0sVariables(facts, spec),
  render: (plan) => k0sFiles(plan),
  takes: { kubeletConfig: DROP_INS_FROM },
  egress: (_facts, spec) => releaseEgress(spec),
}
