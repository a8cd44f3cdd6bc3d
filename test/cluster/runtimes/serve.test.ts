import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { decodeJwt } from 'jose'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { loadClusters } from '../../../src/runtimes/node/load-clusters.ts'
import { createCa, issueCertificate } from '../../../src/runtimes/node/service-ca.ts'
import {
  CLI,
  freePort,
  jsonApi,
  simulatedMachine,
  startControlPlane,
  startKubejoin,
  succeeded,
} from '../../lab/index.ts'
import { isolated, metricsOf, startCommand } from './deploy.ts'
import { halfSentJoin } from './sockets.ts'

const CORE = '/api/v1/namespaces/kubejoin'
const dir = mkdtempSync(join(tmpdir(), 'serve-'))
let plane, kubejoin, pass

beforeAll(async () => {
  plane = await startControlPlane()
  kubejoin = await startKubejoin(plane, { serve: false })
  await kubejoin.cli(['grant', 'create', 'workers'])
  pass = (await kubejoin.cli(['user-data', 'workers', '--format', 'pass'])).trim()
})
afterAll(() => plane?.stop())

function save(name, content) {
  writeFileSync(join(dir, name), content)
  return join(dir, name)
}

async function start(...args) {
  const service = await startCommand(args, { KUBECONFIG: plane.kubeconfig })
  onTestFinished(service.stop)
  return service
}
const servePlain = (...flags) => start('serve', '--listen', '127.0.0.1:0', '--behind-proxy', ...flags)

describe('TLS', () => {
  test('after install, a bare serve presents a certificate from the CA in the user-data, at every start', async () => {
    expect(await kubejoin.cli(['user-data', 'workers', '--format', 'sh'])).toContain(kubejoin.ca.split('\n')[1])
    for (const name of ['w1', 'w2']) {
      const service = await start('serve')
      expect(service.url).toBe(kubejoin.url)
      await simulatedMachine({ service: kubejoin.api, server: plane.server, pass, name }).join()
      await expect(jsonApi(service.url, plane.ca)('GET', '/healthz')).rejects.toThrow(/certificate/)
      await expect(fetch(service.url.replace('https', 'http'))).rejects.toThrow()
      await service.stop()
    }
  })

  test('--tls-cert is served, and taken up again when the files change', async () => {
    const [first, second] = [await createCa(), await createCa()]
    async function write(ca) {
      const { cert, key } = await issueCertificate(ca, ['127.0.0.1'])
      return ['--tls-cert', save('tls.crt', cert), '--tls-key', save('tls.key', key)]
    }
    const { url } = await start('serve', '--listen', '127.0.0.1:0', ...(await write(first)))
    expect((await jsonApi(url, first.cert)('GET', '/readyz')).status).toBe(200)
    await write(second)
    await expect.poll(async () => (await jsonApi(url, second.cert)('GET', '/readyz')).status).toBe(200)
  })

  test('a mistake in the flags stops the start with one line', async () => {
    const [one, other] = [await createCa(), await createCa()]
    const mistakes = [
      [['--tls-cert', 'x'], 'go together'],
      [['--tls-cert', save('a.crt', one.cert), '--tls-key', save('a.key', other.key)], 'not a certificate and its key'],
      [['--listen', new URL(plane.server).host, '--metrics-listen', '127.0.0.1:0'], 'the port is in use'],
      [['--listen', 'https://x'], 'Give HOST:PORT'],
      [['--trusted-proxy', 'lb.test'], 'CIDR range'],
      [['--store', 'vault:x'], 'aws-secrets-manager:NAME'],
    ]
    for (const [flags, cause] of mistakes) {
      const { status, stderr } = await kubejoin.attempt(['serve', ...flags], { timeout: 60_000 })
      expect([status === 1 || status === 2, stderr.trim().split('\n')]).toEqual([
        true,
        [expect.stringContaining(cause)],
      ])
    }
  })
})

test('SIGTERM refuses new connections, finishes a running mint, logs it, and exits with 0', async () => {
  const address = `127.0.0.1:${await freePort()}`
  const flags = ['--kubeconfig', plane.kubeconfig, '--listen', address, '--behind-proxy']
  const serve = spawn(process.execPath, [CLI, 'serve', ...flags], { env: { ...process.env, ...isolated() } })
  onTestFinished(() => void serve.kill('SIGKILL'))
  const [log, closed] = [text(serve.stdout), once(serve, 'close')]
  const health = () =>
    fetch(`http://${address}/healthz`).then(
      ({ status }) => status,
      ({ cause }) => cause.code,
    )
  await expect.poll(health).toBe(200)

  const request = await halfSentJoin(`http://${address}`, pass, 'drained')
  serve.kill('SIGTERM')
  await expect.poll(health).toBe('ECONNREFUSED')
  request.finish()
  expect(await request.answer).toMatch(/200 OK[\s\S]*"token":/)
  expect(await closed).toEqual([0, null])
  expect(await log).toMatch(/"action":"createJoin".*"node":"drained"/)
})

