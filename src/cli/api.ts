// The admin API, as commands call it: in this process with the caller's kubeconfig, or at a deployed service.
import { type Api, createClient, type Send } from '../api/client.ts'
import type { LogEntry } from '../api/options.ts'
import type { Cluster } from '../cluster/cluster.ts'
import type { Context } from '../cluster/context.ts'
import { UsageError } from './io/exit.ts'
import { remark } from './io/output.ts'
import type { ApiOptions, KubeconfigOptions } from './options.ts'

export { type Api, allPages, type InputOf, type OutputOf, untilComplete } from '../api/client.ts'

// The routes are loaded when a command first needs the API, so that --help stays quick.
const apiOver = async (send: Send, cluster?: string) =>
  createClient((await import('../api/routes/index.ts')).ROUTES, send, cluster)

/** The cluster of the caller's kubeconfig, with the caller's own rights. */
export async function openCluster({ kubeconfig, context }: KubeconfigOptions): Promise<Cluster> {
  const { loadClusters } = await import('../runtimes/node/load-clusters.ts')
  return (await loadClusters({ kubeconfig, context, identity: 'caller' }))[0]
}

/** For work that is no route of the API, on behalf of the kubeconfig's user. */
export async function contextIn(cluster: Cluster): Promise<Context> {
  const [{ openExchange }, { whoAmI }] = await Promise.all([
    import('../api/exchange.ts'),
    import('../cluster/access.ts'),
  ])
  return openExchange({ clusters: [cluster], log() {} }).contextFor(cluster, await whoAmI(cluster))
}

/** The log of routes that run in this process. Only bugs are shown, unless KUBEJOIN_DEBUG is set. */
export function logLocally(entry: LogEntry): void {
  if (process.env.KUBEJOIN_DEBUG || entry.code === 'internal_error') remark(JSON.stringify(entry))
}

/** Runs the service's own routes in this process, so that they work while the service is down. */
export async function localApi(cluster: Cluster): Promise<Api> {
  const { createApp } = await import('../api/app.ts')
  const { dial } = await import('../runtimes/node/dial.ts')
  const app = createApp({ clusters: [cluster], trustCaller: true, dial, log: logLocally })
  return apiOver(async (method, target, body) => {
    const response = await app.fetch(new Request(`http://localhost${target}`, { method, body }))
    return { status: response.status, text: await response.text() }
  })
}

export async function openApi(options: ApiOptions): Promise<Api> {
  const { server, serverCa, cluster } = options
  if (server) return apiOver(await (await import('./remote.ts')).connectTo(server, serverCa), cluster)
  if (serverCa || cluster)
    throw new UsageError(
      '--cluster and --server-ca go with --server. To choose among your own clusters, use --context.',
    )
  return localApi(await openCluster(options))
}

export const DRY_RUN_HELP = 'make every check, and store nothing; with no kubeconfig, check the file alone'
export const ONLY_THE_FILE = 'There is no kubeconfig, so only the file was checked. A cluster may still refuse it.'

/** True if nothing names a cluster. One that is named but does not answer is an error, and not a reason to check less. */
export async function lacksCluster({ server, serverCa, cluster, kubeconfig, context }: ApiOptions): Promise<boolean> {
  if (server || serverCa || cluster || kubeconfig || context) return false
  return !(await import('../runtimes/node/kubeconfig-files.ts')).hasKubeconfig()
}
