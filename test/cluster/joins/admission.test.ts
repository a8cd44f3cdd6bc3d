// The built command and a real listener: where a call comes from, who approves it, and Lima's refusals.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { caCertHashes } from '../../../src/lib/certificates.ts'
import { simulatedMachine, startControlPlane, startKubejoin, succeeded } from '../../lab/index.ts'
import { codeOf, SECRETS } from '../rig.ts'

let plane, kubejoin
beforeAll(async () => {
  plane = await startControlPlane()
  kubejoin = await startKubejoin(plane)
})
afterAll(async () => {
  await kubejoin?.stop()
  await plane?.stop()
})

async function passOf(name: string, ...flags: string[]) {
  await kubejoin.cli(['grant', 'create', name, ...flags])
  return (await kubejoin.cli(['user-data', name, '--format', 'pass'])).trim()
}
const machineOf = (pass, name, service = kubejoin.api) =>
  simulatedMachine({ service, server: plane.server, pass, name })
const tokens = async () =>
  (await succeeded(plane.api('GET', `${SECRETS}?labelSelector=app.kubernetes.io/managed-by%3Dkubejoin`))).items.length

describe('a source range', () => {
  let pass
  beforeAll(async () => {
    pass = await passOf('ranged', '--allowed-source', '203.0.113.0/24')
  })

  const ask = (service, forwardedFor?: string) => {
    const headers = forwardedFor
      ? { 'x-forwarded-for': forwardedFor, 'x-real-ip': forwardedFor, 'cf-connecting-ip': forwardedFor }
      : {}
    return machineOf(pass, 'w1', (method, path, body, options) =>
      service.api(method, path, body, { ...options, headers }),
    ).requestToken()
  }
  const recordOf = (service, { body }) =>
    expect.poll(() =>
      JSON.parse(
        service
          .log()
          .split('\n')
          .findLast((line) => line.includes(body.requestId)),
      ),
    )

  test('is not met by a forged X-Forwarded-For, and the audit record has the true address', async () => {
    const answer = await ask(kubejoin, '203.0.113.9')

    expect(codeOf(answer)).toBe('403 source_not_allowed')
    await recordOf(kubejoin, answer).toMatchObject({
      outcome: 'refused',
      code: 'source_not_allowed',
      source: '127.0.0.1',
    })
    expect((await kubejoin.api('GET', '/v1/join', undefined, { token: pass })).status).toBe(403)
  })

  test('behind a trusted proxy goes by the address that the proxy added, not by what the client sent before it', async () => {
    const proxied = await startKubejoin(plane, { serveFlags: ['--trusted-proxy', '127.0.0.1'] })
    onTestFinished(proxied.stop)

    const forged = await ask(proxied, '203.0.113.9, 198.51.100.7')

    expect([codeOf(forged), codeOf(await ask(proxied))]).toEqual(['403 source_not_allowed', '403 source_not_allowed'])
    await recordOf(proxied, forged).toMatchObject({ outcome: 'refused', source: '198.51.100.7' })
    expect((await ask(proxied, '198.51.100.7, 203.0.113.9')).status).toBe(200)
  })
})

