import { mkdtempSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { NAMESPACE, SERVICE_CA_SECRET, SETTINGS_CONFIG_MAP } from '../model/names.ts'
import { jsonApi, succeeded } from './control-plane/api.ts'
import { freePort } from './control-plane/ports.ts'
import type { ControlPlane } from './control-plane/start.ts'
import { LAB_ADDRESS, labId } from './machines/isolate.ts'
import { attempt, type Daemon, type RunOptions, run, startDaemon } from './processes.ts'
import { waitFor } from './wait.ts'

export type ServiceOptions = {
  host?: string
  port?: number
  installFlags?: string[]
  serveFlags?: string[]
  /** The CA to trust, when the flags give the service a certificate that is not its own. */
  ca?: string
}
export type Service = Awaited<ReturnType<typeof installService>>

const SETTINGS = `/api/v1/namespaces/${NAMESPACE}/configmaps/${SETTINGS_CONFIG_MAP}`
const CA_SECRET = `/api/v1/namespaces/${NAMESPACE}/secrets/${SERVICE_CA_SECRET}`

/** Installs kubejoin in a throwaway cluster by running the command at `entry`, as a user would. */
export async function installService(entry: string, plane: ControlPlane, options: ServiceOptions = {}) {
  const { host = labId() ? LAB_ADDRESS : '127.0.0.1', port = await freePort() } = options
  const url = `https://${host}:${port}`
  // The user's own settings must not steer these commands to a real cluster or service.
  const theirs = Object.keys(process.env).filter((name) => /^KUBEJOIN_|_proxy$/i.test(name))
  const env = { ...Object.fromEntries(theirs.map((name) => [name, undefined])), KUBECONFIG: plane.kubeconfig }
  const through =
    <T>(runner: (program: string, args: string[], options: RunOptions) => T) =>
    (args: string[], more: RunOptions = {}) =>
      runner(process.execPath, [entry, ...args], { ...more, env: { ...env, ...more.env } })
  const cli = through(run)

  // A test may have installed it with a made-up address, which the doctor must not call.
  const before = (await plane.api('GET', SETTINGS)).body.data?.url
  await cli([
    'install',
    '--url',
    url,
    ...(before && before !== url ? ['--forget-url', before] : []),
    ...(options.installFlags ?? []),
  ])
  const ca = options.ca ?? atob((await succeeded(plane.api('GET', CA_SECRET))).data['tls.crt'])
  const api = jsonApi(url, ca)
  const log = join(mkdtempSync(join(plane.dir, 'service-')), 'serve.log')
  let daemon: Daemon | undefined

  return {
    url,
    ca,
    api,
    cli,
    attempt: through(attempt),
    pid: () => daemon?.pid,
    log: () => readFileSync(log, 'utf8'),
    async serve(): Promise<void> {
      const args = [entry, 'serve', '--listen', `${host}:${port}`, ...(options.serveFlags ?? [])]
      daemon = startDaemon(process.execPath, args, { log, env })
      await waitFor('kubejoin to serve', () => succeeded(api('GET', '/readyz')), { guard: daemon.assertRunning })
    },
    stop: async () => daemon?.stop(),
  }
}
