import { chmodSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer as createHttpServer } from 'node:http'
import { createServer } from 'node:https'
import { createServer as createTcpServer, connect as dial } from 'node:net'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { stringify } from 'yaml'
import { resolveContext } from '../../../src/kubeconfig/access.ts'
import { clusterSet } from '../../../src/kubeconfig/clusters.ts'
import { parseKubeconfig } from '../../../src/kubeconfig/format.ts'
import { connect } from '../../../src/runtimes/node/connect.ts'
import { fileSource } from '../../../src/runtimes/node/kubeconfig-files.ts'
import { loadClusters } from '../../../src/runtimes/node/load-clusters.ts'
import { proxyFor } from '../../../src/runtimes/node/proxy.ts'
import { createCa, issueCertificate } from '../../../src/runtimes/node/service-ca.ts'
import { POOL_SIZE, QUEUE_SIZE } from '../../../src/runtimes/node/transport.ts'
import { sourceInVariables } from '../../../src/runtimes/shared/variables.ts'

const base64 = (text) => Buffer.from(text).toString('base64')
const dir = mkdtempSync(join(tmpdir(), 'kubeconfig-'))
let ca, otherCa, client, server, url
let seen = []
let hold

// Stands in for an API server behind a gateway that drops impersonation: it says what it was sent.
beforeAll(async () => {
  ;[ca, otherCa] = [await createCa(), await createCa()]
  client = await issueCertificate(ca, ['client'])
  const tls = await issueCertificate(ca, ['127.0.0.1', 'api.test'])
  server = createServer(tls, async (request, response) => {
    seen.push(request.url)
    await hold
    response.statusCode = request.headers.authorization === 'Bearer stale' ? 401 : 200
    response.end(
      JSON.stringify({
        path: request.url,
        headers: request.headersDistinct,
        status: { userInfo: { username: 'admin' } },
      }),
    )
  })
  await new Promise((done) => server.listen(0, '127.0.0.1', done))
  url = `https://127.0.0.1:${server.address().port}`
})
afterAll(() => server.close().closeAllConnections())
afterEach(() => {
  seen = []
  vi.unstubAllEnvs()
  vi.useRealTimers()
})

const config = (cluster = {}, user = {}, name = 'lab') => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': name,
  clusters: [{ name, cluster: { server: url, 'certificate-authority-data': base64(ca.cert), ...cluster } }],
  users: [{ name, user: { token: 'sesame', ...user } }],
  contexts: [{ name, context: { cluster: name, user: name } }],
})

function save(content, name = 'config') {
  const path = join(dir, name)
  mkdirSync(join(path, '..'), { recursive: true })
  writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : stringify(content))
  return path
}

const load = async (content, options = {}) =>
  (await loadClusters({ kubeconfig: save(content), identity: 'caller', ...options }))[0]
const echo = async (cluster) => (await cluster.call({ method: 'GET', path: '/version' })).body
const tokenSent = async (cluster) => (await echo(cluster)).headers.authorization[0]
const accessOf = (content) => resolveContext(parseKubeconfig(stringify(content), 'config'), 'lab')

