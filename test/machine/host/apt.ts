import { createHash } from 'node:crypto'
import { copyFile, mkdir, mkdtemp, readdir, readFile, realpath, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import type { Debian } from '../../../src/lab/machines/image.ts'
import { architecture } from '../../../src/lab/programs/kubernetes.ts'
import {
  CONTAINERD_CONFIG,
  findProgram,
  KUBEADM_DROP_IN,
  KUBELET_UNIT,
  kubernetesProgram,
  machineImage,
  run,
} from '../../lab/index.ts'

export const SQOP = { name: 'sqop', debian: 'sqop' }

const sha256 = (data) => createHash('sha256').update(data).digest('hex')

export async function signingKey() {
  const sqop = await findProgram(SQOP)
  const file = join(await mkdtemp(join(tmpdir(), 'key-')), 'secret')
  await writeFile(file, await run(sqop, ['generate-key', 'lab@example.com']))
  return {
    publicKey: await run(sqop, ['extract-cert'], { input: await readFile(file) }),
    sign: (text: string) => run(sqop, ['sign', file], { input: text }),
  }
}

export async function buildDeb(directory: string, name: string, version: string, files = {}, depends = '') {
  const tree = await mkdtemp(join(tmpdir(), 'deb-'))
  const control = `Package: ${name}\nVersion: ${version}\nArchitecture: all\nMaintainer: lab\nDepends: ${depends}\nDescription: ${name}\n`
  for (const [path, content] of Object.entries({ ...files, '/DEBIAN/control': control })) {
    await mkdir(dirname(join(tree, path)), { recursive: true })
    await writeFile(join(tree, path), content, { mode: path.includes('/bin/') ? 0o755 : 0o644 })
  }
  await run('chmod', ['755', tree])
  await mkdir(directory, { recursive: true })
  await run('dpkg-deb', ['-Znone', '--build', tree, join(directory, `${name}_${version}.deb`)])
  await rm(tree, { recursive: true })
}

/** Makes a directory of packages into a signed repository: a flat one, or one whose `suite` has the component "stable". */
export async function publish(directory: string, key, suite?: string) {
  let packages = ''
  for (const file of (await readdir(directory)).filter((name) => name.endsWith('.deb'))) {
    const data = await readFile(join(directory, file))
    const control = await run('dpkg-deb', ['--field', join(directory, file)])
    packages += `${control}Filename: ${file}\nSize: ${data.length}\nSHA256: ${sha256(data)}\n\n`
  }
  const [base, index] = suite ? [`dists/${suite}/`, `stable/binary-${architecture}/Packages`] : ['', 'Packages']
  const release = `${suite ? `Suite: ${suite}\n` : ''}Date: ${new Date().toUTCString()}\nSHA256:\n ${sha256(packages)} ${Buffer.byteLength(packages)} ${index}\n`
  const files = {
    [base + index]: packages,
    [`${base}Release`]: release,
    [`${base}Release.gpg`]: await key.sign(release),
    [suite ? 'gpg' : 'Release.key']: key.publicKey,
  }
  await mkdir(dirname(join(directory, base + index)), { recursive: true })
  for (const [name, text] of Object.entries(files)) await writeFile(join(directory, name), text)
}

export const programBytes = async (name: string, minor = '1.34') =>
  readFile(await realpath(await findProgram(kubernetesProgram(name, minor))))

const PACKAGE_FILES = {
  kubelet: { '/usr/lib/systemd/system/kubelet.service': KUBELET_UNIT },
  kubeadm: { '/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf': KUBEADM_DROP_IN },
}

// As in the Kubernetes project's own packages, which do not ask for conntrack.
const DEPENDS = { kubelet: 'iptables, kubernetes-cni, mount, util-linux' }

/**
 * `kubernetes/` is laid out as the Kubernetes project's repository, with the real programs at `release` and empty
 * packages of a later patch. `os/` stands for the system's own, with Debian's containerd and iptables.
 */
export async function buildRepositories(release: string, debian?: Debian, otherDebs?: string) {
  const { root: system, debs: ownDebs } = await machineImage(debian)
  const debs = otherDebs ?? ownDebs
  const root = await mkdtemp(join(tmpdir(), 'repositories-'))
  const key = await signingKey()
  const minor = release.replace(/\.\d+$/, '')
  const [kubernetes, os] = [join(root, `kubernetes/v${minor}/deb`), join(root, 'os')]
  for (const [name, files] of Object.entries(PACKAGE_FILES)) {
    const program = { [`/usr/bin/${name}`]: await programBytes(name, minor) }
    await buildDeb(kubernetes, name, `${release}-1.1`, { ...files, ...program }, DEPENDS[name])
    await buildDeb(kubernetes, name, `${minor}.99-1.1`)
  }
  const plugins = {}
  for (const name of ['bridge', 'host-local', 'loopback', 'portmap'])
    plugins[`/opt/cni/bin/${name}`] = await readFile(join(system, 'usr/lib/cni', name))
  await buildDeb(kubernetes, 'kubernetes-cni', '1.7.1-1.1', plugins)
  await buildDeb(os, 'rack-tools', '1.0', { '/usr/bin/rack-number': '#!/bin/sh\necho 7\n' })
  for (const file of await readdir(debs)) await copyFile(join(debs, file), join(os, file.replace(/[~+%]/g, '-')))
  for (const directory of [kubernetes, os]) await publish(directory, key)
  return { root, key }
}

/** The fields of a grant whose bare machines install all from those repositories. */
export const installingFrom = (mirror, repositories) => ({
  caCertificates: [mirror.ca],
  repositories: { kubernetes: { url: `${mirror.url}/kubernetes` } },
  files: [
    { path: '/etc/apt/keyrings/os.asc', content: repositories.key.publicKey },
    {
      path: '/etc/apt/sources.list.d/os.list',
      content: `deb [signed-by=/etc/apt/keyrings/os.asc] ${mirror.url}/os/ /\n`,
    },
    {
      path: '/etc/containerd/config.toml',
      content: `${CONTAINERD_CONFIG}[plugins."io.containerd.grpc.v1.cri".cni]\n  bin_dir = "/usr/lib/cni"\n`,
    },
  ],
})