test('metrics count decisions, on their own listener only', async () => {
  const service = await start('serve', '--metrics-listen', '127.0.0.1:0')
  await succeeded(simulatedMachine({ service: kubejoin.api, pass, name: 'counted' }).requestToken())
  for (const token of ['junk', 'more']) await kubejoin.api('GET', '/v1/join', undefined, { token })
  expect((await kubejoin.api('GET', '/metrics')).status).toBe(404)
  expect(await metricsOf(service, '/v1/join')).toBe('See /metrics\n')

  const read = () => metricsOf(service)
  await expect.poll(read).toMatch(/^kubejoin_last_sweep_timestamp_seconds\{cluster=".+"\} \d{10}/m)
  const metrics = await read()
  expect(metrics).toMatch(/^kubejoin_decisions_total\{cluster=".+",action="createJoin",outcome="allowed",code=""\} 1$/m)
  expect(metrics).toMatch(/^kubejoin_decisions_total\{.*action="getScript",outcome="refused",code="invalid_pass"\} 2$/m)
  expect(metrics).toContain('kubejoin_request_duration_seconds_count{action="createJoin"} 1')
  const expiry = Number(/^kubejoin_certificate_expiry_timestamp_seconds (\d+)/m.exec(metrics)[1]) * 1000
  expect(Math.round((expiry - Date.now()) / 86_400_000)).toBe(30)
})

test("X-Forwarded-For is not believed from a stranger, and an unnamed proxy's address is not a machine's", async () => {
  await kubejoin.cli(['grant', 'create', 'local', '--allowed-source', '127.0.0.0/8'])
  const token = (await kubejoin.cli(['user-data', 'local', '--format', 'pass'])).trim()
  const ask = (api) => api('GET', '/v1/join', undefined, { token, headers: { 'x-forwarded-for': '203.0.113.9' } })
  await start('serve')
  expect((await ask(kubejoin.api)).status).toBe(200)
  expect((await ask(jsonApi((await servePlain()).url))).body.code).toBe('source_not_allowed')
})

describe("the service's credentials", () => {
  const asService = async (kubeconfig) => (await loadClusters({ kubeconfig, identity: 'service' }))[0]
  const readSecrets = (cluster) => cluster.call({ method: 'GET', path: '/api/v1/namespaces/kube-system/secrets' })

  test("an admin's kubeconfig gives it only its own rights, and one that cannot impersonate gives it none", async () => {
    await expect(readSecrets(await asService(plane.kubeconfig))).rejects.toThrow(
      '"system:serviceaccount:kubejoin:kubejoin" cannot list',
    )
    const config = parse(await kubejoin.cli(['kubeconfig']))
    const viewer = await succeeded(plane.api('POST', `${CORE}/serviceaccounts/kubejoin-viewer/token`, { spec: {} }))
    config.users[0].user.token = viewer.status.token
    await expect((await asService(save('viewer', stringify(config)))).grants.list()).rejects.toThrow(
      /may not impersonate.*kubejoin kubeconfig/,
    )
  })

  test('kubectl reads the issued kubeconfig, which lasts as stated and ends with the command that is printed', async () => {
    const { stdout, stderr } = await kubejoin.attempt(['kubeconfig', '--name', 'no', '--ttl', '2d'])
    const kubectl = (...args) => plane.kubectl(['--kubeconfig', save('issued', stdout), '--context', 'no', ...args])
    expect(await kubectl('auth', 'whoami')).toContain('system:serviceaccount:kubejoin:kubejoin')
    const { iat, exp } = decodeJwt(parse(stdout).users[0].user.token)
    expect(exp - iat).toBe(2 * 86_400)
    expect(stderr).toContain(new Date(exp * 1000).toISOString().slice(0, 10))
    expect(stderr).toContain('Only this machine can reach')

    await plane.kubectl(/Revoke it with: kubectl (.*)/.exec(stderr)[1].split(' '))
    await expect.poll(() => kubectl('auth', 'whoami').catch(({ message }) => message)).toMatch(/Unauthorized|logged in/)
  })

  test('--api-server and --api-server-ca say how the service reaches the cluster', async () => {
    const entry = async (...flags) =>
      parse(await kubejoin.cli(['kubeconfig', '--api-server', 'https://api.example.com/', ...flags])).clusters[0]
        .cluster
    expect(await entry()).toEqual({ server: 'https://api.example.com', 'certificate-authority-data': btoa(plane.ca) })
    expect(await entry('--api-server-ca', 'public')).toEqual({ server: 'https://api.example.com' })
  })
})

describe('up', () => {
  const settings = async () => (await succeeded(plane.api('GET', `${CORE}/configmaps/kubejoin`))).data
  const passIn = async (service) => {
    await expect.poll(service.output).toContain('join list --watch')
    return /^eyJ\S+$/m.exec(service.output())[0]
  }

  test('a busy port, or a service that runs elsewhere, changes nothing', async () => {
    await kubejoin.cli(['install', '--url-ca', 'public'])
    const before = await settings()
    const up = (...flags) => kubejoin.attempt(['up', ...flags], { timeout: 60_000 })
    expect(await up('--url', plane.server)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('port is in use'),
    })
    expect(await up()).toMatchObject({ status: 2, stderr: expect.stringContaining('give --url') })
    expect(await settings()).toEqual(before)
  })

  test('from an empty cluster it installs, serves and prints a pass that joins; and again, the same', async () => {
    const empty = await startControlPlane()
    onTestFinished(empty.stop)
    const address = `127.0.0.1:${await freePort()}`
    const up = async (...flags) => {
      const service = await startCommand(['up', '--format', 'pass', ...flags], { KUBECONFIG: empty.kubeconfig })
      onTestFinished(service.stop)
      return service
    }
    const first = await up('--listen', address)
    const pass = await passIn(first)
    expect(first.output()).toMatch(new RegExp(`will call https://${address}, because .*--url`))
    await first.stop()

    const again = await up()
    expect([again.url, await passIn(again)]).toEqual([first.url, pass])
    const ca = atob((await succeeded(empty.api('GET', `${CORE}/secrets/kubejoin-ca`))).data['tls.crt'])
    await simulatedMachine({ service: jsonApi(again.url, ca), server: empty.server, pass, name: 'w1' }).join()
  })
})
