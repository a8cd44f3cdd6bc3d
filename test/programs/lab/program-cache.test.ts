import { existsSync } from 'node:fs'
import { lstat, lutimes, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { cached } from '../../../src/lab/programs/cache.ts'
import { attempt, run, startDaemon, waitFor } from '../../lab/index.ts'

const MODULE = new URL('../../../src/lab/programs/cache.ts', import.meta.url)

let dir: string
let cache: string
let lock: string
beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), 'cache-'))
  cache = join(dir, 'cache')
  lock = join(cache, 'entry.filling')
  vi.stubEnv('KUBEJOIN_CACHE', cache)
})
afterEach(() => vi.unstubAllEnvs())

/** Arguments for a Node that fills the entry by running `body`, and prints where the entry is. */
const filler = (body: string) => [
  '--input-type=module',
  '--eval',
  `import fs from 'node:fs'
   import { setTimeout as sleep } from 'node:timers/promises'
   import { cached } from '${MODULE}'
   console.log(await cached('entry', async (directory) => { ${body} }))`,
]
const fillHere = () => cached('entry', (directory) => writeFile(join(directory, 'whole'), ''))
const ageLock = () => lutimes(lock, 0, 0)

test('of several processes that want an entry at once, one makes it and all get it whole', async () => {
  const body = `fs.appendFileSync('fills', 'x'); await sleep(1000); fs.writeFileSync(directory + '/whole', '')`

  const printed = await Promise.all(Array.from({ length: 5 }, () => run(process.execPath, filler(body), { cwd: dir })))

  expect(new Set(printed).size).toBe(1)
  expect(await readdir(printed[0].trim())).toEqual(['whole'])
  expect(await readFile(join(dir, 'fills'), 'utf8')).toBe('x')
})

test('a slow download keeps its lock fresh', async () => {
  await cached('entry', async () => {
    const { mtimeMs } = await lstat(lock)
    await expect.poll(async () => (await lstat(lock)).mtimeMs, { timeout: 5000 }).toBeGreaterThan(mtimeMs)
  })
})

test('the half-made entry of a killed process is thrown away and made again', async () => {
  await attempt(process.execPath, filler(`process.kill(process.pid, 'SIGKILL')`))
  await ageLock()

  const entry = await fillHere()

  expect(await readdir(entry)).toEqual(['whole'])
  expect(await readdir(cache)).toEqual(['entry', basename(entry)])
})

test("a process that was suspended, and lost its lock, ends with the other's entry", async () => {
  const body = `fs.writeFileSync('begun', ''); process.kill(process.pid, 'SIGSTOP'); fs.writeFileSync(directory + '/late', '')`
  const sleeper = startDaemon(process.execPath, filler(body), { cwd: dir, log: join(dir, 'log') })
  onTestFinished(sleeper.stop)
  await waitFor('it to begin', () => existsSync(join(dir, 'begun')))
  await ageLock()

  const entry = await fillHere()
  const waking = setInterval(() => process.kill(sleeper.pid, 'SIGCONT'), 50)
  await sleeper.exited.finally(() => clearInterval(waking))

  expect(await readFile(join(dir, 'log'), 'utf8')).toContain(`${entry}\n`)
  expect(await readdir(cache)).toEqual(['entry', basename(entry)])
})

test('an entry whose directory was deleted is made again', async () => {
  await rm(await fillHere(), { recursive: true })
  expect(await readdir(await fillHere())).toEqual(['whole'])
})

test('a lock that cannot be taken is an error, and not an endless wait', async () => {
  await mkdir(cache)
  await writeFile(lock, '')
  await ageLock()
  await expect(fillHere()).rejects.toThrow('ENOTDIR')
})
