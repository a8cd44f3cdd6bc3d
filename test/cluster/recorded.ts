// Puts what an earlier release stored into a cluster. The keys in the recordings have never guarded anything.
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { run, succeeded, waitFor } from '../lab/index.ts'

const FIXTURES = new URL('../fixtures/', import.meta.url)

export const RECORDINGS = readdirSync(FIXTURES).filter((name) => name.endsWith('.json'))

export const readRecording = (file: string) => JSON.parse(readFileSync(new URL(file, FIXTURES), 'utf8'))

const etcdctl = (plane, args: string[], input?: string) =>
  run(join(dirname(plane.pathOf('etcd')), 'etcdctl'), ['--endpoints=unix://etcd:1', ...args], { cwd: plane.dir, input })

// Passes and claims name uids, which the API server would replace. So our own kinds go straight into etcd.
async function store(plane, path: string, object) {
  const { name } = object.metadata
  if (path.startsWith('/apis/kubejoin.internal/')) {
    const key = `/registry/kubejoin.internal/${path.split('/').at(-1)}/kubejoin/${name}`
    await etcdctl(plane, ['put', key], JSON.stringify(object))
  } else {
    await plane.api('DELETE', `${path}/${name}`)
    await succeeded(plane.api('POST', path, object))
  }
  await waitFor(name, () => succeeded(plane.api('GET', `${path}/${name}`)))
}

/** kubejoin must be installed. */
export async function storeRecorded(plane, objects: Record<string, object[]>) {
  for (const [path, items] of Object.entries(objects)) for (const object of items) await store(plane, path, object)
}
