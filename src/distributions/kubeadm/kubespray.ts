// Kubespray builds kubeadm clusters, and expects of their nodes what kubeadm does not set up.
import type { Cluster } from '../../cluster/cluster.ts'
import type { Facts } from '../../cluster/facts.ts'
import { ifAllowed } from '../../kube/reads.ts'
import { loopbackPortIn } from '../loopback-api.ts'
import { readClusterConfiguration } from './config.ts'

const CERTIFICATES_DIR = '/etc/kubernetes/ssl'

/** The port on loopback at which a worker's pods look for the API server. Empty if they do not. */
export async function readLoopbackPort(cluster: Cluster, { endpoint }: Facts): Promise<string> {
  const [proxy, config] = await Promise.all([
    cluster.cache.get('kube-proxy', () => ifAllowed(cluster.configMaps('kube-system').get('kube-proxy'))),
    readClusterConfiguration(cluster),
  ])
  // Machines that reach the cluster on loopback have a balancer of their own.
  if (loopbackPortIn(endpoint)) return ''
  if (proxy) return loopbackPortIn(proxy.data?.['kubeconfig.conf'])
  // Where Cilium or Calico replaces kube-proxy, Kubespray points those at loopback.
  if (config?.certificatesDir !== CERTIFICATES_DIR) return ''
  return /:(\d+)$/.exec(config.controlPlaneEndpoint ?? '')?.[1] ?? '6443'
}
