import { existsSync } from 'node:fs'
import { basename, join, resolve } from 'node:path'
import { onPath } from '../../src/lab/processes.ts'
import { architecture } from '../../src/lab/programs/kubernetes.ts'
import { type Release, releaseBin } from '../../src/lab/programs/release.ts'

/** `file` is the program's path in the release's archive. */
type Source = { variable: string; onPath?: string; release?: Release; file?: string }

function github(repository: string, version: string, file: string, checksums: string): Release {
  const base = `https://github.com/${repository}/releases/download/${version}`
  return { url: `${base}/${file}`, checksums: `${base}/${checksums}` }
}

const RKE2 = 'v1.34.3+rke2r1'
const SUMS = `sha256sum-${architecture}.txt`
const LIMA_ARCHIVE = `lima-2.2.0-Linux-${architecture === 'amd64' ? 'x86_64' : 'aarch64'}.tar.gz`

/** Where each of other projects' programs comes from. docs/testing.md lists the variables. */
const SOURCES = {
  k0s: {
    variable: 'KUBEJOIN_REAL_K0S',
    onPath: 'k0s',
    release: github('k0sproject/k0s', 'v1.34.3+k0s.0', `k0s-v1.34.3+k0s.0-${architecture}`, 'sha256sums.txt'),
  },
  k3s: {
    variable: 'KUBEJOIN_REAL_K3S',
    onPath: 'k3s',
    release: github('k3s-io/k3s', 'v1.34.3+k3s1', architecture === 'amd64' ? 'k3s' : 'k3s-arm64', SUMS),
  },
  rke2: {
    variable: 'KUBEJOIN_REAL_RKE2',
    onPath: 'rke2',
    release: github('rancher/rke2', RKE2, `rke2.linux-${architecture}`, SUMS),
  },
  "RKE2's images": {
    variable: 'KUBEJOIN_REAL_RKE2_IMAGES',
    release: github('rancher/rke2', RKE2, `rke2-images-core.linux-${architecture}.tar.zst`, SUMS),
  },
  limactl: {
    variable: 'KUBEJOIN_REAL_LIMACTL',
    onPath: 'limactl',
    release: github('lima-vm/lima', 'v2.2.0', LIMA_ARCHIVE, 'SHA256SUMS'),
    file: 'bin/limactl',
  },
  // The makers of these publish no file with a checksum.
  'cluster-autoscaler': { variable: 'KUBEJOIN_REAL_CLUSTER_AUTOSCALER', onPath: 'cluster-autoscaler' },
  "MicroK8s's cluster agent": { variable: 'KUBEJOIN_REAL_MICROK8S_AGENT' },
  "MicroK8s's source": { variable: 'KUBEJOIN_REAL_MICROK8S_SOURCE' },
  Dex: { variable: 'KUBEJOIN_REAL_DEX', onPath: 'dex' },
  "MAAS's source": { variable: 'KUBEJOIN_REAL_MAAS_SOURCE' },
  "Talos's source": { variable: 'KUBEJOIN_REAL_TALOS_SOURCE' },
} satisfies Record<string, Source>

/** The path of a real program: from its variable, else PATH, else its makers' release. */
export async function realProgram(name: keyof typeof SOURCES): Promise<string> {
  const { variable, onPath: command, release, file }: Source = SOURCES[name]
  const given = process.env[variable]
  if (given && !existsSync(given)) throw new Error(`${variable} names ${given}, which does not exist.`)
  const found = given || (command && onPath(command))
  if (found) return resolve(found)
  if (!release) throw new Error(`Cannot get ${name}. Set ${variable} to its path.`)
  try {
    return join(await releaseBin(release), file ?? basename(release.url))
  } catch (error) {
    throw new Error(`Cannot get ${name} (${(error as Error).message}). Set ${variable} to its path.`)
  }
}

/** What a test file needs, or undefined. Then the file skips its tests, and the run ends with a banner that says why. */
export const ifAtHand = <T>(needs: () => Promise<T>) => needs().catch(() => undefined)
