// Starts kubejoin as each platform would, configured by variables alone. All three give the same handle.
import { copyFileSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { CLI, DIST, freePort, jsonApi, startDaemon, succeeded, waitFor } from '../../lab/index.ts'

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url))

export const LAMBDA_BUNDLE = join(DIST, 'lambda/index.mjs')
export const ON_FREE_PLAN = fileURLToPath(new URL('free-plan.ts', import.meta.url))
export const CRON = '*/5 * * * *'
export const WRANGLER = createRequire(import.meta.url).resolve('wrangler')

/** Keeps wrangler off the network, and its files in `dir`. */
export const wranglerVariables = (dir) => ({
  ...isolated(),
  WRANGLER_SEND_METRICS: 'false',
  WRANGLER_SEND_ERROR_REPORTS: 'false',
  WRANGLER_HIDE_BANNER: 'true',
  CLOUDFLARE_CF_FETCH_ENABLED: 'false',
  WRANGLER_LOG_PATH: dir,
  XDG_CONFIG_HOME: dir,
  NO_COLOR: '1',
})

/** Unsets whatever of the user's could steer a service to a real cluster or account. */
export const isolated = () => ({
  ...Object.fromEntries(
    Object.keys(process.env)
      .filter((name) => /^(KUBEJOIN_|AWS_|CLOUDFLARE_|KUBERNETES_)|_proxy$/i.test(name))
      .map((name) => [name, undefined]),
  ),
  KUBECONFIG: join(tmpdir(), 'no-kubeconfig'),
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
})

const scratch = () => mkdtempSync(join(tmpdir(), 'deployment-'))
const entriesIn = (text) =>
  text
    .split('\n')
    .slice(0, -1)
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line))

/** Runs the command until it says where it listens. */
export async function startCommand(args, env = {}) {
  const log = join(scratch(), 'log')
  const daemon = startDaemon(process.execPath, [CLI, ...args], { log, env: { ...isolated(), ...env } })
  const output = () => readFileSync(log, 'utf8')
  const [, url] = await waitFor('kubejoin to listen', () => /Listening on (\S+)/.exec(output()), {
    guard: daemon.assertRunning,
  })
  return { ...daemon, url, output, entries: () => entriesIn(output()) }
}

export async function metricsOf({ output }, path = '/metrics') {
  const [, url] = await waitFor('the metrics listener', () => /Metrics are at (\S+)/.exec(output()))
  return (await fetch(new URL(path, url))).text()
}

async function onNode(variables) {
  const flags = ['--listen', '127.0.0.1:0', '--behind-proxy', '--trusted-proxy', '127.0.0.1', '--sweep-every', '2s']
  const { url, entries, stop } = await startCommand(['serve', ...flags], variables)
  return {
    fetch: (path, init = {}, source = '198.51.100.7') =>
      fetch(url + path, { ...init, headers: { ...init.headers, 'x-forwarded-for': source } }),
    // Its own timer is its schedule.
    schedule: async () => {},
    entries,
    stop,
  }
}

/** `trust` is PEM for workerd's own trust store, in place of the public certificate that production needs. */
async function onWorkers(variables, trust = '') {
  const dir = scratch()
  const [secrets, roots, log] = ['secrets', 'trust.pem', 'log'].map((name) => join(dir, name))
  writeFileSync(roots, trust)
  writeFileSync(
    secrets,
    Object.entries(variables).reduce((text, [name, value]) => `${text}${name}=\`${value}\`\n`, ''),
  )
  const flags = [
    '--ip',
    '127.0.0.1',
    '--port',
    '0',
    '--inspector-port',
    '0',
    '--persist-to',
    dir,
    '--env-file',
    secrets,
  ]
  const daemon = startDaemon(process.execPath, [WRANGLER, 'dev', ON_FREE_PLAN, ...flags], {
    log,
    cwd: ROOT,
    env: { ...wranglerVariables(dir), NODE_EXTRA_CA_CERTS: roots },
  })
  const output = () => readFileSync(log, 'utf8')
  const [, url] = await waitFor('wrangler dev', () => /Ready on (\S+)/.exec(output()), { guard: daemon.assertRunning })
  return {
    url,
    fetch: (path, init = {}, source = '198.51.100.7') =>
      fetch(url + path, { ...init, headers: { ...init.headers, 'cf-connecting-ip': source } }),
    async schedule(turn = 0) {
      // The time decides which of the cron's jobs goes first. At turn 0 it is the sweep.
      const query = new URLSearchParams({ cron: CRON, time: String(1 + turn * 300_000) })
      const outcome = await (await fetch(`${url}/cdn-cgi/handler/scheduled?${query}`)).text()
      if (outcome !== 'ok') throw new Error(`The scheduled run ended with ${outcome}`)
    },
    entries: () => entriesIn(output()),
    async stop() {
      // Killed outright, it would leave its workerd running.
      process.kill(daemon.pid, 'SIGTERM')
      await daemon.exited
    },
  }
}

