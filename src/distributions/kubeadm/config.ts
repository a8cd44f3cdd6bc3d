import { parse } from 'yaml'
import * as z from 'zod'
import type { Cluster } from '../../cluster/cluster.ts'
import { ifAllowed } from '../../kube/reads.ts'
import { pathField } from '../../lib/fields.ts'

const text = z.string().optional()
// Loose, because the whole of it is given back to kubeadm.
const ClusterConfiguration = z.looseObject({
  apiVersion: text,
  imageRepository: text,
  networking: z.looseObject({ serviceSubnet: text, podSubnet: text, dnsDomain: text }),
  kubernetesVersion: text,
  controlPlaneEndpoint: text,
  certificatesDir: text,
  apiServer: z.looseObject({ certSANs: z.array(z.string()).optional() }).optional(),
  etcd: z
    .looseObject({
      local: z.looseObject({ dataDir: text }).optional(),
      external: z.looseObject({ caFile: text, certFile: text, keyFile: text }).optional(),
    })
    .optional(),
})
export type ClusterConfiguration = z.infer<typeof ClusterConfiguration>
const KubeletConfiguration = z.object({
  cgroupDriver: text,
  resolvConf: text,
  failCgroupV1: z.boolean().optional(),
  authentication: z.object({ x509: z.object({ clientCAFile: text }).optional() }).optional(),
})

const readConfig = <T>(cluster: Cluster, name: string, key: string, schema: z.ZodType<T>): Promise<T | undefined> =>
  cluster.cache.get(`kubeadm/${name}`, async () => {
    const yaml = (await ifAllowed(cluster.configMaps('kube-system').get(name)))?.data?.[key]
    try {
      return schema.parse(parse(yaml ?? ''))
    } catch {
      // These only refine defaults. If one is damaged, kubeadm says so on the machine.
      return undefined
    }
  })

export const readClusterConfiguration = (cluster: Cluster) =>
  readConfig(cluster, 'kubeadm-config', 'ClusterConfiguration', ClusterConfiguration)

export const readNetworking = async (cluster: Cluster) => (await readClusterConfiguration(cluster))?.networking

export async function readApiServerNames(cluster: Cluster): Promise<string[]> {
  const { controlPlaneEndpoint, apiServer } = (await readClusterConfiguration(cluster)) ?? {}
  return [...(controlPlaneEndpoint ? [controlPlaneEndpoint.replace(/:\d+$/, '')] : []), ...(apiServer?.certSANs ?? [])]
}

/** The registry of the cluster's own images, unless it is Kubernetes' public one. */
export async function readImageRepository(cluster: Cluster): Promise<string | undefined> {
  const config = await readClusterConfiguration(cluster)
  const repository = config?.imageRepository?.replace(/\/+$/, '')
  return repository === 'registry.k8s.io' || repository === 'k8s.gcr.io' ? undefined : repository
}

/** What kubeadm gives every kubelet. */
export const readKubeletConfig = (cluster: Cluster) =>
  readConfig(cluster, 'kubelet-config', 'kubelet', KubeletConfiguration)

/** Where those kubelets look for the CA of their clients. */
export const readClientCa = async (cluster: Cluster) =>
  pathField.safeParse((await readKubeletConfig(cluster))?.authentication?.x509?.clientCAFile).data