describe('manual approval', () => {
  let pass
  beforeAll(async () => {
    pass = await passOf('manual', '--approval', 'manual', '--max-nodes', '2')
  })

  test('shows a waiting machine with its address, serial number and code, and mints nothing until it is approved', async () => {
    const [machine, before] = [machineOf(pass, 'metal-1'), await tokens()]
    const { status, body } = await machine.requestToken({ serial: 'SN-7Q4\u001b[2J' })

    expect([status, body.token, (await machine.requestToken()).body.code]).toEqual([202, undefined, body.code])
    const shown = await kubejoin.cli(['join', 'list', '--grant', 'manual'])
    for (const text of ['127.0.0.1', 'SN-7Q4', body.code]) expect(shown).toContain(text)
    expect(shown).not.toContain('\u001b')
    expect(await tokens()).toBe(before)

    await kubejoin.cli(['join', 'approve', 'metal-1'])
    await machine.join()
  })

  test('of two machines that ask for one name lets in only the one whose code is given', async () => {
    const [other, ours] = [machineOf(pass, 'metal-2'), machineOf(pass, 'metal-2')]
    await other.requestToken()
    const { code } = (await ours.requestToken()).body

    expect((await kubejoin.attempt(['join', 'approve', 'metal-2'])).stderr).toMatch(/2 machines wait.*--code/)
    expect((await kubejoin.attempt(['join', 'approve', 'metal-2', '--code', 'AAAA-AAAA'])).stderr).toMatch(
      /No machine waits/,
    )
    await kubejoin.cli(['join', 'approve', 'metal-2', '--code', code.toLowerCase()])

    expect([(await other.requestToken()).status, (await ours.requestToken()).status]).toEqual([202, 200])
  })

  test('a denied machine stays out, and neither its namesake nor a node that has joined is touched', async () => {
    const [stranger, ours] = [machineOf(pass, 'metal-3'), machineOf(pass, 'metal-3')]
    const { code } = (await stranger.requestToken()).body
    await ours.requestToken()

    expect((await kubejoin.attempt(['join', 'deny', 'metal-3'])).stderr).toMatch(/2 machines wait.*--code/)
    expect(await kubejoin.cli(['join', 'deny', 'metal-3', '--code', code, '--reason', 'not ours'])).toContain('Denied')

    expect([codeOf(await stranger.requestToken()), (await ours.requestToken()).status]).toEqual([
      '403 join_revoked',
      202,
    ])
    expect((await kubejoin.attempt(['join', 'approve', 'metal-3', '--code', code])).stderr).toMatch(/No machine waits/)
    expect((await kubejoin.attempt(['join', 'deny', 'metal-1'])).stderr).toMatch(/No machine waits/)
    expect(await kubejoin.cli(['join', 'list', '--grant', 'manual'])).toMatch(
      /metal-3 .*revoked .*denied by .*not ours/,
    )
  })
})

test('a flag of another format is refused rather than dropped', async () => {
  await kubejoin.cli(['grant', 'create', 'plain'])
  const outcome = await kubejoin.attempt(['user-data', 'plain', '--format', 'sh', '--with', '-'], {
    input: '#cloud-config\n',
  })
  expect(outcome).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('does not take --with. Use --format mime or maas'),
  })
})

describe('for Lima', () => {
  test("token create prints the parameters of Lima's k8s template, with a token that signs cluster-info", async () => {
    const line = await kubejoin.cli(['token', 'create', '--format', 'lima'])
    const params = Object.fromEntries(
      [...line.matchAll(/--param (\w+)=(\S+)/g)].map(([, name, value]) => [name, value]),
    )

    expect(line).toMatch(/^limactl start --name worker-\w{6} --network lima:user-v2 template:k8s /)
    expect(params).toMatchObject({ url: plane.nodeEndpoint, release: 'v1.34' })
    const { token, discoveryTokenCaCertHash: hash } = params
    const signed = (await succeeded(plane.api('GET', '/api/v1/namespaces/kube-public/configmaps/cluster-info'))).data
    expect(signed).toHaveProperty(`jws-kubeconfig-${token.split('.')[0]}`)
    expect([hash]).toEqual(caCertHashes(plane.ca))
  })

  test("the endpoint that is each machine's own NAT address is refused with the fix, before any mint", async () => {
    await kubejoin.cli(['install', '--url', 'https://host.lima.internal:8443', '--node-endpoint', '192.168.5.15:6443'])
    await kubejoin.cli(['grant', 'create', 'lima'])
    const before = await tokens()

    for (const command of [
      ['user-data', 'lima'],
      ['token', 'create'],
    ]) {
      const outcome = await kubejoin.attempt([...command, '--format', 'lima'])
      expect(outcome).toMatchObject({
        status: 1,
        stdout: '',
        stderr: expect.stringMatching(/192.168.5.15.*--network lima:user-v2/),
      })
    }
    expect(await tokens()).toBe(before)
  })
})