describe('however it was saved', () => {
  const utf16 = (text) => Buffer.from(text, 'utf16le')
  const ways = {
    'with a BOM and CRLF': (yaml) => `\uFEFF${yaml.replaceAll('\n', '\r\n')}`,
    'by PowerShell, in UTF-16': (yaml) => utf16(`\uFEFF${yaml}`),
    'in big-endian UTF-16': (yaml) => utf16(`\uFEFF${yaml}`).swap16(),
    'with a Latin-1 comment': (yaml) => Buffer.from(`# Zürich\n${yaml}`, 'latin1'),
    'between document markers': (yaml) => `---\n${yaml}---\n`,
    'in base64': base64,
    'as JSON indented with tabs': () => JSON.stringify(config(), null, '\t'),
  }
  test.each(Object.keys(ways))('a kubeconfig saved %s works', async (way) => {
    expect(await tokenSent(await load(ways[way](stringify(config()))))).toBe('Bearer sesame')
  })

  test('names and tokens that look like numbers keep their spelling', async () => {
    const cluster = await load(stringify(config({}, { token: '007' }, '1.30')).replaceAll('"', ''))
    expect([cluster.name, await tokenSent(cluster)]).toEqual(['1.30', 'Bearer 007'])
  })

  test.each([
    ['users:\n\t- token: sesame', /line 2: .*not tabs/],
    ['token: sesame\ntoken: sesame', /line 2: the key "token" is repeated/],
    ['token: "sesame\nusers: [', /line \d: it is not valid YAML/],
    ['token: "x" sesame', /line 1: it is not valid YAML/],
    ['token: *sesame', /alias/],
    ['kind: Config\n---\nkind: Config', /several YAML documents.*--flatten/],
    [utf16('token: sesame'), /UTF-16 with no byte-order mark/],
    ['kind: Pod', /not a kubeconfig \(kind: must be Config/],
    ['sesame', /not a kubeconfig/],
    ['', /has no contexts/],
    ['#'.repeat(5_000_000), /over 4 MiB/],
  ])('broken text is refused without being quoted (%#)', async (text, reason) => {
    const error = await load(text).catch((error) => error)
    expect(error.message).toMatch(reason)
    expect(error.message).not.toContain('sesame')
  })
})

describe('files and contexts', () => {
  test('KUBECONFIG merges as in kubectl, and each file resolves its own references', async () => {
    save(ca.cert, 'b/ca.pem')
    save('from-file\n', 'b/token')
    const second = config(
      { 'certificate-authority-data': undefined, 'certificate-authority': 'ca.pem' },
      { token: undefined, tokenFile: 'token' },
      'b',
    )
    const files = [
      save(config(), 'a/config'),
      join(dir, 'absent'),
      save(second, 'b/config'),
      save(config({}, { token: 'late' }), 'c'),
    ]
    vi.stubEnv('KUBECONFIG', files.join(delimiter))
    expect(await tokenSent((await loadClusters({ identity: 'caller' }))[0])).toBe('Bearer sesame')
    expect(await tokenSent((await loadClusters({ identity: 'caller', context: 'b' }))[0])).toBe('Bearer from-file')
    await expect(loadClusters({ identity: 'caller', context: 'c' })).rejects.toThrow(
      'no context "c". Choose one of: "lab", "b"',
    )
  })

  test('the service gets every context, the current one first, and a broken one harms no other', async () => {
    const both = config()
    both.contexts.unshift({ name: 'old', context: { cluster: 'gone' } })
    const [first, second] = await loadClusters({ kubeconfig: save(both), identity: 'service' })
    expect([first.name, second.name]).toEqual(['lab', 'old'])
    await expect(echo(second)).rejects.toThrow('context "old": its cluster "gone" is not under "clusters"')
  })

  test("a pod's own account is used, and its rotated token is read after a 401", async () => {
    save(ca.cert, 'pod/ca.crt')
    save('stale', 'pod/token')
    vi.stubEnv('HOME', dir)
    const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(server.address().port) }
    const [cluster] = await clusterSet({
      source: fileSource(undefined, env, join(dir, 'pod')),
      identity: 'caller',
      connect,
    })()
    save('rotated', 'pod/token')
    const burst = await Promise.all([1, 2, 3].map(() => tokenSent(cluster)))
    expect(burst).toEqual(Array(3).fill('Bearer rotated'))
  })

  test('a changed file is taken up within a minute, and a broken one leaves the last good one in use', async () => {
    vi.useFakeTimers({ toFake: ['Date'] })
    const warn = vi.fn()
    const clusters = clusterSet({ source: fileSource(save(config())), identity: 'caller', connect, warn })
    const [cluster] = await clusters()
    for (const content of [config({}, { token: 'new' }), 'clusters: [']) {
      save(content)
      vi.advanceTimersByTime(61_000)
      expect((await clusters())[0]).toBe(cluster)
      expect(await tokenSent(cluster)).toBe('Bearer new')
    }
    expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('Keeping the last good kubeconfig'))
  })

  test('variables merge, and may not refer to files', async () => {
    const other = config({ 'certificate-authority-data': undefined, 'certificate-authority': 'ca.pem' }, {}, 'b')
    const source = sourceInVariables({
      KUBEJOIN_KUBECONFIG_B: stringify(other),
      KUBEJOIN_KUBECONFIG: stringify(config()),
    })
    const [first, second] = await clusterSet({ source, identity: 'service', connect })()
    expect(first.name).toBe('lab')
    await expect(echo(second)).rejects.toThrow(/certificate-authority names a file.*kubejoin kubeconfig/)
  })

  test.each([
    [{ 'insecure-skip-tls-verify': true }, {}, /insecure-skip-tls-verify is set.*certificate-authority/],
    [{ server: 'http://api.test' }, {}, /server is plain http/],
    [{ server: undefined }, {}, /server must be a URL/],
    [{ 'certificate-authority-data': 'DATA+OMITTED' }, {}, /certificate-authority-data is not base64 of PEM.*--raw/],
    [{}, { token: 'REDACTED' }, /token is REDACTED.*--raw/],
    [{}, { token: 'a\nb' }, /token holds a space, line break/],
    [{}, { token: undefined, 'auth-provider': { name: 'gcp' } }, /auth-provider gcp.*exec plugin/],
  ])('a context that cannot work is refused by its field (%#)', async (cluster, user, reason) => {
    await expect(accessOf(config(cluster, user))).rejects.toThrow(reason)
  })

  test('a missing file and a key of another certificate are named', async () => {
    await expect(load(config({}, { tokenFile: 'nowhere' }))).rejects.toThrow(/tokenFile names .*nowhere.*ENOENT/)
    const user = { 'client-certificate-data': base64(client.cert), 'client-key-data': base64(ca.key) }
    await expect(load(config({}, user))).rejects.toThrow('not the key of client-certificate')
  })
})

