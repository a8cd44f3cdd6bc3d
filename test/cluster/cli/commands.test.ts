import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { commandLine } from '../../lab/command-line.ts'
import {
  attempt,
  CLI,
  findProgram,
  freePort,
  simulatedMachine,
  startControlPlane,
  startKubejoin,
} from '../../lab/index.ts'
import { OURS, SECRETS, unique } from '../rig.ts'

let plane
let service
let serverFlags: string[]
const tokens: Record<string, string> = {}
const ways: Record<string, ReturnType<typeof commandLine>> = {}

function file(name: string, content: string | Uint8Array) {
  const path = join(mkdtempSync(join(plane.dir, 'files-')), name)
  writeFileSync(path, content, { mode: 0o700 })
  return path
}

const manifest = (name: string, more = '') =>
  `apiVersion: kubejoin.internal/v1alpha1\nkind: JoinGrant\nmetadata:\n  name: ${name}\nspec:\n  expiresAt: 2099-01-01T00:00:00Z\n${more}`

const stored = async (name: string) => {
  const { status, body } = await plane.api('GET', `${OURS}/joingrants/${name}`)
  return status === 404 ? undefined : body
}

beforeAll(async () => {
  plane = await startControlPlane()
  service = await startKubejoin(plane)
  for (const role of ['admin', 'viewer'])
    tokens[role] = await plane.kubectl([
      '-n',
      'kubejoin',
      'create',
      'token',
      `kubejoin-${role}`,
      '--audience',
      'kubejoin',
    ])
  serverFlags = ['--server', service.url, '--server-ca', file('ca.crt', service.ca)]
  ways.kubeconfig = commandLine({ KUBECONFIG: plane.kubeconfig })
  ways.server = commandLine({ KUBEJOIN_TOKEN: tokens.admin }, serverFlags)
})
afterAll(async () => {
  await service?.stop()
  await plane?.stop()
})

async function grant(cli, flags = '') {
  const name = unique('g')
  await cli.ok(`grant create ${name} ${flags}`)
  const pass = (await cli.out(`user-data ${name} --format pass`)).trim()
  const machine = () => simulatedMachine({ service: service.api, server: plane.server, pass, name: unique('w') })
  return { name, pass, machine }
}

const opens = async (pass: string) => (await service.api('GET', '/v1/join', undefined, { token: pass })).status === 200

