import { createHash } from 'node:crypto'
import { copyFile, mkdir, mkdtemp, readdir, readFile, realpath, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { findProgram, KUBEADM_DROP_IN, KUBELET_UNIT, kubernetesProgram, machineImage, run } from '../../lab/index.ts'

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

export async function buildDeb(directory: string, name: string, version: string, files = {}) {
  const tree = await mkdtemp(join(tmpdir(), 'deb-'))
  const control = `Package: ${name}\nVersion: ${version}\nArchitecture: all\nMaintainer: lab\nDescription: ${name}\n`
  for (const [path, content] of Object.entries({ ...files, '/DEBIAN/control': control })) {
    await mkdir(dirname(join(tree, path)), { recursive: true })
    await writeFile(join(tree, path), content, { mode: path.includes('/bin/') ? 0o755 : 0o644 })
  }
  await run('chmod', ['755', tree])
  await mkdir(directory, { recursive: true })
  await run('dpkg-deb', ['-Znone', '--build', tree, join(directory, `${name}_${version}.deb`)])
  await rm(tree, { recursive: true })
}

/** Makes a directory of packages into a flat, signed repository. */
export async function publish(directory: string, key) {
  let packages = ''
  for (const file of (await readdir(directory)).filter((name) => name.endsWith('.deb'))) {
    const data = await readFile(join(directory, file))
    const control = await run('dpkg-deb', ['--field', join(directory, file)])
    packages += `${control}Filename: ${file}\nSize: ${data.length}\nSHA256: ${sha256(data)}\n\n`
  }
  const release = `Date: ${new Date().toUTCString()}\nSHA256:\n ${sha256(packages)} ${Buffer.byteLength(packages)} Packages\n`
  const files = {
    Packages: packages,
    Release: release,
    'Release.gpg': await key.sign(release),
    'Release.key': key.publicKey,
  }
  for (const [name, text] of Object.entries(files)) await writeFile(join(directory, name), text)
}

export const programBytes = async (name: string) =>
  readFile(await realpath(await findProgram(kubernetesProgram(name, '1.34'))))

/**
 * `kubernetes/` is laid out as the Kubernetes project's repository, with the real programs at `release` and empty
 * packages of a later patch. `os/` stands for the system's own, with Debian's containerd.
 */
export async function buildRepositories(release: string) {
  const root = await mkdtemp(join(tmpdir(), 'repositories-'))
  const key = await signingKey()
  const [kubernetes, os] = [join(root, 'kubernetes/v1.34/deb'), join(root, 'os')]
  const units = {
    kubelet: { '/usr/lib/systemd/system/kubelet.service': KUBELET_UNIT },
    kubeadm: { '/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf': KUBEADM_DROP_IN },
  }
  for (const [name, unit] of Object.entries(units)) {
    await buildDeb(kubernetes, name, `${release}-1.1`, { ...unit, [`/usr/bin/${name}`]: await programBytes(name) })
    await buildDeb(kubernetes, name, '1.34.99-1.1')
  }
  await buildDeb(os, 'rack-tools', '1.0', { '/usr/bin/rack-number': '#!/bin/sh\necho 7\n' })
  const { debs } = await machineImage()
  for (const file of await readdir(debs)) await copyFile(join(debs, file), join(os, file.replace(/[~+%]/g, '-')))
  for (const directory of [kubernetes, os]) await publish(directory, key)
  return { root, key }
}