describe('on the way to the server', () => {
  test("a gateway's path prefix and the kubeconfig's impersonation are kept", async () => {
    const cluster = await load(config({ server: `${url}/k8s/clusters/c-1/` }, { as: 'ana', 'as-groups': ['a', 'b'] }))
    expect(await echo(cluster)).toMatchObject({
      path: '/k8s/clusters/c-1/version',
      headers: { 'impersonate-user': ['ana'], 'impersonate-group': ['a', 'b'] },
    })
  })

  test("the service makes no call with an admin's rights when a gateway drops impersonation", async () => {
    await expect(echo(await load(config(), { identity: 'service' }))).rejects.toThrow('ignores impersonation')
    expect(seen).toEqual(['/apis/authentication.k8s.io/v1/selfsubjectreviews'])
  })

  test('the certificate is verified against the CA and tls-server-name, whatever the environment says', async () => {
    vi.stubEnv('NODE_TLS_REJECT_UNAUTHORIZED', '0')
    await expect(echo(await load(config({ 'certificate-authority-data': base64(otherCa.cert) })))).rejects.toThrow(
      'not from the CA',
    )
    await expect(echo(await load(config({ 'tls-server-name': 'other.test' })))).rejects.toThrow('set tls-server-name')
    expect(seen).toEqual([])
    expect(await tokenSent(await load(config({ 'tls-server-name': 'api.test' })))).toBe('Bearer sesame')
  })

  async function startProxy(proxy) {
    await new Promise((done) => proxy.listen(0, '127.0.0.1', done))
    onTestFinished(() => void proxy.close())
    return proxy.address().port
  }
  function tunnel(socket) {
    const upstream = dial(server.address().port, '127.0.0.1')
    for (const end of [socket, upstream]) end.on('error', () => {})
    socket.pipe(upstream).pipe(socket)
  }

  test('an HTTP proxy-url carries the call, with its password, and the server is still verified', async () => {
    const logins = []
    const port = await startProxy(
      createHttpServer().on('connect', (request, socket) => {
        logins.push(request.headers['proxy-authorization'])
        socket.write('HTTP/1.1 200 OK\r\n\r\n')
        tunnel(socket)
      }),
    )
    const proxy = { 'proxy-url': `http://u:p@127.0.0.1:${port}` }
    expect(await tokenSent(await load(config(proxy)))).toBe('Bearer sesame')
    expect(logins).toEqual([`Basic ${base64('u:p')}`])
    await expect(echo(await load(config({ ...proxy, 'tls-server-name': 'other.test' })))).rejects.toThrow(
      'does not name',
    )
  })

  test('a SOCKS proxy-url carries the call, and the server is still verified', async () => {
    let tunnels = 0
    const port = await startProxy(
      createTcpServer((socket) =>
        socket.once('data', () => {
          socket.write(Buffer.from([5, 0]))
          socket.once('data', () => {
            tunnels++
            socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]))
            tunnel(socket)
          })
        }),
      ),
    )
    const proxy = { 'proxy-url': `socks5://127.0.0.1:${port}` }
    expect(await tokenSent(await load(config(proxy)))).toBe('Bearer sesame')
    expect(tunnels).toBe(1)
    const wrongCa = { ...proxy, 'certificate-authority-data': base64(otherCa.cert) }
    await expect(echo(await load(config(wrongCa)))).rejects.toThrow('not from the CA')
  })

  test.each([
    ['https://192.0.2.10:6443', '', true],
    ['https://192.0.2.10:6443', 'a.test, 192.0.2.0/24', false],
    ['https://[2001:db8::1]:6443', '2001:db8::/32', false],
    ['https://api.corp.test', '.corp.test', false],
    ['https://api.notcorp.test', 'corp.test', true],
    ['https://api.test:6443', 'api.test:443', true],
    ['https://localhost:6443', '', false],
  ])('HTTPS_PROXY applies to %s with NO_PROXY "%s": %s', (server, NO_PROXY, proxied) => {
    expect(proxyFor({ server }, { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY })).toBe(
      proxied ? 'http://proxy.test:3128' : undefined,
    )
  })

  test('calls beyond the pool wait, and calls beyond the queue are shed', async () => {
    const access = await accessOf(config())
    const { fetch } = connect(access)
    const call = () => fetch(`${url}/`, { method: 'GET', headers: {}, signal: new AbortController().signal })
    const gate = Promise.withResolvers()
    hold = gate.promise
    onTestFinished(gate.resolve)
    const admitted = Array.from({ length: POOL_SIZE }, call)
    await expect.poll(() => seen.length).toBe(POOL_SIZE)
    admitted.push(...Array.from({ length: QUEUE_SIZE }, call))
    await expect(call()).rejects.toMatchObject({ code: 'overloaded' })
    expect(seen).toHaveLength(POOL_SIZE)
    gate.resolve()
    expect((await Promise.all(admitted)).every(({ status }) => status === 200)).toBe(true)
  })
})