describe.each(['kubeconfig', 'server'])('through a %s', (way) => {
  test('a grant is stored as its flags say, and is listed and shown', async () => {
    const cli = ways[way]
    const flags = `--ttl 90d --max-nodes 3 --label a=no,b=1.30 --taint gpu=yes:NoSchedule --allowed-source 127.0.0.1 --proxy http://u:hunter2@proxy.example.com:3128 --description 'rack 7'`
    const { name } = await grant(cli, flags)
    expect((await stored(name)).spec).toMatchObject({
      maxNodes: 3,
      labels: { a: 'no', b: '1.30' },
      taints: [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }],
      allowedSources: ['127.0.0.1/32'],
    })
    expect(await cli.out('grant list')).toMatch(new RegExp(`^${name} +active +in 90d +3 +- +rack 7$`, 'm'))
    const shown = await cli.out(`grant show ${name}`)
    expect(shown).toContain('http://u:xxxxx@proxy.example.com:3128')
    expect(shown).not.toContain('hunter2')
    expect(parse(await cli.out(`grant show ${name} -o yaml`), { version: '1.1' })).toEqual(
      await cli.json(`grant show ${name}`),
    )
    expect(await cli.out(`grant show ${name} --egress`)).toContain('proxy.example.com:3128\n')
  })

  test('an edit changes only what it names, and user-data only if it says so', async () => {
    const cli = ways[way]
    const { name } = await grant(cli, '--max-nodes 3 --label a=1,b=2 --taint t:NoSchedule')
    const before = await cli.out(`user-data ${name}`)
    const edit = await cli.ok(`grant edit ${name} --ttl 400d --label a- --label c=3 --unset maxNodes`)
    expect(edit).toMatchObject({ stdout: expect.stringContaining('(in 400d)'), stderr: '' })
    const { spec } = await stored(name)
    expect([spec.labels, spec.maxNodes, spec.taints.length]).toEqual([{ b: '2', c: '3' }, undefined, 1])
    expect(await cli.out(`user-data ${name}`)).toBe(before)
    const { stderr } = await cli.ok(`grant edit ${name} --proxy http://proxy.example.com:3128`)
    expect(stderr).toContain("This changes the grant's user-data")
    expect(await cli.out(`user-data ${name}`)).not.toBe(before)
  })

  test('user-data is alone on stdout, holds nothing of the cluster, and mints nothing', async () => {
    const cli = ways[way]
    const { name, pass } = await grant(cli)
    const count = async () => (await plane.api('GET', SECRETS)).body.items.length
    const before = await count()
    const { stdout, stderr } = await cli.ok(`user-data ${name}`)
    expect(stdout).toMatch(/^Content-Type: multipart\/mixed;/)
    expect(stderr).toContain('(in 30d)')
    expect(stderr).not.toContain(pass)
    const script = await cli.out(`user-data ${name} --format sh`)
    expect(script).toContain(pass)
    for (const fact of [plane.nodeEndpoint, plane.ca.split('\n')[3], 'v1.34']) expect(script).not.toContain(fact)
    const forTerraform = await cli.json(`user-data ${name}`)
    expect(new Set(Object.values(forTerraform).map((value) => typeof value))).toEqual(new Set(['string']))
    expect(forTerraform.userData).toBe(await ways.kubeconfig.out(`user-data ${name}`))
    expect(await count()).toBe(before)
  })

  test('apply creates, changes and leaves alone, and reads what list prints', async () => {
    const cli = ways[way]
    const [a, b] = [unique('a'), unique('a')]
    const both = file('grants.yaml', `${manifest(a, '  maxNodes: 2\n')}---\n${manifest(b)}`)
    expect(await cli.out(`grant apply -f ${both} --dry-run`)).toContain(`Grant "${a}" created (dry run).`)
    expect(await stored(a)).toBeUndefined()
    expect(await cli.out(`grant apply -f ${both}`)).toBe(`Grant "${a}" created.\nGrant "${b}" created.\n`)
    await cli.ok(`grant edit ${a} --max-nodes 5`)
    await cli.ok(`grant apply -f ${both} --dry-run`)
    expect((await stored(a)).spec.maxNodes).toBe(5)
    expect(await cli.out(`grant apply -f ${both}`)).toBe(
      `Grant "${a}" changed.\n  ~ maxNodes: 5 -> 2\nGrant "${b}" unchanged.\n`,
    )
    expect((await stored(a)).spec.maxNodes).toBe(2)
    for (const format of ['yaml', 'json']) {
      const listed = file('all', await cli.out(`grant list -o ${format}`))
      expect(await cli.out(`grant apply -f ${listed}`)).toMatch(/^(Grant "\w+" unchanged\.\n)+$/)
    }
  })

  test('apply writes nothing if the cluster would refuse any of the grants', async () => {
    const [a, b] = [unique('a'), unique('a')]
    const both = file('grants.yaml', `${manifest(a)}---\n${manifest(b, '  nodeSoftware: k3s\n')}`)
    expect(await ways[way].refused(`grant apply -f ${both}`)).toContain(`Nothing was applied, because of grant "${b}"`)
    expect(await stored(a)).toBeUndefined()
  })

  test('a rotation keeps the old pass for the overlap only', async () => {
    const cli = ways[way]
    const { name, pass } = await grant(cli)
    expect(await cli.out(`grant rotate ${name} --overlap 7d`)).toContain('(in 7d)')
    expect(await opens(pass)).toBe(true)
    expect(await cli.out(`grant rotate ${name}`)).toContain('Earlier ones have ended')
    expect(await opens(pass)).toBe(false)
    expect(await opens((await cli.out(`user-data ${name} --format pass`)).trim())).toBe(true)
  })

  test('revoke names who is still trusted, --like makes a successor, and delete keeps the history', async () => {
    const cli = ways[way]
    const { name, pass, machine } = await grant(cli, '--label pool=a')
    const joined = machine()
    await joined.join()
    await machine().requestToken()
    const report = await cli.out(`grant revoke ${name} --reason leaked`)
    expect(report).toContain('Deleted 1 token.')
    expect(report).toMatch(new RegExp(`Still trusted.*\n.*\n +${joined.held.name} +yes`))
    expect(await opens(pass)).toBe(false)
    expect(await cli.out(`grant show ${name}`)).toMatch(/^Revoked: .*admin: leaked$/m)
    expect(await cli.refused(`user-data ${name}`)).toContain('was revoked')

    const successor = await grant(cli, `--like ${name}`)
    expect((await stored(successor.name)).spec.labels).toEqual({ pool: 'a' })
    expect(await opens(successor.pass)).toBe(true)

    expect(await cli.attempt(`grant delete ${name}`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('add --yes'),
    })
    expect(await stored(name)).toBeDefined()
    await cli.ok(`grant delete ${name} --yes`)
    expect(await stored(name)).toBeUndefined()
    // The third record is the trace of the revoked pass that was tried above.
    const { items } = await cli.json(`join list --grant ${name}`)
    expect(items.map(({ state }) => state).sort()).toEqual(['failed', 'joined', 'revoked'])
  })

  test('a machine waits until it is approved with its own code', async () => {
    const cli = ways[way]
    const machine = (await grant(cli, '--approval manual')).machine()
    const { code, nodeName } = (await machine.requestToken()).body
    await cli.refused(`join approve ${nodeName} --code AAAA-AAAA`)
    expect((await machine.requestToken()).status).toBe(202)
    expect(await cli.out(`join approve ${nodeName} --code ${code}`)).toContain(`Approved "${nodeName}"`)
    expect((await machine.requestToken()).status).toBe(200)
  })

  test('a classic token is shown once, and is revoked by pasting the whole of it', async () => {
    const cli = ways[way]
    const line = await cli.out(['token', 'create', '--ttl', '30m', '--description', 'rack\t7'])
    const [, id, secret] =
      /^kubeadm join 192\.0\.2\.1:6443 --token (\w{6})\.(\w{16}) --discovery-token-ca-cert-hash \S+\n$/.exec(line) ?? []
    expect(await cli.out('token list')).toMatch(new RegExp(`^${id} +classic +live +in (30|29|28)m .*rack 7$`, 'm'))
    expect(await cli.out('token list -o json')).not.toContain(secret)
    const { stdout, stderr } = await cli.ok(['token', 'revoke', line])
    expect(stdout).toContain(`Revoked token ${id}. Deleted 1 token.`)
    expect(stdout + stderr + service.log()).not.toContain(secret)
    expect((await plane.api('GET', `${SECRETS}/bootstrap-token-${id}`)).status).toBe(404)
  })

  test('list --expiring exits 3 only when a grant runs out in that time', async () => {
    const cli = ways[way]
    const { name } = await grant(cli, '--ttl 2d')
    await cli.ok('grant list --expiring 1d')
    expect(await cli.attempt('grant list --expiring 3d')).toMatchObject({
      status: 3,
      stdout: expect.stringContaining(name),
    })
    await cli.ok(`grant revoke ${name}`)
    await cli.ok('grant list --expiring 3d')
  })

  test('sweep finishes a join whose machine stopped calling', async () => {
    const cli = ways[way]
    const machine = (await grant(cli)).machine()
    await machine.obtainCertificate()
    await machine.register()
    expect(await cli.out('sweep')).toMatch(/^Joins settled: +\d+$/m)
    expect((await cli.json(`join show ${machine.held.name}`)).state).toBe('joined')
  })

  test.each([
    ['grant create Bad', 'name: must be lower-case'],
    ['grant create bad --max-nodes 0', 'maxNodes: must be at least 1'],
    ['grant create bad --max-nodes ""', 'Give a whole number'],
    ['grant create bad --node-name ""', 'nodeName: must be lower-case'],
    ['grant create bad --ttl 1y', 'such as 90s, 15m, 12h or 30d'],
    ['grant create bad --expires-at 2001-01-01', 'has passed. Give a later time'],
    ['grant create bad --expires-at 01/02/2099', 'must be an RFC 3339 time'],
    ['grant create bad --approval maybe', 'must be one of "automatic", "manual"'],
    ['grant create bad --label pool', 'write it as KEY=VALUE'],
    ['grant create bad --label node-role.kubernetes.io/control-plane=', 'joins only workers'],
    ['grant create bad --taint gpu', 'KEY[=VALUE]:EFFECT'],
    ['grant create bad --node-name a --node-name-pattern b*', 'Remove one of them'],
    ['grant create bad --dead-nodes replace', 'go together'],
    ['grant create bad --node-software k3s', 'nodeSoftware to kubeadm'],
    ['grant create bad --ca-certificate /nonexistent', 'Cannot read /nonexistent'],
    ['grant create bad --like absent', 'no grant "absent"'],
    ['grant create bad --max-node 3', 'Did you mean --max-nodes?'],
    ['grant apply -f /', 'Name a file that you can read'],
    ['grant apply -f /dev/zero', 'larger than 1024 KiB'],
    ['grant show ..', 'is not a name'],
    ['grant show a/revoke', 'name: must be lower-case'],
    ['grant edit absent --ttl 1d', 'kubejoin grant list'],
    ['grant delete absent', 'kubejoin grant list'],
    ['grant list -o xml', 'Choose text, json or yaml'],
    ['user-data absent --format cloudinit', 'cloud-config'],
    ['join approve absent', 'kubejoin join list'],
    ['token create --ttl 0', 'must be between 1m and 24h'],
    ['token revoke abcdef', 'kubejoin token list'],
    ['token revoke K10aa::abcdef.0123456789abcdef', 'no token "abcdef"'],
    [`token revoke 192.0.2.10:25000/abcdef${'0'.repeat(26)}/95bbf103ca3b`, 'no token "abcdef"'],
    ['token revoke H4sIAAAA', "not a token or a token's id"],
  ])('%s is refused in one line, and makes nothing', async (line, advice) => {
    expect(await ways[way].refused(line)).toContain(advice)
    expect(await stored('bad')).toBeUndefined()
  })
})

