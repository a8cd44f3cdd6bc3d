// The files of a kubelet that runs on a runtime of the host's.
import { KUBELET_CONFIG_KIND } from '../../model/kubelet-config.ts'
import {
  dropInFlags,
  type Flags,
  flagWords,
  forUnit,
  identityFlags,
  labelFlags,
  type NodeFiles,
  type NodePlan,
  taintFlags,
  yamlOf,
} from '../node-plan.ts'
import { cgroupDriverOf } from './shared.ts'

/** The flags that this node has and others do not, apart from its taints. */
export function nodeFlags(plan: NodePlan): Flags {
  const { resolvConf } = plan.facts
  return {
    ...identityFlags(plan),
    ...labelFlags(plan),
    ...(resolvConf && plan.spec.kubeletConfig?.resolvConf === undefined && { 'resolv-conf': resolvConf }),
    ...plan.flags,
    ...dropInFlags(plan),
  }
}

export const runtimeEndpoint = ({ facts }: NodePlan) => `unix://${facts.criSocket ?? '/run/containerd/containerd.sock'}`

export function plainKubeletFiles(plan: NodePlan, clusterDNS: string[]): NodeFiles {
  const flags = {
    config: '/var/lib/kubelet/config.yaml',
    kubeconfig: '/etc/kubernetes/kubelet.conf',
    'bootstrap-kubeconfig': '/etc/kubernetes/bootstrap-kubelet.conf',
    ...nodeFlags(plan),
    ...taintFlags(plan),
  }
  const command = [plan.facts.kubelet ?? '/usr/bin/kubelet', ...flagWords(flags)].join(' ')
  return {
    'kubelet-unit': `[Service]\nExecStart=\nExecStart=${forUnit(command)}\n`,
    'kubelet-config': yamlOf({
      ...KUBELET_CONFIG_KIND,
      authentication: {
        anonymous: { enabled: false },
        webhook: { enabled: true },
        x509: { clientCAFile: '/etc/kubernetes/pki/ca.crt' },
      },
      authorization: { mode: 'Webhook' },
      cgroupDriver: cgroupDriverOf(plan.spec),
      clusterDNS,
      clusterDomain: plan.spec.clusterDomain ?? 'cluster.local',
      containerRuntimeEndpoint: runtimeEndpoint(plan),
      rotateCertificates: true,
    }),
  }
}
