// Some fields of a grant suit only some node software. A field that would do nothing is refused.
import { minorOf } from '../cluster/facts.ts'
import { Problem } from '../lib/problems.ts'
import type { GrantSpec } from '../model/grant.ts'
import type { ParticularField, Target } from './types.ts'

/** Each such field, and where it works. Node software lists those that it takes. */
const PARTICULAR: Record<ParticularField, string> = {
  kubeletConfig: 'Use kubeletArgs',
  nodeExternalIP: "Only k3s and RKE2 take one. Elsewhere a cloud controller sets a Node's external address",
  ignorePreflightErrors: 'Only kubeadm has such checks',
  kubeadm: 'It is only for kubeadm',
  'kubeadm.timeouts': 'It is only for kubeadm',
  'kubeadm.parallelImagePulls': 'It is only for kubeadm',
}

const valueAt = (spec: GrantSpec, path: string) => path.split('.').reduce((parent, key) => Object(parent)[key], spec)

export const particularFieldsOf = (spec: GrantSpec) =>
  (Object.keys(PARTICULAR) as ParticularField[]).filter((field) => valueAt(spec, field))

export function refuseUnsuitedFields(spec: GrantSpec, { software, facts }: Target): void {
  if (software.name === 'kubeadm' && (spec.kubeletConfig?.healthzPort ?? 10_248) !== 10_248)
    throw new Problem(
      'unsupported_cluster',
      "A kubeadm node cannot take kubeletConfig.healthzPort, as kubeadm would wait for the kubelet at the cluster's port. Remove it from the grant.",
    )
  for (const field of particularFieldsOf(spec)) {
    const from = software.takes[field]
    if (from !== undefined && minorOf(facts.kubernetesVersion) >= from) continue
    throw new Problem(
      'unsupported_cluster',
      from === undefined
        ? `A ${software.name} node cannot take ${field}. ${PARTICULAR[field]}. Remove it from the grant.`
        : `A ${software.name} node takes ${field} only from Kubernetes 1.${from}, and the cluster has ${facts.kubernetesVersion}. Remove it from the grant.`,
    )
  }
}
