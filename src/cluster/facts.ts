import { parse } from 'yaml'
import { ifAllowed } from '../kube/reads.ts'
import { hostPort, isThisMachine } from '../lib/addresses.ts'
import { caCertHashes } from '../lib/certificates.ts'
import { Problem } from '../lib/problems.ts'
import type { Cluster } from './cluster.ts'
import { normalizeEndpoint, readSettings, type Settings } from './settings.ts'

/** What a joining machine must know of its cluster. It is read live, never kept in a grant. */
export interface Facts {
  settings: Settings
  /** The API server's version as it reports it, such as `v1.31.5+k3s1`. */
  kubernetesVersion: string
  /** The cluster's CA bundle, byte for byte: k3s hashes the raw text. */
  caCertificate: string
  caCertHashes: string[]
  /** `https://host:port`, as nodes reach the API server. */
  endpoint: string
  /** The server that `cluster-info` names, if the cluster has one. */
  advertisedEndpoint?: string
  warnings: string[]
}

export const readVersion = (cluster: Cluster): Promise<string> =>
  cluster.cache.get(
    'version',
    async () => (await cluster.call<{ gitVersion: string }>({ method: 'GET', path: '/version' })).body.gitVersion,
  )

export const minorOf = (version: string) => Number(/^v?1\.(\d+)/.exec(version)?.[1])

export const readFacts = (cluster: Cluster): Promise<Facts> =>
  cluster.cache.get('facts', async () => {
    const [settings, kubernetesVersion, ca, advertisedEndpoint] = await Promise.all([
      readSettings(cluster),
      readVersion(cluster),
      readCa(cluster),
      readAdvertisedEndpoint(cluster),
    ])
    return {
      settings,
      kubernetesVersion,
      ...ca,
      advertisedEndpoint,
      ...(await chooseEndpoint(cluster, settings, advertisedEndpoint)),
    }
  })

const ROOT_CA = 'kube-root-ca.crt'

const noCaIn = (namespace: string) =>
  new Problem(
    'service_misconfigured',
    `ConfigMap ${namespace}/${ROOT_CA} holds no CA certificate. Check that kube-controller-manager runs, with --root-ca-file.`,
  )

/** The hashes of the cluster's CAs, which can be read before kubejoin is installed. */
export async function readCaHashes(cluster: Cluster): Promise<string[]> {
  const hashes = caCertHashes((await cluster.configMaps('kube-system').get(ROOT_CA))?.data?.['ca.crt'] ?? '')
  if (hashes.length > 0) return hashes
  throw noCaIn('kube-system')
}

async function readCa(cluster: Cluster) {
  const caCertificate = (await cluster.configMaps().get(ROOT_CA))?.data?.['ca.crt'] ?? ''
  const hashes = caCertHashes(caCertificate)
  if (hashes.length > 0) return { caCertificate, caCertHashes: hashes }
  // If kubejoin is not installed at all, this throws the more useful error.
  await readSettings(cluster)
  throw noCaIn('kubejoin')
}

async function readAdvertisedEndpoint(cluster: Cluster): Promise<string | undefined> {
  const kubeconfig = (await ifAllowed(cluster.configMaps('kube-public').get('cluster-info')))?.data?.kubeconfig
  try {
    return kubeconfig && normalizeEndpoint(parse(kubeconfig).clusters[0].cluster.server)
  } catch {
    // A damaged cluster-info is as good as none: the next source of the endpoint takes over.
    return undefined
  }
}

const servesNodes = (endpoint: string) => !isThisMachine(new URL(endpoint).hostname)
const FIX = 'Set the address that nodes use with: kubejoin install --node-endpoint HOST:PORT'

async function chooseEndpoint(cluster: Cluster, settings: Settings, advertised: string | undefined) {
  const stated = settings.nodeEndpoint ? normalizeEndpoint(settings.nodeEndpoint) : advertised
  const candidates = stated ? [stated] : await readApiServerAddresses(cluster)
  const [endpoint, ...others] = candidates.filter(servesNodes)
  if (!endpoint) {
    const cause = candidates[0]
      ? `The node endpoint would be ${candidates[0]}, which no other machine can reach`
      : 'The cluster does not say where nodes reach it'
    throw new Problem('service_misconfigured', `${cause} (setting nodeEndpoint). ${FIX}`)
  }
  const warnings = others.length
    ? [`Nodes will depend on ${endpoint}, one of ${others.length + 1} API servers. ${FIX}`]
    : []
  return { endpoint, warnings }
}

interface EndpointSlice {
  endpoints?: { addresses: string[] }[] | null
  ports?: { port: number }[] | null
}

const SLICES = '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices'

/** The API server names its own slice `kubernetes`. Where k0s keeps the addresses instead, the name is generated. */
async function readApiServerSlices(cluster: Cluster): Promise<EndpointSlice[]> {
  const own = await cluster.call<EndpointSlice>({ method: 'GET', path: `${SLICES}/kubernetes`, tolerate: [403, 404] })
  if (own.ok && own.body.endpoints?.length) return [own.body]
  const path = `${SLICES}?labelSelector=kubernetes.io%2Fservice-name%3Dkubernetes`
  const all = await cluster.call<{ items: EndpointSlice[] }>({ method: 'GET', path, tolerate: [403] })
  return all.ok ? all.body.items : []
}

export async function readApiServerAddresses(cluster: Cluster): Promise<string[]> {
  const urls = (await readApiServerSlices(cluster)).flatMap(({ endpoints, ports }) => {
    const port = ports?.[0]?.port
    if (!port) return []
    return (endpoints ?? []).flatMap(({ addresses }) => addresses.map((one) => `https://${hostPort(one, port)}`))
  })
  return [...new Set(urls)].sort()
}