describe('--server', () => {
  test('lets a viewer read, and says what it lacks for more', async () => {
    const { name } = await grant(ways.server)
    const viewer = commandLine({ KUBEJOIN_TOKEN: tokens.viewer }, serverFlags)
    expect(await viewer.out('grant list')).toContain(name)
    expect(await viewer.refused(`user-data ${name}`)).toContain('may not create joingrants/pass')
  })

  test('verifies the certificate even where Node is told not to', async () => {
    const env = { KUBEJOIN_TOKEN: tokens.admin, NODE_TLS_REJECT_UNAUTHORIZED: '0' }
    const outcome = await service.attempt(['grant', 'list', '--server', service.url], { env })
    expect(outcome).toMatchObject({ status: 1, stderr: expect.stringContaining('--server-ca FILE') })
  })

  test('says how to mend each way of not getting through', async () => {
    const { refused } = commandLine({ KUBEJOIN_TOKEN: tokens.admin })
    const list = `grant list ${serverFlags.join(' ')}`
    for (const token of [undefined, 'junk'])
      expect(await refused(list, { KUBEJOIN_TOKEN: token })).toContain(
        'create token kubejoin-admin --audience kubejoin',
      )
    expect(await refused(`grant list --server ${service.url}`)).toContain('--server-ca FILE')
    expect(await refused(`grant list --server ${service.url} --server-ca ${plane.kubeconfig}`)).toContain(
      'holds no certificate',
    )
    expect(await refused(`grant list --server https://127.0.0.1:${await freePort()}`)).toContain('ECONNREFUSED')
    expect(await refused(`grant list --server ${plane.server} --server-ca ${plane.dir}/pki/ca.crt`)).toContain(
      "is not kubejoin's",
    )
    expect(await refused(`${list} --cluster other`)).toContain('no such cluster')
    expect(await refused(`${list} --context other`)).toContain('cannot be used with')
  })
})

