import { readFileSync, writeFileSync } from 'node:fs'
import { mkdtemp, rm } from 'node:fs/promises'
import { createServer } from 'node:https'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { sha256Hex } from '../../../src/lib/certificates.ts'
import { type ControlPlane, LAB_ADDRESS, run, succeeded } from '../../lab/index.ts'
import { serveHttps } from '../host/servers.ts'

/** A stand-in program's text, which reports `version`. */
export const standIn = (file: string, version = '') =>
  readFileSync(new URL(file, import.meta.url), 'utf8').replace('@VERSION@', version)

/** What a machine needs before any stand-in can run on it. */
export const STAND_IN_FILES = { '/usr/lib/python3/dist-packages/stand_in.py': standIn('stand_in.py') }

/** A gzipped archive of executable files. */
export async function archive(files: Record<string, string | Buffer>): Promise<Buffer> {
  const cwd = await mkdtemp(join(tmpdir(), 'archive-'))
  for (const [path, input] of Object.entries(files))
    await run('sh', ['-c', 'mkdir -p "$(dirname "$1")" && cat >"$1" && chmod 755 "$1"', 'sh', path], { cwd, input })
  await run('tar', ['-czf', 'archive', ...Object.keys(files)], { cwd })
  const bytes = readFileSync(join(cwd, 'archive'))
  await rm(cwd, { recursive: true })
  return bytes
}

export const ARCH = process.arch === 'x64' ? 'amd64' : 'arm64'

const RKE2_UNITS = Object.fromEntries(
  ['agent', 'server'].map((command) => [
    `lib/systemd/system/rke2-${command}.service`,
    `[Service]\nType=notify\nExecStart=/usr/local/bin/rke2 ${command}\nRestart=always\nRestartSec=2\nTimeoutStartSec=0\n[Install]\nWantedBy=multi-user.target\n`,
  ]),
)

/** A mirror of GitHub's releases. */
export async function startReleaseMirror() {
  const files = new Map<string, string | Buffer>()
  const server = await serveHttps(LAB_ADDRESS, ({ url }, response) => {
    const file = files.get(decodeURIComponent(url))
    response.writeHead(file ? 200 : 404).end(file)
  })
  /** Gives the file's path. Its checksum follows that of another file whose name starts with the same letters. */
  function publish(repository, version, name, content, checksums, mark = ' ') {
    const base = `/${repository}/releases/download/${version}`
    files.set(`${base}/${name}`, content)
    files.set(`${base}/${checksums}`, `${'0'.repeat(64)} ${mark}${name}.exe\n${sha256Hex(content)} ${mark}${name}\n`)
    return `${base}/${name}`
  }
  const publishK0s = (release) =>
    publish('k0sproject/k0s', release, `k0s-${release}-${ARCH}`, standIn('k0s.py', release), 'sha256sums.txt', '*')
  async function publishRke2(release, program: string | Buffer = standIn('agent.py', release)) {
    const content = await archive({ 'bin/rke2': program, ...RKE2_UNITS })
    publish('rancher/rke2', release, `rke2.linux-${ARCH}.tar.gz`, content, `sha256sum-${ARCH}.txt`)
  }
  async function publishCniPlugins() {
    for (const [repository, release, name, program] of [
      ['flannel-io/cni-plugin', 'v1.7.1-flannel1', 'cni-plugin-flannel', `flannel-${ARCH}`],
      ['containernetworking/plugins', 'v1.8.0', 'cni-plugins', './portmap'],
    ]) {
      const file = `${name}-linux-${ARCH}-${release}.tgz`
      publish(repository, release, file, await archive({ [program]: '#!/bin/sh\n' }), `${file}.sha256`)
    }
  }
  return { ...server, files, publish, publishK0s, publishRke2, publishCniPlugins }
}

/** A kubeconfig with a node's certificate, as a server that signs them itself would give. */
export async function nodeKubeconfig(plane: ControlPlane, name: string) {
  const file = join(plane.dir, 'node-kubeconfig.yaml')
  const config = readFileSync(join(plane.dir, 'init.yaml'), 'utf8')
  writeFileSync(file, config.replace(/^certificatesDir: .*/m, `certificatesDir: ${join(plane.dir, 'pki')}`))
  const subject = ['--client-name', `system:node:${name}`, '--org', 'system:nodes']
  return plane.kubeadm(['kubeconfig', 'user', '--config', file, ...subject])
}

export const SERVER_PASSWORD = 'password-of-the-servers'

/** Stands in for the server side of k3s or RKE2 until the test ends. The real API server judges each token. */
export function startSupervisor(plane: ControlPlane, program: string, port: number) {
  const state = { passwords: new Map<string, string>(), admitted: [], ready: true, deletedAddOns: [] }
  const nodeNames = async () =>
    (await succeeded(plane.api('GET', '/api/v1/nodes'))).items.map(({ metadata }) => metadata.name)
  // A password goes with its Node.
  let registered: string[] = []
  const forgetting = setInterval(async () => {
    const present = await nodeNames().catch(() => registered)
    for (const name of registered) if (!present.includes(name)) state.passwords.delete(name)
    registered = present
  }, 500)
  onTestFinished(() => clearInterval(forgetting))
  async function answer({ url, headers, socket }): Promise<[number, string?]> {
    if (url === '/cacerts') return [200, plane.ca]
    if (url === `/v1-${program}/readyz`) return [state.ready ? 200 : 503]
    const isServer = headers.authorization === `Basic ${btoa(`server:${SERVER_PASSWORD}`)}`
    if (isServer && url === `/v1-${program}/server-bootstrap`) return [200, "the cluster's keys"]
    if (isServer && url === '/stand-in/delete') {
      state.deletedAddOns.push(...headers['add-ons'].split(','))
      return [200]
    }
    if (url !== `/v1-${program}/client-kubelet.crt`) return [401]
    const [name, password] = ['name', 'password'].map((field) => headers[`${program}-node-${field}`])
    if (isServer) return [200, await nodeKubeconfig(plane, name)]
    if (socket.authorized) {
      // A node's certificate counts only while its Node exists.
      const known =
        socket.getPeerCertificate().subject.CN === `system:node:${name}` && (await nodeNames()).includes(name)
      return known ? [200, await nodeKubeconfig(plane, name)] : [401]
    }
    const review = { spec: { token: headers.authorization.replace('Bearer ', '') } }
    const { user } = (await succeeded(plane.api('POST', '/apis/authentication.k8s.io/v1/tokenreviews', review))).status
    if (!user?.groups?.includes('system:bootstrappers')) return [401]
    if ((state.passwords.get(name) ?? password) !== password) return [403]
    state.passwords.set(name, password)
    const kubeconfig = await nodeKubeconfig(plane, name)
    state.admitted.push(user.username)
    return [200, kubeconfig]
  }
  const [cert, key] = ['crt', 'key'].map((end) => readFileSync(join(plane.dir, `pki/apiserver.${end}`)))
  const server = createServer(
    { cert, key, ca: plane.ca, requestCert: true, rejectUnauthorized: false },
    async (request, response) => {
      const [status, body] = await answer(request as any).catch((): [number] => [500])
      response.writeHead(status).end(body)
    },
  ).listen(port, LAB_ADDRESS)
  onTestFinished(() => server.close().closeAllConnections())
  return state
}
