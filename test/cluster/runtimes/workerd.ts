// The Worker's bundle in a workerd of its own, with none of wrangler's helpers beside it, so that its CPU time can be read.
import { existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { unstable_readConfig as readConfig } from 'wrangler'
import { freePort, run, startDaemon, waitFor } from '../../lab/index.ts'
import { ROOT, WRANGLER, wranglerVariables } from './deploy.ts'

const WORKERD = createRequire(WRANGLER)('workerd').default
const quote = JSON.stringify

/** What `wrangler deploy` would upload, and what it says of it. */
export async function bundleWorker(...entry: string[]) {
  const dir = mkdtempSync(join(tmpdir(), 'worker-'))
  const args = [WRANGLER, 'deploy', ...entry, '--dry-run', '--outdir', dir]
  return { dir, output: await run(process.execPath, args, { cwd: ROOT, env: wranglerVariables(dir) }) }
}

export async function startWorkerd(dir, { main = 'worker.js', variables = {}, trust = '' } = {}) {
  const config = readConfig({ config: join(ROOT, 'wrangler.toml') })
  const texts = readdirSync(dir).filter((name) => name.endsWith('.sh'))
  const modules = [
    `(name = ${quote(main)}, esModule = embed ${quote(main)})`,
    ...texts.map((name) => `(name = ${quote(name)}, text = embed ${quote(name)})`),
  ]
  const bindings = Object.entries(variables).map(([name, text]) => `(name = ${quote(name)}, text = ${quote(text)})`)
  const address = `127.0.0.1:${await freePort()}`
  const file = join(dir, 'config.capnp')
  writeFileSync(
    file,
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "main", worker = (
          modules = [${modules}], bindings = [${bindings}],
          compatibilityDate = ${quote(config.compatibility_date)}, compatibilityFlags = ${quote(config.compatibility_flags)})),
        (name = "internet", network = (allow = ["local"], tlsOptions = (trustedCertificates = [${trust && quote(trust)}])))],
      sockets = [(name = "http", address = "${address}", service = "main")]);`,
  )
  const daemon = startDaemon(WORKERD, ['serve', file], { log: join(dir, 'workerd.log') })
  const url = `http://${address}`
  await waitFor('workerd', async () => (await fetch(`${url}/healthz`)).text(), { guard: daemon.assertRunning })
  return { url, cpuMs: () => cpuMs(daemon.pid), stop: daemon.stop }
}

/** The CPU time of a process so far. Unlike a profile, it leaves out the time that other processes took from it. */
export async function cpuMs(pid) {
  const threads = `/proc/${pid}/task`
  if (!existsSync(threads)) {
    const [minutes, seconds] = (await run('ps', ['-o', 'time=', '-p', String(pid)])).split(':')
    return (minutes * 60 + Number(seconds)) * 1000
  }
  const nanoseconds = (thread) => Number.parseInt(readFileSync(join(threads, thread, 'schedstat'), 'utf8'), 10)
  return readdirSync(threads).reduce((sum, thread) => sum + nanoseconds(thread) / 1e6, 0)
}

/** What workerd spends up to its first answer, with the bundle and with an empty Worker. */
export async function startUpCpuMs(dir) {
  writeFileSync(join(dir, 'empty.js'), 'export default { fetch: () => new Response("ok") }')
  async function cost(main) {
    const workerd = await startWorkerd(dir, { main })
    return workerd.cpuMs().finally(workerd.stop)
  }
  return { bundle: await cost('worker.js'), empty: await cost('empty.js') }
}