describe('grant edit in an editor', () => {
  const editor = (script: string) => ({ EDITOR: file('editor', `#!/bin/sh\n${script}\n`) })

  test('saves what was typed', async () => {
    const { name } = await grant(ways.kubeconfig)
    await ways.kubeconfig.ok(`grant edit ${name}`, editor('echo "  maxNodes: 7" >>"$1"'))
    expect((await stored(name)).spec.maxNodes).toBe(7)
  })

  test('keeps text that it cannot save, in a file that apply takes once it is mended', async () => {
    const { name } = await grant(ways.kubeconfig)
    const line = await ways.kubeconfig.refused(`grant edit ${name}`, editor('echo "  maxNods: 7" >>"$1"'))
    expect(line).toContain('no such field: "maxNods"')
    const kept = line.trim().split(' ').at(-1) ?? ''
    writeFileSync(kept, readFileSync(kept, 'utf8').replace('maxNods', 'maxNodes'))
    await ways.kubeconfig.ok(`grant apply -f ${kept}`)
    expect((await stored(name)).spec.maxNodes).toBe(7)
  })

  test("does not undo another admin's change", async () => {
    const { name } = await grant(ways.kubeconfig)
    const meanwhile = `'${process.execPath}' '${CLI}' grant edit ${name} --max-nodes 1 >/dev/null`
    const line = await ways.kubeconfig.refused(
      `grant edit ${name}`,
      editor(`${meanwhile}; echo "  keepSwap: true" >>"$1"`),
    )
    expect(line).toContain('changed meanwhile')
    expect((await stored(name)).spec.maxNodes).toBe(1)
  })
})

