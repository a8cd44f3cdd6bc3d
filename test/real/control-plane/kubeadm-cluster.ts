// A cluster that `kubeadm init` makes in a lab machine, with a load balancer before it.
import { createHash } from 'node:crypto'
import { copyFile, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { connect, createServer, type Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { parse, stringify } from 'yaml'
import { KUBELET_CONFIG } from '../../../src/lab/control-plane/kubeadm.ts'
import { LOAD_POD_IMAGE } from '../../../src/lab/machines/guest-files.ts'
import { cached } from '../../../src/lab/programs/cache.ts'
import { debianBin } from '../../../src/lab/programs/debian.ts'
import { architecture, etcdProgram, kubernetesRelease } from '../../../src/lab/programs/kubernetes.ts'
import {
  boot,
  findProgram,
  jsonApi,
  kubernetesProgram,
  LAB_ADDRESS,
  run,
  startDaemon,
  waitForReady,
} from '../../lab/index.ts'

export const VERSION = `v${kubernetesRelease('1.34')}`
const ETCD_TAG = '3.5.16-0'
const ARCHIVE = '/var/lib/lab/control-plane.tar'
export const LOAD_IMAGES = `${LOAD_POD_IMAGE} && ctr --namespace k8s.io images import ${ARCHIVE}`

/** One image under all the names that kubeadm asks for. Like the real ones, it has no shell. */
export async function controlPlaneImage(): Promise<string> {
  const directory = await cached(`control-plane-image-${VERSION}`, async (directory) => {
    const layer = join(directory, 'layer')
    const add = async (from: string, to = from) => {
      await mkdir(dirname(join(layer, to)), { recursive: true })
      await copyFile(from, join(layer, to))
    }
    for (const name of ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'])
      await add(await findProgram(kubernetesProgram(name)), `/usr/local/bin/${name}`)
    const etcd = join(await debianBin(etcdProgram.debian), '../root/usr/bin')
    for (const name of ['etcd', 'etcdctl']) await add(join(etcd, name), `/usr/local/bin/${name}`)
    for (const library of (await run('ldd', [join(etcd, 'etcd')])).match(/\/\S+/g)) await add(library)
    await run('tar', ['-cf', 'layer.tar', '-C', 'layer', '.'], { cwd: directory })

    const kubeadm = await findProgram(kubernetesProgram('kubeadm'))
    const names = (await run(kubeadm, ['config', 'images', 'list', '--kubernetes-version', VERSION])).trim().split('\n')
    const RepoTags = [...names.filter((name) => !/pause|etcd/.test(name)), `registry.k8s.io/etcd:${ETCD_TAG}`]
    const digest = createHash('sha256')
      .update(await readFile(join(directory, 'layer.tar')))
      .digest('hex')
    const rootfs = { type: 'layers', diff_ids: [`sha256:${digest}`] }
    const config = { architecture, os: 'linux', rootfs, config: { Env: ['PATH=/usr/local/bin', 'GOGC=300'] } }
    await writeFile(join(directory, 'config.json'), JSON.stringify(config))
    await writeFile(
      join(directory, 'manifest.json'),
      JSON.stringify([{ Config: 'config.json', RepoTags, Layers: ['layer.tar'] }]),
    )
    await run('tar', ['-cf', 'image.tar', 'manifest.json', 'config.json', 'layer.tar'], { cwd: directory })
    for (const part of ['layer', 'layer.tar']) await rm(join(directory, part), { recursive: true })
  })
  return join(directory, 'image.tar')
}

/** Boots a machine that has the control plane's images on its disk. `LOAD_IMAGES` gives them to its runtime. */
export const bootWithImages = async (options) =>
  boot({ ...options, files: { [ARCHIVE]: await readFile(await controlPlaneImage()), ...options.files } })

/** Sends each connection to the first API server that is ready, and cuts those to one that no longer is. */
function loadBalancer(addresses: string[], port: number) {
  const self = { ca: undefined as string | undefined, stop }
  const ready = new Set([addresses[0]])
  const open = new Map<Socket, string>()
  const server = createServer((client) => {
    const address = addresses.find((one) => ready.has(one)) ?? addresses[0]
    const backend = connect(port, address)
    open.set(client, address)
    client.on('error', () => {}).on('close', () => open.delete(client) && backend.destroy())
    backend.on('error', () => client.destroy())
    client.pipe(backend).pipe(client)
  }).listen(6443, LAB_ADDRESS)
  const check = async (address: string) => {
    const answer = await jsonApi(`https://${address}:${port}`, self.ca)('GET', '/readyz').catch(() => undefined)
    if (answer?.status === 200) return ready.add(address)
    ready.delete(address)
    if (!answer) for (const [client, to] of open) if (to === address) client.destroy()
  }
  const timer = setInterval(() => self.ca && addresses.forEach(check), 2000)
  function stop() {
    clearInterval(timer)
    server.close()
    for (const client of open.keys()) client.destroy()
  }
  return self
}

const args = (flags: object) => Object.entries(flags).map(([name, value]) => ({ name, value }))
// Several control planes share a few cores here, so every timeout is longer than usual.
const PATIENT = { extraArgs: args({ 'leader-elect-lease-duration': '50s', 'leader-elect-renew-deadline': '45s' }) }
const ETCD_FLAGS = { 'heartbeat-interval': '500', 'election-timeout': '5000', 'unsafe-no-fsync': 'true' }

/** `addresses` are those of all control-plane machines to come, the first one's first. The result stands in for a lab control plane. */
export async function initCluster(addresses: string[], clusterConfig = {}, files = {}, bindPort = 6443) {
  const balancer = loadBalancer(addresses, bindPort)
  const apiVersion = 'kubeadm.k8s.io/v1beta4'
  const documents = [
    {
      apiVersion,
      kind: 'InitConfiguration',
      localAPIEndpoint: { bindPort },
      nodeRegistration: { ignorePreflightErrors: ['all'] },
      skipPhases: ['addon', 'show-join-command'],
    },
    {
      apiVersion,
      kind: 'ClusterConfiguration',
      kubernetesVersion: VERSION,
      controlPlaneEndpoint: `${LAB_ADDRESS}:6443`,
      encryptionAlgorithm: 'ECDSA-P256',
      controllerManager: PATIENT,
      scheduler: PATIENT,
      etcd: { local: { imageTag: ETCD_TAG, extraArgs: args(ETCD_FLAGS) } },
      ...clusterConfig,
    },
    KUBELET_CONFIG,
  ]
  const first = await bootWithImages({
    name: 'cp1',
    userData: '#cloud-config\n{}',
    interfaces: [[`${addresses[0]}/24`]],
    files: { '/root/init.yaml': documents.map((one) => stringify(one)).join('---\n'), ...files },
  })
  await first.waitForCloudInit()
  await first.run(`${LOAD_IMAGES} && systemctl enable kubelet && kubeadm init --config /root/init.yaml`, {
    timeout: 600_000,
  })

  const dir = await mkdtemp(join(tmpdir(), 'kubeadm-cluster-'))
  const kubeconfig = join(dir, 'admin.conf')
  await writeFile(kubeconfig, await first.read('/etc/kubernetes/admin.conf'))
  const { clusters, users } = parse(await readFile(kubeconfig, 'utf8'))
  const { server, 'certificate-authority-data': ca } = clusters[0].cluster
  const admin = { cert: atob(users[0].user['client-certificate-data']), key: atob(users[0].user['client-key-data']) }
  balancer.ca = atob(ca)
  const api = (method, path, body?, options?) => jsonApi(server, balancer.ca)(method, path, body, options ?? admin)
  await waitForReady({ api }, first)
  return { first, api, server, ca: balancer.ca, dir, kubeconfig, stop: balancer.stop } as any
}

/** The members of the etcd that runs on this machine, such as `['cp1', 'cp2 (learner)']`. */
export async function etcdMembers(machine): Promise<string[]> {
  const pki = '/etc/kubernetes/pki/etcd'
  const answer = await machine.run(
    `curl -fsS -m 20 --cacert ${pki}/ca.crt --cert ${pki}/healthcheck-client.crt --key ${pki}/healthcheck-client.key -d '{}' https://127.0.0.1:2379/v3/cluster/member/list`,
  )
  return JSON.parse(answer)
    .members.map(({ name = 'unstarted', isLearner }) => (isLearner ? `${name} (learner)` : name))
    .sort()
}

/** An etcd outside the cluster, with kubeadm's settings for it and the files that the first machine needs. */
export async function startExternalEtcd() {
  const dir = await mkdtemp(join(tmpdir(), 'external-etcd-'))
  const apiVersion = 'kubeadm.k8s.io/v1beta4'
  const documents = [
    {
      apiVersion,
      kind: 'InitConfiguration',
      localAPIEndpoint: { advertiseAddress: LAB_ADDRESS },
      nodeRegistration: { criSocket: 'unix:///none' },
    },
    { apiVersion, kind: 'ClusterConfiguration', kubernetesVersion: VERSION, certificatesDir: dir },
  ]
  await writeFile(join(dir, 'init.yaml'), documents.map((one) => stringify(one)).join('---\n'))
  for (const name of ['etcd-ca', 'etcd-server', 'apiserver-etcd-client'])
    await run(await findProgram(kubernetesProgram('kubeadm')), [
      'init',
      'phase',
      'certs',
      name,
      '--config',
      join(dir, 'init.yaml'),
    ])
  const url = `https://${LAB_ADDRESS}:2379`
  const flags = [
    ...['--data-dir=data', '--unsafe-no-fsync', `--listen-client-urls=${url}`, `--advertise-client-urls=${url}`],
    ...[
      '--cert-file=etcd/server.crt',
      '--key-file=etcd/server.key',
      '--trusted-ca-file=etcd/ca.crt',
      '--client-cert-auth',
    ],
  ]
  const { stop } = startDaemon(await findProgram(etcdProgram), flags, { cwd: dir, log: join(dir, 'etcd.log') })
  const sources = { caFile: 'etcd/ca.crt', certFile: 'apiserver-etcd-client.crt', keyFile: 'apiserver-etcd-client.key' }
  const [external, files]: any[] = [{ endpoints: [url] }, {}]
  for (const [field, source] of Object.entries(sources)) {
    external[field] = `/etc/etcd/${field}.pem`
    files[external[field]] = await readFile(join(dir, source))
  }
  return { config: { external }, files, stop }
}
