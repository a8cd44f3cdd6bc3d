import { readFile } from 'node:fs/promises'
import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { assignments } from '../../../src/lib/shell.ts'
import { oneLine } from '../../../src/lib/text.ts'
import { renderRefusal } from '../../../src/machine/refusal.ts'
import helpers from '../../../src/machine/steps/helpers.sh'
import { createCa } from '../../../src/runtimes/node/service-ca.ts'
import { succeeded, waitFor } from '../../lab/index.ts'
import { anyGrantSpec, anyText, SEED } from '../../texts.ts'
import { shareMachine } from '../host/shared-machine.ts'
import { runStubOn, unavailable } from '../host/site.ts'

let site, machine
shareMachine({}, (shared) => ({ site, machine } = shared))

const runStub = (grant, prefix = '') => runStubOn(machine, grant, prefix)

describe('a failure', () => {
  const withoutCurl = 'mkdir /root/bin && cp -s /usr/bin/* /root/bin && rm /root/bin/curl && PATH=/root/bin'

  test('that is a refusal ends the stub and the curl line at once, with the reason', async () => {
    const grant = await site.grant()
    await site.revoke(grant)
    site.asked.length = 0
    const refused = { status: 1, stdout: expect.stringContaining('kubejoin: grant_revoked: ') }

    expect(await runStub(grant)).toMatchObject(refused)
    expect(await runStub(grant, withoutCurl)).toMatchObject(refused)
    expect(await machine.exec(`exec 2>&1; ${grant.curl}`)).toMatchObject(refused)
    expect(site.asked).toHaveLength(3)
  })

  test.each([
    ['curl', ''],
    ['wget', withoutCurl],
  ])('to trust the service sends %s no request', async (_client, prefix) => {
    const grant = await site.grant()
    const stub = grant.sh.replace(site.ca.trim(), (await createCa()).cert.trim())
    site.asked.length = 0

    const outcome = await runStub({ sh: stub }, `${prefix} KUBEJOIN_WAIT=0`)

    expect(outcome).toMatchObject({ status: 1, stdout: expect.stringMatching(/gave up: cannot reach .*certificate/) })
    expect(site.asked).toEqual([])
  })

  test.each([
    ['curl', ''],
    ['wget', withoutCurl],
  ])('before the script is fetched says which way %s went, and what answered', async (_client, prefix) => {
    const grant = await site.grant()
    const page = '<html><title>Just a \x1b[2Jmoment</title>'
    site.intercept(
      () => (response) => response.writeHead(403, { server: 'wall', 'cf-mitigated': 'challenge' }).end(page),
    )
    const said = async (proxy: string) =>
      (await runStub(grant, `rm -rf /root/bin; ${prefix} ${proxy} KUBEJOIN_WAIT=0`)).stdout
    const proxy = 'https_proxy=http://rack:hunter2@192.0.2.1:9'

    expect(await said(`${proxy} no_proxy=.example.com,192.0.2.1`)).toContain(
      'It went directly to 192.0.2.1. The answer had: server: wall;cf-mitigated: challenge;title: Just a [2Jmoment',
    )
    const throughProxy = await said(proxy)
    expect(throughProxy).toMatch(/cannot reach .* It went through the proxy 192\.0\.2\.1:9\./)
    expect(throughProxy).not.toContain('hunter2')
    expect(await said('https_proxy=http://rack:hunter/2#@192.0.2.1:9')).not.toContain('hunter')

    // The clients differ in what they read, so the words are held against the way that the request really took.
    for (const variables of [
      `${proxy} no_proxy='*'`,
      `${proxy} no_proxy='*.0.2.1'`,
      `${proxy} no_proxy=localhost NO_PROXY=192.0.2.1`,
      `${proxy} NO_PROXY=192.0.2.1`,
      proxy.replace('https', 'all'),
      proxy.replace('https_proxy', 'ALL_PROXY'),
      proxy.replace('https_proxy', 'https_proxy= HTTPS_PROXY'),
    ]) {
      const words = await said(variables)
      expect(words, variables).toContain(words.includes('Just a') ? 'It went directly' : 'It went through the proxy')
    }
    expect(await said(`${proxy} no_proxy=192.0.2.0/24`)).toContain('the proxy 192.0.2.1:9, unless a range')
  })

  test("does not come from a grant's noProxy that is written with a wildcard", async () => {
    const grant = await site.grant({
      proxy: { url: 'http://192.0.2.1:9', noProxy: ['*.corp.test', '192.0.2.1'] },
      preJoin: ['curl -sS --resolve mirror.corp.test:7:127.0.0.1 https://mirror.corp.test:7 2>/root/way || true'],
    })

    await site.runUntilToken(machine, grant)

    expect(await machine.read('/root/way')).toContain('Failed to connect to mirror.corp.test port 7')
  })

  test('that passes is retried: 503s, a cut script, a lost answer', async () => {
    const grant = await site.grant()
    const faults = {
      '/v1/join': [unavailable, (response) => response.end('#!/bin/sh\n{ # kubejoin script\ntouch /root/ran\n')],
      '/v1/joins': [unavailable, unavailable],
      [`/v1/joins/${grant.name}/progress`]: [unavailable, (response) => response.destroy()],
    }
    site.intercept((path) => faults[path]?.shift())

    const { status, stdout } = await runStub(grant)

    expect(status, stdout).toBe(0)
    expect(Object.values(faults).flat()).toEqual([])
    expect(await machine.run('ls /root')).toBe('')
  })

  test('to get the name is waited out, and the reason is said once', async () => {
    const grant = await site.grant()
    await succeeded(site.plane.api('POST', '/api/v1/nodes', { metadata: { name: grant.name } }))
    site.asked.length = 0
    const running = runStub(grant)

    await waitFor('a second request', () => site.asked.filter((path) => path === '/v1/joins').length > 1)
    await succeeded(site.plane.api('DELETE', `/api/v1/nodes/${grant.name}`))

    const { status, stdout } = await running
    expect(status, stdout).toBe(0)
    expect(stdout.match(/still asking for a token: name_taken/g)).toHaveLength(1)
  })

  test('to reach the API server ends at the deadline, names it, and mints nothing', async () => {
    const grant = await site.grant({ waitFor: '2s' })
    const rule = 'OUTPUT -p tcp --dport 6443 -j REJECT --reject-with tcp-reset'

    const outcome = await machine.exec(`iptables -A ${rule}; sh; s=$?; iptables -D ${rule}; exit $s`, {
      input: grant.sh,
    })

    expect(outcome).toMatchObject({ status: 1, stdout: expect.stringContaining('gave up checking 192.0.2.1:6443') })
    expect(await site.tokens(grant)).toEqual([])
  })

  test('to register ends after the second token, and names the endpoint', async () => {
    const grant = await site.grant()
    await machine.write({
      '/usr/local/bin/kubeadm':
        '#!/bin/sh\n[ "$1" = join ] || exec /usr/bin/kubeadm "$@"\necho >>/root/tries\nexec sleep 1234',
    })
    const running = runStub(grant)

    for (const tries of ['\n', '\n\n']) {
      await waitFor('kubeadm to stall', async () => (await machine.read('/root/tries')) === tries)
      site.skipMinutes(16)
    }

    const cause = `Node ${grant.name} did not register at 192.0.2.1:6443 before its token expired`
    expect(await running).toMatchObject({ status: 1, stdout: expect.stringContaining(cause) })
  })

  test("of the kubelet is reported in the kubelet's words, without waiting for kubeadm to give up", async () => {
    const grant = await site.grant({ kubeletArgs: { 'max-puds': '7' } })
    const quickRestarts = '/run/systemd/system/kubelet.service.d'
    await machine.run(`mkdir -p ${quickRestarts}; printf '[Service]\\nRestartSec=0.3\\n' >${quickRestarts}/quick.conf`)

    const { status, stdout } = await runStub(grant)

    await machine.run(`rm -r ${quickRestarts}`)
    expect(status).toBe(1)
    expect(stdout).toMatch(/step join failed: kubelet keeps exiting: .*unknown flag: --max-puds/)
  })

  test('of a command is reported with its last lines, without secrets, and onFailure runs', async () => {
    const grant = await site.grant({
      proxy: { url: 'http://rack:s3cr%40t-word@192.0.2.1:9', noProxy: ['192.0.2.1'] },
      preJoin: [
        'true',
        `seq 500; echo "$https_proxy s3cr@t-word"; grep PASS= /var/lib/kubejoin/resume; printf '\\033[31m"red\\\\\\377\\n'; exit 7`,
        'touch /root/third',
      ],
      onFailure: { command: 'echo "$KUBEJOIN_FAILURE" >/root/cause' },
    })

    const { status, stdout } = await runStub(grant)

    const cause = 'step pre-join failed: preJoin command 2 exited with status 7\n'
    expect(status).toBe(1)
    expect(await machine.run('ls /root; cat /root/cause')).toBe(`cause\n${cause}`)
    const [{ status: join }] = await site.joins(grant)
    expect(join.state).toBe('failed')
    for (const text of [stdout, join.failure]) {
      expect(text).toContain(cause)
      expect(text).toContain('500\nhttp://[redacted]@192.0.2.1:9 [redacted]\nKJ_PASS=[redacted]\n"red\\?')
    }
    expect(stdout).toContain('tried again at the next boot')
    expect(await machine.run('stat -c %a /var/lib/kubejoin/resume')).toBe('600\n')
  })
})

