import { bootstrapTokens } from '../../cluster/bootstrap-tokens.ts'
import { ifAllowed } from '../../cluster/reads.ts'
import type { Distribution, NodeSoftware } from '../types.ts'

const software: NodeSoftware = {
  name: 'kubeadm',
  usesCsr: true,
  script: '',
  credential: ({ id, secret }, { endpoint }) => ({ token: `${id}.${secret}`, endpoint }),
}

export const kubeadm: Distribution = {
  name: 'kubeadm',
  detect: async (cluster) => Boolean(await ifAllowed(cluster.configMaps('kube-system').get('kubeadm-config'))),
  software: [software],
  tokens: bootstrapTokens,
  classic: {
    groups: ['system:bootstrappers:kubeadm:default-node-token'],
    signing: true,
    command: ({ token, endpoint }, { caCertHashes }) =>
      [
        `kubeadm join ${endpoint.replace('https://', '')} --token ${token}`,
        ...caCertHashes.map((hash) => `--discovery-token-ca-cert-hash ${hash}`),
      ].join(' '),
  },
}
