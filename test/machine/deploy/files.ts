// A lab can neither install from a registry nor pull a base image, so these copy the same files from this machine.

import { createHash } from 'node:crypto'
import { cpSync, existsSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import lock from '../../../package-lock.json' with { type: 'json' }
import { NODE_IMAGE } from '../../../src/deploy/cluster/options.ts'
import { architecture } from '../../../src/lab/programs/kubernetes.ts'
import { DIST, loadPodImage, machineImage, run } from '../../lab/index.ts'
import { portableNode } from '../needs/deploy.ts'

export const ROOT = join(import.meta.dirname, '../../..')
const copy = (from, to) => cpSync(from, to, { recursive: true, dereference: true })

/** Puts Node in /usr/local under `root`, and gives the system's libraries that it also needs. */
async function placeNode(root: string) {
  const node = await portableNode()
  const libraries = (await run('ldd', [node])).match(/\/\S+(?= \(0x)/g)
  const own = libraries.filter((path) => path.startsWith(dirname(node)))
  copy(node, join(root, 'usr/local/bin/node'))
  for (const path of own) copy(path, join(root, 'usr/local/lib', basename(path)))
  return libraries.filter((path) => !own.includes(path))
}

function placePackage(directory: string) {
  const dependencies = Object.keys(lock.packages).filter((path) => path && !lock.packages[path].dev)
  copy(DIST, join(directory, 'dist'))
  for (const path of ['package.json', ...dependencies])
    if (existsSync(join(ROOT, path))) copy(join(ROOT, path), join(directory, path))
}

/** What a global install leaves. */
export async function placeCommand(root: string) {
  await placeNode(root)
  placePackage(join(root, 'usr/local/lib/node_modules/kubejoin'))
  symlinkSync('../lib/node_modules/kubejoin/dist/cli.js', join(root, 'usr/local/bin/kubejoin'))
}

/** Writes an image archive with the Dockerfile's layout, user and entry point. */
export async function writeImage(name: string, archive: string, { withPackage = true } = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'image-'))
  const layer = join(cwd, 'layer')
  for (const library of await placeNode(layer)) copy(library, join(layer, library))
  copy(join((await machineImage()).root, 'bin/busybox'), join(layer, 'usr/local/bin/sleep'))
  if (withPackage) placePackage(join(layer, 'app'))
  await run('tar', ['-cf', 'layer.tar', '-C', 'layer', '.'], { cwd })

  const instruction = (word) => new RegExp(`^${word} (.*)`, 'm').exec(readFileSync(join(ROOT, 'Dockerfile'), 'utf8'))[1]
  const digest = createHash('sha256')
    .update(readFileSync(join(cwd, 'layer.tar')))
    .digest('hex')
  const documents = {
    'manifest.json': [{ Config: 'config.json', RepoTags: [name], Layers: ['layer.tar'] }],
    'config.json': {
      architecture,
      os: 'linux',
      rootfs: { type: 'layers', diff_ids: [`sha256:${digest}`] },
      config: {
        User: instruction('USER'),
        Entrypoint: JSON.parse(instruction('ENTRYPOINT')),
        Env: ['PATH=/usr/local/bin'],
      },
    },
  }
  for (const [file, value] of Object.entries(documents)) writeFileSync(join(cwd, file), JSON.stringify(value))
  await run('tar', ['-cf', archive, '--remove-files', 'layer.tar', ...Object.keys(documents)], { cwd })
}

/** Gives a node a stand-in for the stock Node image, under the name that `deploy cluster` asks for. It has a real `node`. */
export async function loadNodeImage(machine) {
  await writeImage('lab.test/node:stand-in', join(machine.root, 'var/lib/lab/node.tar'), { withPackage: false })
  const pinned = `${NODE_IMAGE.name.replace(/:[^/]*$/, '')}@${NODE_IMAGE.digest}`
  await machine.run('ctr --namespace k8s.io images import /var/lib/lab/node.tar')
  await machine.run(`ctr --namespace k8s.io images tag lab.test/node:stand-in ${pinned}`)
  await loadPodImage(machine)
}