describe('nothing is changed by', () => {
  const changedSince = 'find /etc /var/lib/kubejoin /var/lib/kubelet /root/file -newer /root/start 2>/dev/null; true'

  test('any prefix of the script or the stub', async () => {
    const grant = await site.grant({ files: [{ path: '/root/file', content: '' }] })
    await machine.write({ '/root/script': await site.script(grant), '/root/stub': grant.sh.trimEnd() })
    // One dash tries every prefix in turn, and prints those that are not a syntax error.
    const everyByte = `
      text=$(cat /root/stub)
      while text=\${text%?}; [ -n "$text" ]; do
        if command eval "$text" 2>/dev/null || [ $? -ne 2 ]; then printf '%s\\0' "$text"; fi
      done`
    // The script is too long for that. But only a closing brace could end its group, so it is cut after each of those.
    const piped = `
import subprocess
for name in 'script', 'stub':
    text = open('/root/' + name, 'rb').read()
    braces = [n + 1 for n in range(len(text) - 1) if text[n] == ord('}')]
    ends = [*range(20), *range(len(text) - 20, len(text))]
    for shell, every in (['dash'], 1), (['bash'], 8), (['busybox', 'sh'], 8):
        for n in braces[::every] + ends:
            ran = subprocess.run(shell + ['-x'], input=text[:n], capture_output=True)
            assert not ran.stdout and not ran.stderr.startswith(b'+'), (name, shell, n)
            assert ran.returncode or b'{' not in text[:n], (name, shell, n)`
    await machine.run('touch /root/start')
    site.asked.length = 0

    const parsed = (await machine.run(everyByte)).split('\0')
    await machine.run('python3', { input: piped })

    expect(parsed).toEqual(Array.from({ length: 11 }, (_, cut) => '#!/bin/sh\n'.slice(0, 10 - cut)))
    expect(await machine.run(changedSince)).toBe('')
    expect(site.asked).toEqual([])
  })
})