describe('exec plugins', () => {
  function withPlugin(script, exec = {}) {
    chmodSync(save(`#!/bin/sh\n${script}\n`, 'bin/plugin'), 0o755)
    const apiVersion = 'client.authentication.k8s.io/v1'
    return load(config({}, { token: undefined, exec: { apiVersion, command: './bin/plugin', ...exec } }))
  }
  const credential = (token) => `echo '{"kind":"ExecCredential","status":{"token":"'${token}'"}}'`

  test('a plugin gets its arguments, variables and cluster, and runs once for many calls', async () => {
    const cluster = await withPlugin(`echo "$KUBERNETES_EXEC_INFO" >>${dir}/runs; ${credential('$1$REGION')}`, {
      args: ['eks-'],
      env: [{ name: 'REGION', value: 'north' }],
      provideClusterInfo: true,
    })
    expect(await Promise.all([1, 2, 3].map(() => tokenSent(cluster)))).toEqual(Array(3).fill('Bearer eks-north'))
    const runs = readFileSync(join(dir, 'runs'), 'utf8').trim().split('\n')
    expect(runs.map((line) => JSON.parse(line).spec.cluster.server)).toEqual([url])
  })

  test('a plugin runs again after a 401', async () => {
    const cluster = await withPlugin(
      `if [ -e ${dir}/ran ]; then t=fresh; else t=stale; fi; touch ${dir}/ran; ${credential('$t')}`,
    )
    expect(await tokenSent(cluster)).toBe('Bearer fresh')
  })

  test.each([
    ['exit 1', {}, /failed\. Log in again/],
    ['echo sesame', {}, /^(?!.*sesame).*printed no ExecCredential/],
    ['', { command: './bin/absent', installHint: 'Get it from IT.' }, /cannot be run \(ENOENT\)\. Get it from IT\./],
  ])('a failing plugin is explained (%#)', async (script, exec, reason) => {
    await expect(echo(await withPlugin(script, exec))).rejects.toThrow(reason)
  })
})
