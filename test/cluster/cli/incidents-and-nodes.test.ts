import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { attempt, CLI, startDaemon, startKubejoin, succeeded } from '../../lab/index.ts'
import { idOf, unique, useRig } from '../rig.ts'

const rig = useRig()
let kubejoin
beforeAll(async () => {
  kubejoin = await startKubejoin(rig.plane)
})
afterAll(() => kubejoin?.stop())

const run = (line: string, options?) => kubejoin.attempt(line.split(' '), options)
const json = async (line: string) => JSON.parse(await kubejoin.cli([...line.split(' '), '-o', 'json']))
const exists = async (name) => (await rig.plane.api('GET', `/api/v1/nodes/${name}`)).status === 200
const from = (source) => Object.assign(rig.instance(), { source })
const HOSTILE = 'apt \x1b[2J\x1b]0;owned\x07broke\u202e\nlast line'

async function joined(grant, name, service = rig.service) {
  const machine = service.machine(grant.pass, name)
  await machine.join()
  return machine
}

describe('seeing joins', () => {
  test('--watch shows each step as it happens, and a failure from before any token, with no control codes', async () => {
    const grant = await rig.grant()
    const log = join(rig.plane.dir, 'watch.log')
    const env = { KUBECONFIG: rig.plane.kubeconfig }
    const watcher = startDaemon(process.execPath, [CLI, 'join', 'list', '--watch', '--grant', grant.name], { log, env })
    onTestFinished(() => watcher.stop())
    const seen = () => readFileSync(log, 'utf8')
    await expect.poll(seen).toContain('STEP')

    const machine = rig.service.machine(grant.pass, 'watched')
    await machine.progress({ step: 'install' })
    await expect.poll(seen).toMatch(/watched .* waiting .* install/)
    await rig.service.machine(grant.pass, '-').progress({ failure: HOSTILE })
    await machine.join()
    await expect.poll(seen).toMatch(/watched.*token \w{6}[\s\S]*certificate approved[\s\S]*joined .* Node registered/)
    expect(seen()).toMatch(/failed .* apt .*broke/)
    expect(seen()).not.toMatch(/(?!\n)[\p{Cc}\p{Bidi_Control}]/u)
  })

  test('list narrows by time, pass and source', async () => {
    const grant = await rig.grant()
    rig.clock.ahead = -3 * 3600_000
    await from('203.0.113.7').machine(grant.pass, 'early').progress({ step: 'install' })
    rig.clock.ahead = 0
    const rotation = await succeeded(rig.service.admin('POST', `/grants/${grant.name}/rotate`))
    await from('2001:db8::7')
      .machine(await rig.passOf(grant.name), 'late')
      .progress({ step: 'install' })
    const names = async (flags) =>
      (await json(`join list --grant ${grant.name} ${flags}`)).items.map(({ nodeName }) => nodeName).join()
    const filters = [
      '--since 1h',
      '--since 4h',
      `--pass ${rotation.grant.status.passes[0].id}`,
      '--source 203.0.113.0/24',
      '--source 2001:db8::7',
    ]
    expect(await Promise.all(filters.map(names))).toEqual(['late', 'early,late', 'late', 'early', 'late'])
  })

  test('show has the whole story after the machine, its Node and its grant have gone', async () => {
    const grant = await rig.grant()
    const machine = await joined(grant, 'departed')
    await machine.progress({ failure: HOSTILE })
    await succeeded(rig.service.admin('POST', '/nodes/departed/remove', { reason: 'scrapped' }))
    await succeeded(rig.service.admin('DELETE', `/grants/${grant.name}`))
    const { stdout } = await run('join show departed')
    expect(stdout).toMatch(
      new RegExp(
        `Source: +192.0.2.21\nPass: +\\w{16}\nToken: +${idOf(machine.held.token)}.*\nCertificate serial: +\\w{16}`,
      ),
    )
    expect(stdout).toMatch(
      /Released: .*scrapped[\s\S]*Timeline:[\s\S]*Node registered[\s\S]*Failure:\n +apt .*\n +last line/,
    )
    expect(stdout).not.toMatch(/(?!\n)[\p{Cc}\p{Bidi_Control}]/u)
  })

  test('wait exits 0 for a machine that joins later, and 3 for a failure or a timeout', async () => {
    const grant = await rig.grant()
    const waiting = run('join wait awaited --timeout 3m')
    expect(await run('join wait awaited --timeout 0')).toMatchObject({
      status: 3,
      stderr: expect.stringContaining('no machine has called'),
    })
    await rig.service.machine(grant.pass, 'doomed').progress({ failure: 'no route to the mirror' })
    await joined(grant, 'awaited')
    expect((await waiting).status).toBe(0)
    expect(await run('join wait doomed --since 1h')).toMatchObject({
      status: 3,
      stderr: expect.stringContaining('no route to the mirror'),
    })
  })
})