export function httpEvent(target, { method = 'GET', headers = {}, body } = {}, sourceIp = '198.51.100.7') {
  const [rawPath, rawQueryString = ''] = target.split('?')
  const domainName = 'abc.lambda-url.eu-west-1.on.aws'
  return {
    version: '2.0',
    routeKey: '$default',
    rawPath,
    rawQueryString,
    headers: { host: domainName, ...headers },
    requestContext: { domainName, stage: '$default', http: { method, path: rawPath, sourceIp } },
    ...(body && { body: Buffer.from(body).toString('base64'), isBase64Encoded: true }),
  }
}

async function onLambda(variables) {
  // Away from node_modules, so that the bundle must hold all that it needs.
  const dir = scratch()
  const [bundle, log, port] = [join(dir, 'index.mjs'), join(dir, 'log'), await freePort()]
  copyFileSync(LAMBDA_BUNDLE, bundle)
  const host = fileURLToPath(new URL('lambda-host.mjs', import.meta.url))
  const daemon = startDaemon(process.execPath, [host, bundle, String(port)], {
    log,
    env: { ...isolated(), ...variables },
  })
  const control = jsonApi(`http://127.0.0.1:${port}`)
  await waitFor('the Lambda bundle to load', () => control('GET', '/'), { guard: daemon.assertRunning })
  async function invoke(event) {
    const result = await succeeded(control('POST', '/', event))
    if (result.errorMessage) throw new Error(result.errorMessage)
    return result
  }
  return {
    invoke,
    async fetch(...request) {
      const { statusCode: status, headers, body, isBase64Encoded } = await invoke(httpEvent(...request))
      return new Response(Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8'), { status, headers })
    },
    schedule: () => invoke({ source: 'aws.events', 'detail-type': 'Scheduled Event', detail: {} }),
    entries: () => entriesIn(readFileSync(log, 'utf8')),
    stop: daemon.stop,
  }
}

const PLATFORMS = { Node: onNode, Workers: onWorkers, Lambda: onLambda }
export const RUNTIMES = Object.keys(PLATFORMS)

export async function deploy(runtime, variables, trust) {
  const deployment = await PLATFORMS[runtime](variables, trust)
  async function api(method, path, body, { token, source } = {}) {
    const headers = { accept: 'application/json', ...(token && { authorization: `Bearer ${token}` }) }
    const response = await deployment.fetch(path, { method, headers, body: body && JSON.stringify(body) }, source)
    const isJson = response.headers.get('content-type')?.includes('json')
    return { status: response.status, body: await (isJson ? response.json() : response.text()) }
  }
  return { ...deployment, api }
}

export async function adminToken(plane) {
  const path = '/api/v1/namespaces/kubejoin/serviceaccounts/kubejoin-admin/token'
  return (await succeeded(plane.api('POST', path, { spec: { audiences: ['kubejoin'] } }))).status.token
}

/** A Worker takes no IP address. The API server's certificate must have this name. */
export const byName = (plane) => plane.server.replace('127.0.0.1', 'localhost')
