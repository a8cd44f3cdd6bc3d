import { isIP } from 'node:net'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { openStore } from '../../kubeconfig/store/store.ts'
import { hostPort } from '../../lib/addresses.ts'
import { DAY, parseDuration } from '../../lib/time.ts'
import { fileSource } from '../../runtimes/node/kubeconfig-files.ts'
import { type ListenAddress, parseListenAddress } from '../../runtimes/node/server.ts'
import { type ServeOptions, startService } from '../../runtimes/node/service.ts'
import { parseRanges } from '../../runtimes/shared/client-address.ts'
import { sourceInVariables } from '../../runtimes/shared/variables.ts'
import { UsageError } from '../io/exit.ts'
import { logTo } from '../io/log.ts'
import { remark } from '../io/output.ts'
import { examples, notEmpty } from '../options.ts'

export interface ServeFlags {
  listen?: ListenAddress
  everyPort?: boolean
  tlsCert?: string
  tlsKey?: string
  tlsSan?: string[]
  behindProxy?: boolean
  trustedProxy?: string[]
  metricsListen?: ListenAddress
  sweepEvery?: number
  maxRequests?: number
}

function invalid(fix: string): never {
  throw new InvalidArgumentError(fix)
}

const address = (text: string) => parseListenAddress(text) ?? invalid('Give HOST:PORT, [IPV6]:PORT or :PORT.')
const count = (text: string) => (/^[1-9]\d*$/.test(text) ? Number(text) : invalid('Give a whole number, 1 or more.'))
const interval = (text: string) =>
  parseDuration(text) <= DAY ? parseDuration(text) : invalid('Give a duration up to 1d, such as 5m, or 0.')
const ranges = (text: string, earlier: string[] = []) => [
  ...earlier,
  ...(parseRanges(notEmpty(text)) ?? invalid('Give an address or a CIDR range.')),
]
const names = (text: string, earlier: string[] = []) => [
  ...earlier,
  isIP(text) || /^(\*\.)?[\w.-]{1,253}$/.test(text) ? text : invalid('Give a DNS name or an IP address, with no port.'),
]

export const addServeFlags = (command: Command) =>
  command
    .option(
      '--listen <[host]:port>',
      "where to listen (default: the URL's port; 127.0.0.1:8080 behind a proxy)",
      address,
    )
    .option('--every-port', "with --listen: also listen on the URL's port, and on earlier ones of its host")
    .option('--tls-cert <file>', "a certificate to present in place of the service's own", notEmpty)
    .option('--tls-key <file>', 'its key', notEmpty)
    .addOption(
      new Option('--tls-san <name>', "another name for the service's own certificates (repeatable)")
        .argParser(names)
        .conflicts('tlsCert'),
    )
    .addOption(new Option('--behind-proxy', 'serve plain HTTP, as a proxy ends TLS').conflicts(['tlsCert', 'tlsSan']))
    .option('--trusted-proxy <cidr>', 'believe X-Forwarded-For from these addresses (repeatable)', ranges)
    .option('--metrics-listen <[host]:port>', 'serve Prometheus metrics there, at /metrics', address)
    .option('--sweep-every <duration>', 'how often to clean up; 0 for never (default: 5m)', interval)
    .option('--max-requests <n>', 'answer 503 beyond this many at once (default: 768)', count)

export function serveOptionsOf(flags: ServeFlags): Omit<ServeOptions, 'source' | 'log'> {
  const { listen, tlsCert: cert, tlsKey: key, behindProxy, metricsListen, maxRequests } = flags
  if (Boolean(cert) !== Boolean(key)) throw new UsageError('--tls-cert and --tls-key go together. Give both.')
  return {
    listen,
    everyPort: flags.everyPort,
    behindProxy,
    metricsListen,
    maxRequests,
    tlsFiles: cert && key ? { cert, key } : undefined,
    tlsNames: flags.tlsSan,
    trustedProxies: flags.trustedProxy,
    sweepEveryMs: flags.sweepEvery,
  }
}

/** Starts the service, which then runs until a signal drains it. */
export async function serveUntilStopped(options: ServeOptions): Promise<void> {
  const service = await startService(options)
  async function stop() {
    // With these gone, a second signal ends the process at once.
    process.off('SIGTERM', stop).off('SIGINT', stop)
    remark('Finishing the requests that are running.')
    await service.stop()
    // A sweep may still be running, and is safe to cut short. The log is not.
    process.stdout.write('', () => process.exit(0))
  }
  process.on('SIGTERM', stop).on('SIGINT', stop)

  const shown = (host = '0.0.0.0', port = 0) => hostPort(host, port)
  remark(`Listening on ${service.protocol}://${shown(service.address.host, service.address.port)}`)
  if (options.metricsListen)
    remark(`Metrics are at http://${shown(options.metricsListen.host, service.metricsPort)}/metrics`)
  if (options.behindProxy && !options.trustedProxies)
    remark("Machines' addresses are unknown behind a proxy until you name it with --trusted-proxy.")
}

async function run(flags: ServeFlags & { kubeconfig?: string; context?: string; store?: string }): Promise<void> {
  const { kubeconfig, context, store } = flags
  const options = serveOptionsOf(flags)
  const elsewhere = store ? openStore(store) : kubeconfig ? undefined : sourceInVariables(process.env)
  const source = elsewhere ?? fileSource(kubeconfig)
  await serveUntilStopped({ ...options, source, context, log: logTo(process.stdout) })
}

export function define(command: Command): void {
  addServeFlags(command)
    .optionsGroup('Choosing the clusters:')
    .option('--kubeconfig <file>', "the kubeconfig (default: as kubectl finds it, or the pod's own account)", notEmpty)
    .addOption(
      new Option('--store <address>', 'read it from aws-secrets-manager:NAME')
        .argParser(notEmpty)
        .conflicts('kubeconfig'),
    )
    .option('--context <name>', 'serve this context alone (default: every one)', notEmpty)
    .action(run)
  examples(
    command,
    'kubejoin serve --kubeconfig service.kubeconfig',
    'kubejoin serve --listen :443 --tls-cert tls.crt --tls-key tls.key',
    'kubejoin serve --listen :8080 --behind-proxy --trusted-proxy 10.0.0.0/8 --metrics-listen :9090',
  )
}
