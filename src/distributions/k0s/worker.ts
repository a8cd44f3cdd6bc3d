import { type Facts, minorOf } from '../../cluster/facts.ts'
import type { GrantSpec } from '../../model/grant.ts'
import childKubelet from '../child-kubelet.sh'
import releases from '../releases.sh'
import { chooseRelease, releaseEgress, releaseMirror } from '../releases.ts'
import type { NodeSoftware } from '../types.ts'
import script from './k0s.sh'
import registries from './registries.sh'
import resetScript from './reset.sh'
import { k0sToken } from './token.ts'

export function k0sVariables(facts: Facts, spec: GrantSpec) {
  const minor = minorOf(facts.kubernetesVersion)
  // The API server reports `v1.33.2+k0s`, without the build number that the release has.
  const firstBuild = `${facts.kubernetesVersion.replace(/\+.*/, '')}+k0s.0`
  return {
    KJ_RELEASE: chooseRelease('k0s', firstBuild, facts, spec),
    KJ_RELEASE_MIRROR: releaseMirror(spec),
    KJ_K0S_KUBELET_ARGS: '',
    // k0s 1.36 brought containerd 2, and refuses the older layout.
    KJ_K0S_REGISTRY_SECTION:
      minor < 36
        ? 'version = 2\n[plugins."io.containerd.grpc.v1.cri".registry]'
        : 'version = 3\n[plugins."io.containerd.cri.v1.images".registry]',
  }
}

export const k0sWorker: NodeSoftware = {
  name: 'k0s',
  usesCsr: true,
  upgrade: { ofWorkers: true, ownTool: 'k0sctl or Autopilot' },
  modules: [releases, childKubelet, script, registries],
  resetScript,
  credential: (token, facts) => ({ token: k0sToken(token, facts), endpoint: facts.endpoint }),
  variables: (_cluster, facts, spec) => k0sVariables(facts, spec),
  egress: (_facts, spec) => releaseEgress(spec),
}