describe('the built command', () => {
  test("applies kubectl's own output, saved by PowerShell, from standard input", async () => {
    const { name } = await grant(ways.kubeconfig, '--label version=1.30')
    const saved = await plane.kubectl(['-n', 'kubejoin', 'get', 'joingrant', name, '-o', 'yaml'])
    const input = Buffer.from(`\uFEFF${saved.replaceAll('\n', '\r\n')}`, 'utf16le')
    expect(await service.attempt(['grant', 'apply', '-f', '-'], { input })).toEqual({
      status: 0,
      stdout: `Grant "${name}" unchanged.\n`,
      stderr: '',
    })
  })

  test('does not make a revoked grant anew from a saved copy, and applies the others', async () => {
    const { name } = await grant(ways.kubeconfig)
    await ways.kubeconfig.ok(`grant revoke ${name} --yes`)
    const copies = [
      await ways.kubeconfig.out(`grant show ${name} -o yaml`),
      await plane.kubectl(['-n', 'kubejoin', 'get', 'joingrant', name, '-o', 'yaml']),
    ]
    await plane.api('DELETE', `${OURS}/joingrants/${name}`)
    for (const copy of copies) {
      const other = unique('a')
      const input = `${copy}\n---\n${manifest(other)}`
      expect(await service.attempt(['grant', 'apply', '-f', '-'], { input })).toEqual({
        status: 0,
        stdout: `Grant "${other}" created.\n`,
        stderr: expect.stringContaining(`Grant "${name}" is left out, as this copy says that it was revoked`),
      })
      expect(await stored(name)).toBeUndefined()
    }
  })

  test('on a terminal, deletes a grant only after a yes', async () => {
    const { name } = await grant(ways.kubeconfig)
    const python = await findProgram({ name: 'python3', conda: 'python' })
    const onTerminal = ['-c', 'import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) >> 8)', process.execPath, CLI]
    const answer = (input: string) =>
      attempt(python, [...onTerminal, '--kubeconfig', plane.kubeconfig, 'grant', 'delete', name], {
        input,
        timeout: 60_000,
      })
    expect(await answer('\n')).toMatchObject({ status: 1, stdout: expect.stringContaining('Go ahead? [y/N]') })
    expect((await stored(name)).status.revoked).toBeUndefined()
    expect((await answer('y\n')).status).toBe(0)
    expect(await stored(name)).toBeUndefined()
  })

  test('says so when its output cannot be written', async () => {
    const args = [
      '-c',
      '"$@" >/dev/full',
      'sh',
      process.execPath,
      CLI,
      '--kubeconfig',
      plane.kubeconfig,
      'grant',
      'list',
      '-o',
      'json',
    ]
    expect(await attempt('sh', args)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^kubejoin: .*ENOSPC.*\n$/),
    })
  })

  test('revokes while the service is down, and fails in one line while the cluster is', async () => {
    const { name } = await grant(ways.kubeconfig)
    await service.stop()
    await service.cli(['grant', 'revoke', name])
    expect((await stored(name)).status.revoked.by).toBe('kubernetes-super-admin')
    await plane.stopApiServer()
    expect(await service.attempt(['grant', 'list'])).toEqual({
      status: 1,
      stdout: '',
      stderr: expect.stringMatching(/^kubejoin: Cannot reach .*\n$/),
    })
  })
})
