import { createReadStream, existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import { buffer } from 'node:stream/consumers'
import type { Source } from '../../kubeconfig/clusters.ts'
import {
  type Kubeconfig,
  MAX_KUBECONFIG_BYTES,
  mergeKubeconfigs,
  misconfigured,
  parseKubeconfig,
} from '../../kubeconfig/format.ts'
import { hostPort } from '../../lib/addresses.ts'

const POD_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount'

// One byte past the limit is enough to refuse a file, however large it is.
const readFile = (path: string) => buffer(createReadStream(path, { end: MAX_KUBECONFIG_BYTES }))

const homeKubeconfig = () => join(homedir(), '.kube', 'config')

const isInPod = (env: NodeJS.ProcessEnv, account: string) =>
  Boolean(env.KUBERNETES_SERVICE_HOST) && existsSync(join(account, 'token'))

/** Whether `fileSource` has anything to go by. */
export const hasKubeconfig = () =>
  Boolean(process.env.KUBECONFIG) || existsSync(homeKubeconfig()) || isInPod(process.env, POD_ACCOUNT)

/** Finds a kubeconfig as kubectl does: the flag, KUBECONFIG, ~/.kube/config, then the pod's own account. */
export function fileSource(kubeconfig?: string, env = process.env, podAccount = POD_ACCOUNT): Source {
  if (kubeconfig) return sourceOf([kubeconfig])
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? []
  const present = (listed.length ? listed : [homeKubeconfig()]).filter((path) => existsSync(path))
  if (present.length) return sourceOf(present)
  if (listed.length) throw misconfigured('KUBECONFIG names no file that exists. Set it to the path of a kubeconfig.')
  if (isInPod(env, podAccount)) {
    const server = `https://${hostPort(env.KUBERNETES_SERVICE_HOST ?? '', env.KUBERNETES_SERVICE_PORT ?? 443)}`
    return { read: async () => podKubeconfig(server, podAccount), readFile }
  }
  throw misconfigured('There is no kubeconfig at ~/.kube/config. Name one with --kubeconfig or KUBECONFIG.')
}

function sourceOf(paths: string[]): Source {
  return { read: async () => mergeKubeconfigs(await Promise.all(paths.map(readKubeconfig))), readFile }
}

async function readKubeconfig(path: string): Promise<Kubeconfig> {
  const bytes = await readFile(path).catch((error) => {
    throw misconfigured(`Cannot read kubeconfig ${path} (${error.code}). Check the path and its permissions.`)
  })
  const config = parseKubeconfig(bytes, path)
  // Paths are relative to the file that holds them, which merging would forget.
  const beside = (file?: string | null) => file && resolve(dirname(path), file)
  for (const { cluster } of config.clusters)
    if (cluster) cluster['certificate-authority'] = beside(cluster['certificate-authority'])
  for (const { user } of config.users) {
    if (!user) continue
    for (const field of ['client-certificate', 'client-key', 'tokenFile'] as const) user[field] = beside(user[field])
    if (user.exec && /[/\\]/.test(user.exec.command)) user.exec.command = resolve(dirname(path), user.exec.command)
  }
  return config
}

function podKubeconfig(server: string, folder: string): Kubeconfig {
  const name = 'default'
  return {
    clusters: [{ name, cluster: { server, 'certificate-authority': join(folder, 'ca.crt') } }],
    users: [{ name, user: { tokenFile: join(folder, 'token') } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  }
}