test("the manual's full grant, which kubectl can apply, has a script with all its steps", async () => {
  const manual = await readFile(new URL('../../../docs/machines.md', import.meta.url), 'utf8')
  await site.plane.kubectl(['apply', '-f', '-'], { input: /```yaml\n(.*?)```/s.exec(manual)[1] })
  const input = await site.script(await site.stubs('rack-7'))

  await machine.run('sh -n', { input })

  expect(input).toMatch(/^ {2}step packages .*^ {2}step pre-join .*^ {2}step post-join /ms)
})

describe('any text comes out unchanged', () => {
  const sample = (arbitrary, numRuns: number) => fc.sample(arbitrary, { seed: SEED, numRuns })

  test("of the grant's files", async () => {
    const specs = await sample(anyGrantSpec, 100)
    const files = specs.flatMap((spec) => spec.files).slice(0, 32)
    const apart = files.map(({ path, content }, index) => ({ path: `/root/${index}${path}.txt`, content }))

    const { request, stdout } = await site.runUntilToken(machine, await site.grant({ files: apart }))

    expect(request, stdout).toBeDefined()
    expect(apart.length).toBeGreaterThan(15)
    for (const { path, content } of apart) expect(await machine.read(path), path).toBe(content)
  })

  test.each(['dash', 'bash', 'busybox sh'])('of the YAML and JSON that %s writes', async (shell) => {
    // These are dropped or refused long before they could reach it.
    const carried = anyText.filter((text) => !/(?![\t\n])[\p{Cc}\p{Zl}\p{Zp}\ufffe\uffff]/u.test(text))
    const texts = await sample(carried, 100)
    const calls = texts.map((text) => `${assignments({ text })}\njson_string "$text"; echo`)
    const read = 'print(json.dumps([[json.loads(line), yaml.safe_load(line)] for line in sys.stdin.buffer]))'

    const printed = await machine.run(`${shell} | python3 -c 'import json, sys, yaml; ${read}'`, {
      input: [helpers, ...calls].join('\n'),
    })

    expect(JSON.parse(printed)).toEqual(texts.map((text) => [text, text]))
  })

  test('of a refusal, as one printable line', async () => {
    const texts = await sample(anyText, 200)
    const input = texts.map((text) => `(\n${renderRefusal('grant_revoked', text, true)})\n`).join('')

    const { stderr } = await machine.exec('sh', { input })

    expect(stderr).toBe(texts.map((text) => `kubejoin: grant_revoked: ${oneLine(text)}\n`).join(''))
  })
})

test('the curl line fails if the service cannot be reached', async () => {
  const grant = await site.grant()
  site.intercept(() => (response) => response.destroy())

  expect(await machine.exec(grant.curl)).toMatchObject({ status: 1, stderr: expect.stringContaining('curl: (') })
})
