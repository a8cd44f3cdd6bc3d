// A k0s worker reads its settings from a ConfigMap that a k0s controller would have written.
import * as z from 'zod'
import { minorOf } from '../../cluster/facts.ts'
import { readClusterIPs } from '../../cluster/network.ts'
import type { Settings } from '../../cluster/settings.ts'
import type { Manifest } from '../../kube/objects.ts'
import { ifAllowed } from '../../kube/reads.ts'
import { Problem } from '../../lib/problems.ts'
import { boundRole, group, keepOnUninstall, rule, SERVICE } from '../../manifests/builders.ts'
import { k0sFiles, k0sVariables, k0sWorker } from '../k0s/worker.ts'
import { ownSettings } from '../settings.ts'
import type { NodeSoftware } from '../types.ts'

export const settingFields = {
  k0sWorkers: z
    .enum(['true', 'false'], 'must be true or false')
    .describe('With true, adds what grants with nodeSoftware k0s need.'),
}

const profileName = (minor: number) => `worker-config-default-1.${minor}`

const PROFILE = {
  kubeletConfiguration: {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    rotateCertificates: true,
    failSwapOn: false,
  },
  // k0s refuses a profile without a port, even with Konnectivity off.
  konnectivity: { agentPort: 8132 },
  pauseImage: { image: 'registry.k8s.io/pause', version: '3.10' },
  autopilotDisabled: true,
}

export function k0sWorkerManifests(settings: Settings, kubernetesVersion: string | undefined): Manifest[] {
  if (ownSettings(settingFields, settings).k0sWorkers !== 'true') return []
  if (!kubernetesVersion)
    throw new Problem(
      'invalid_request',
      "k0sWorkers needs the cluster's version. Run kubejoin install with a kubeconfig that reaches the cluster.",
    )
  // Workers may be three versions behind the cluster, and read their own version's profile at every start.
  const names = [0, 1, 2, 3].map((behind) => profileName(minorOf(kubernetesVersion) - behind))
  const data = Object.fromEntries(Object.entries(PROFILE).map(([key, value]) => [key, JSON.stringify(value)]))
  return keepOnUninstall([
    ...names.map((name) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name, namespace: 'kube-system' },
      data,
    })),
    ...boundRole(
      'kubejoin-k0s-workers',
      'kube-system',
      [group('system:nodes'), SERVICE],
      [rule('', ['configmaps'], ['get', 'list', 'watch'], names)],
    ),
  ])
}

export const k0sOnTalos: NodeSoftware = {
  ...k0sWorker,
  async variables(cluster, facts, spec) {
    const name = profileName(minorOf(facts.kubernetesVersion))
    if (!(await cluster.cache.get(name, () => ifAllowed(cluster.configMaps('kube-system').get(name)))))
      throw new Problem(
        'service_misconfigured',
        `A k0s worker needs ConfigMap kube-system/${name}. Add it with: kubejoin install --set k0sWorkers=true`,
      )
    return k0sVariables(facts, spec)
  },
  async render(plan, { cluster }) {
    const { clusterDomain = 'cluster.local', kubeletConfig = {} } = plan.spec
    const dns = await readClusterIPs(cluster, 'kube-system', 'kube-dns')
    return k0sFiles(plan, {
      ...(dns.length > 0 && !kubeletConfig.clusterDNS && { 'cluster-dns': dns.join(',') }),
      ...(!kubeletConfig.clusterDomain && { 'cluster-domain': clusterDomain }),
    })
  },
}
