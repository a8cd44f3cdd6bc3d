import { randomBytes } from 'node:crypto'
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type Daemon, type RunOptions, run, startDaemon } from '../processes.ts'
import { findProgram } from '../programs/find.ts'
import { DEFAULT_KUBERNETES, etcdProgram, kubernetesProgram } from '../programs/kubernetes.ts'
import { waitFor } from '../wait.ts'
import { jsonApi, succeeded } from './api.ts'
import { API_SERVER_FLAGS, CONTROLLER_MANAGER_FLAGS, ETCD_FLAGS } from './flags.ts'
import { bindClusterAdmins, createKubeadmObjects, type Layout, writeCredentials } from './kubeadm.ts'
import { freePort } from './ports.ts'

export type ControlPlaneOptions = Partial<
  Pick<Layout, 'version' | 'nodeEndpoint' | 'certSANs' | 'keys' | 'clusterConfig' | 'kubeletConfig'>
> & {
  /** "bare" leaves out kubeadm's RBAC rules, cluster-info and ConfigMaps. */
  layout?: 'kubeadm' | 'bare'
  /** As kubeadm sets one up, and so slower: etcd waits for the disk, every default controller runs, and keys are RSA. */
  stock?: boolean
  apiServerFlags?: string[]
  controllerManagerFlags?: string[]
  bindAddress?: string
  port?: number
}

export type ControlPlane = Awaited<ReturnType<typeof launch>>

export const controlPlanePrograms = (version = DEFAULT_KUBERNETES) => [
  ...['kube-apiserver', 'kube-controller-manager', 'kubeadm', 'kubectl'].map((name) =>
    kubernetesProgram(name, version),
  ),
  etcdProgram,
]

/** Starts etcd, kube-apiserver and kube-controller-manager in a directory of their own, as any user. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const paths: Record<string, string> = {}
  const usePrograms = async (version?: string) => {
    for (const program of controlPlanePrograms(version)) paths[program.name] = await findProgram(program)
  }
  await usePrograms(options.version)
  const dir = await mkdtemp(join(tmpdir(), 'kubejoin-cluster-'))
  const daemons = new Map<string, Daemon>()
  const stop = async () => {
    await Promise.all([...daemons.values()].map((daemon) => daemon.stop()))
    await rm(dir, { recursive: true, force: true })
  }
  try {
    return await launch(options, { dir, daemons, stop, usePrograms, pathOf: (name) => paths[name] ?? name })
  } catch (error) {
    await stop()
    throw error
  }
}

type Workspace = {
  dir: string
  daemons: Map<string, Daemon>
  stop(): Promise<void>
  usePrograms(version: string): Promise<void>
  pathOf(name: string): string
}

async function launch(options: ControlPlaneOptions, { dir, daemons, stop, usePrograms, pathOf }: Workspace) {
  const { version = DEFAULT_KUBERNETES, nodeEndpoint = '192.0.2.1:6443', bindAddress = '127.0.0.1' } = options
  const port = options.port ?? (await freePort())
  const server = `https://127.0.0.1:${port}`
  const kubeconfig = join(dir, 'super-admin.conf')
  const env = { KUBECONFIG: kubeconfig, KUBECACHEDIR: join(dir, 'kubectl-cache'), KUBERC: 'off' }
  const client =
    (name: string) =>
    (args: string[], options: RunOptions = {}) =>
      run(pathOf(name), args, { ...options, env: { ...env, ...options.env } })
  const kubeadm = client('kubeadm')
  const start = (name: string, flags: string[]) => {
    // Memory is cheaper here than the collector's time.
    const settings = { cwd: dir, log: join(dir, `${name}.log`), env: options.stock ? undefined : { GOGC: '300' } }
    daemons.set(name, startDaemon(pathOf(name), flags, settings))
  }

  start('etcd', options.stock ? ETCD_FLAGS : [...ETCD_FLAGS, '--unsafe-no-fsync'])
  const layout: Layout = {
    certSANs: [],
    keys: options.stock ? 'rsa' : 'ecdsa',
    ...options,
    dir,
    version,
    server,
    nodeEndpoint,
    kubeadm,
  }
  await writeCredentials(layout)
  const adminToken = randomBytes(24).toString('hex')
  await writeFile(join(dir, 'tokens.csv'), `${adminToken},lab-admin,lab-admin,system:masters\n`)
  const ca = await readFile(join(dir, 'pki/ca.crt'), 'utf8')
  const api = jsonApi(server, ca, adminToken)

  const until = (what: string, path: string) =>
    waitFor(what, () => succeeded(api('GET', path)), { guard: () => daemons.forEach((d) => void d.assertRunning()) })
  const stopApiServer = async () => daemons.get('kube-apiserver')?.stop()
  const restartApiServer = async (flags = options.apiServerFlags ?? []) => {
    await stopApiServer()
    // The API server refuses to start if a plugin is both enabled and disabled.
    const usual = API_SERVER_FLAGS.filter((flag) => !flags.includes(flag.replace('--enable-', '--disable-')))
    start('kube-apiserver', [...usual, `--bind-address=${bindAddress}`, `--secure-port=${port}`, ...flags])
    await until('the API server', '/readyz')
  }

  await restartApiServer()
  await until('the system namespaces', '/api/v1/namespaces/kube-public')
  const controllers = options.stock ? ['--controllers=*'] : []
  start('kube-controller-manager', [
    ...CONTROLLER_MANAGER_FLAGS,
    ...controllers,
    ...(options.controllerManagerFlags ?? []),
  ])
  await bindClusterAdmins(api)
  if (options.layout !== 'bare') await createKubeadmObjects(layout, api)
  await until('the controller manager', '/api/v1/namespaces/kube-system/configmaps/kube-root-ca.crt')
  await until('the controller manager', '/api/v1/namespaces/default/serviceaccounts/default')

  return {
    server,
    nodeEndpoint,
    ca,
    kubeconfig,
    adminToken,
    dir,
    api,
    kubectl: client('kubectl'),
    kubeadm,
    pathOf,
    pidOf: (name: string) => daemons.get(name)?.pid,
    stopApiServer,
    restartApiServer,
    /** Starts another version's API server on the same data. */
    async upgrade(to: string) {
      await usePrograms(to)
      await restartApiServer()
    },
    stop,
  }
}