describe('a destructive command', () => {
  test('says what it will do, and without a yes does none of it', async () => {
    const grant = await rig.grant()
    await joined(grant, 'spared')
    const lines = [
      'node evict spared',
      'node replace spared',
      'node remove spared',
      `node evict --grant ${grant.name}`,
      `grant revoke ${grant.name} --evict-nodes`,
    ]
    for (const { status, stderr } of await Promise.all(lines.map((line) => run(line))))
      expect([status, stderr]).toEqual([
        2,
        expect.stringMatching(
          /This will \w+ 1 node:[\s\S]*spared[\s\S]*Pods are not drained[\s\S]*certificate[\s\S]*--yes/,
        ),
      ])
    expect(await run('keys rotate --retire-now')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(grant.name),
    })
    const refused = [
      `grant revoke ${grant.name} --since 1h`,
      'node evict --yes',
      `node evict spared --grant ${grant.name} --yes`,
    ]
    expect((await Promise.all(refused.map((line) => run(line)))).map(({ status }) => status)).toEqual([2, 2, 2])
    expect((await run(`grant revoke ${grant.name} --evict-nodes --dry-run --yes`)).status).toBe(0)
    expect(await exists('spared')).toBe(true)
    await joined(grant, unique('w'))
  })

  test('goes by the answer on a terminal', async () => {
    await joined(await rig.grant(), 'asked')
    const answer = (input) =>
      attempt('script', ['-qec', `'${process.execPath}' '${CLI}' node remove asked`, '/dev/null'], {
        input,
        env: { KUBECONFIG: rig.plane.kubeconfig },
      })
    expect([(await answer('n\n')).status, await exists('asked')]).toEqual([1, true])
    expect([(await answer('y\n')).status, await exists('asked')]).toEqual([0, false])
  })
})

test('an incident can be handled through a deployed service, and uninstall says whom it would readmit', async () => {
  const grant = await rig.grant()
  await joined(grant, 'ours')
  await joined(grant, 'theirs', from('203.0.113.9'))
  const ca = join(rig.plane.dir, 'service-ca.pem')
  writeFileSync(ca, kubejoin.ca)
  const remote = (line, input?) =>
    run(`${line} --server ${kubejoin.url} --server-ca ${ca}`, {
      input,
      env: { KUBEJOIN_TOKEN: rig.tokens.admin, KUBECONFIG: '/nonexistent' },
    })

  expect(await remote('freeze')).toMatchObject({ status: 0, stdout: expect.stringContaining('Joins are frozen') })
  expect(await remote('inspect', gzipSync(grant.pass))).toMatchObject({
    status: 3,
    stdout: expect.stringMatching(/frozen[\s\S]*theirs/),
  })
  const { revocation, eviction } = JSON.parse(
    (await remote(`grant revoke ${grant.name} --evict-nodes --source 203.0.113.9 --reason leak -y -o json`)).stdout,
  )
  expect([revocation.stillTrusted, eviction.nodes]).toMatchObject([[{ nodeName: 'ours' }], [{ name: 'theirs' }]])
  expect((await remote('inspect', grant.pass)).status).toBe(0)
  expect(await remote('inspect', '#cloud-config\n')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no pass'),
  })
  expect((await remote('thaw')).stdout).toContain('Joins are resumed')
  expect((await remote('node evicted')).stdout).toMatch(/theirs .*kubejoin-admin +leak/)
  expect((await run('uninstall --dry-run')).stdout).toMatch(/readmitted.*\n +theirs\n/)
})

test('an eviction that could not finish exits 3 and says why', async () => {
  await succeeded(
    rig.plane.api('POST', '/api/v1/nodes', { metadata: { name: 'held', finalizers: ['example.com/hold'] } }),
  )
  expect(await run('node evict held --yes')).toMatchObject({
    status: 3,
    stdout: expect.stringMatching(/^PARTIAL[\s\S]*held by a finalizer/),
  })
})
