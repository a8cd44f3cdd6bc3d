import { bootstrapTokens } from '../../cluster/bootstrap-tokens.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { ifAllowed } from '../../kube/reads.ts'
import { kubeletCommand } from '../bootstrap-kubeconfig.ts'
import { readControlPlane } from '../evidence.ts'
import { kubelet } from '../kubelet/index.ts'
import loopbackApi from '../loopback-api.sh'
import { loopbackPortIn } from '../loopback-api.ts'
import releases from '../releases.sh'
import { releaseEgress, releaseMirror } from '../releases.ts'
import type { Distribution, NodeSoftware } from '../types.ts'
import { k0sOnTalos, k0sWorkerManifests, settingFields } from './k0s-workers.ts'
import script from './talos.sh'

const NODES_GROUP = 'system:bootstrappers:nodes'

/** The kubeconfig that Talos publishes for kube-proxy. */
const readInClusterConfig = (cluster: Cluster) =>
  cluster.cache.get('kubeconfig-in-cluster', () =>
    ifAllowed(cluster.configMaps('kube-system').get('kubeconfig-in-cluster')),
  )

const kubeletOnTalos: NodeSoftware = {
  ...kubelet,
  egress: (facts, spec) => [...(kubelet.egress?.(facts, spec) ?? []), ...releaseEgress(spec)],
}

export const talos: Distribution = {
  name: 'talos',
  async detect(cluster) {
    // Workers may run anything, and so may the control plane of a cluster that has some Talos workers.
    const systems = (await readControlPlane(cluster))?.flatMap(({ status }) => status?.nodeInfo?.osImage || []) ?? []
    if (systems.length > 0) return systems.some((system) => system.startsWith('Talos'))
    return Boolean(await readInClusterConfig(cluster))
  },
  software: [kubeletOnTalos, k0sOnTalos],
  tokens: bootstrapTokens,
  controlPlane:
    'A Talos control-plane node must run Talos, which runs no script. Give it a machine config with talosctl.',
  ownTokens: {
    warningFor: ({ neverExpires, groups }) =>
      neverExpires && groups?.includes(NODES_GROUP)
        ? "This is Talos's own token, cluster.token in the machine configs. Talos nodes cannot join without it, and Talos makes it again. Change it there first."
        : undefined,
  },
  classic: { groups: [NODES_GROUP], signing: false, command: kubeletCommand },
  modules: [releases, script, loopbackApi],
  variables: async (cluster, _facts, spec) => ({
    KJ_RELEASE_MIRROR: releaseMirror(spec),
    KJ_LOOPBACK_PORT: loopbackPortIn((await readInClusterConfig(cluster))?.data?.kubeconfig),
    KJ_FORWARDER: 'kubeprism',
  }),
  settings: settingFields,
  manifests: k0sWorkerManifests,
  warnings: [
    '`talosctl upgrade-k8s` fails while the cluster has nodes that do not run Talos. Upgrade by patching the machine configs, or remove those nodes first.',
  ],
}
