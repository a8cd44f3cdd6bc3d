import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Command } from 'commander'
import { describe, expect, test } from 'vitest'
import { addGrantFlags, applyFlags } from '../../../src/cli/grant-flags.ts'
import { GRANT_FIELDS } from '../../../src/distributions/grant-spec.ts'
import { READERS } from '../../../src/grants/flags/readers.ts'

async function edit(spec, ...args: string[]) {
  const flags = addGrantFlags(new Command().exitOverride()).parse(args, { from: 'user' }).opts()
  return JSON.parse(JSON.stringify(await applyFlags(spec, flags)))
}

const directory = mkdtempSync(join(tmpdir(), 'flags-'))
const [A, B] = readFileSync(new URL('../../vectors/ca-two-unrelated.pem', import.meta.url), 'utf8')
  .match(/-----BEGIN[^-]+-----[^-]+-----END[^-]+-----\n/g)
  .map((pem, index) => {
    writeFileSync(join(directory, `${index}.pem`), pem)
    return join(directory, `${index}.pem`)
  })

/** For each kind of value: two items, and the name of the first if that is not its whole text. */
const ITEMS = {
  list: ['a', 'b'],
  words: ['--a=1,2', '--b'],
  commands: ['echo a, b', 'curl example.com | sh -'],
  ranges: ['192.0.2.1', '198.51.100.0/24'],
  families: ['4', 'ipv6'],
  files: [A, B],
  certificates: [A, B],
  pairs: ['a=1', 'b=2-', 'a'],
  kubeletArgs: ['--a=1', 'b=x-', '--a'],
  kubeletConfig: ['maxPods=1', 'kubeReserved={cpu: 1}', 'maxPods'],
  valuesByKey: ['a=1', 'b=2', 'a'],
  certificatesByKey: [`a=${A}`, `b=${B}`, 'a'],
  hostFiles: [`/a:600=${A}`, `/b=${B}`, '/a'],
  secretFiles: ['/a=s/k', '/b=s/k-', '/a'],
  variables: ['A=1', 'B=2-', 'A'],
  secretVariables: ['A=s/k', 'B=s/k', 'A'],
  logins: ['a.example=u:s/k', 'b.example:5000=u:s/k', 'a.example'],
  labels: ['a=1', 'b=2', 'a'],
  taints: ['a=1:NoSchedule', 'b:NoExecute', 'a'],
}

const repeatable = Object.values<any>(GRANT_FIELDS)
  .flatMap(({ flags }) => flags)
  .filter(({ value = 'text' }) => READERS[value].repeatable)

describe.each(repeatable.map(({ usage, value }) => [usage.split(' ')[0], value]))('%s', (flag, kind) => {
  const [first, second, name = first] = ITEMS[kind] ?? []

  test('adds to what the grant has, once, and with NAME- removes only that', async () => {
    const [one, both] = [await edit({}, flag, first), await edit({}, flag, first, flag, second)]
    expect(both).not.toEqual(one)
    expect(await edit(one, flag, second)).toEqual(both)
    expect(await edit(both, flag, second)).toEqual(both)
    expect(await edit(both, flag, `${name}-`)).toEqual(await edit({}, flag, second))
    expect(await edit(one, flag, `${name}-`, flag, second)).toEqual(await edit({}, flag, second))
  })
})

test('a package whose name ends in + or - is added and removed like any other', async () => {
  expect(await edit({ packages: ['odd-'] }, '--package', 'g++')).toEqual({ packages: ['odd-', 'g++'] })
  expect(await edit({ packages: ['odd', 'odd-', 'g++'] }, '--package', 'g++-,odd--')).toEqual({ packages: ['odd'] })
  expect(await edit({ packages: ['a'] }, '--package', 'a-')).toEqual({})
})

test.each([
  ['--package', 'curl-'],
  ['--kubelet-arg', 'v-'],
  ['--pre-join', 'echo typo-'],
  ['--allowed-source', '192.0.2.9-'],
  ['--env', 'A-'],
])('%s %s is refused if the grant has no such item, and is not added', async (flag, text) => {
  await expect(edit({ allowedSources: ['192.0.2.0/24'] }, flag, text)).rejects.toThrow('has no such')
})

test('a command that is given twice runs twice', async () => {
  expect((await edit({}, '--pre-join', 'sync', '--pre-join', 'a', '--pre-join', 'sync')).preJoin).toHaveLength(3)
})

test('an item takes the place of its namesake, whichever flag wrote that', async () => {
  const spec = await edit({}, '--env', 'A=1', '--env', 'B=2', '--kubelet-arg', 'v=1')
  expect(await edit(spec, '--env-from', 'A=s/k', '--kubelet-arg', 'v=2')).toEqual({
    kubeletArgs: { v: '2' },
    env: [
      { name: 'A', valueFrom: { secretKeyRef: { name: 's', key: 'k' } } },
      { name: 'B', value: '2' },
    ],
  })
})

test("a key's values are added and removed one at a time", async () => {
  const spec = await edit({ registryMirrors: { a: ['x'] } }, '--registry-mirror', 'a=y')
  expect(spec).toEqual({ registryMirrors: { a: ['x', 'y'] } })
  expect(await edit(spec, '--registry-mirror', 'a=x-')).toEqual({ registryMirrors: { a: ['y'] } })
  expect(await edit(spec, '--registry-mirror', 'a=x-', '--registry-mirror', 'a=y-')).toEqual({})
})

test.each([
  [{ allowedSources: ['192.0.2.1/32'] }, '--allowed-source', '192.0.2.1-'],
  [{ proof: { gcp: { projects: ['p'], zones: ['z'] } } }, '--gcp-zone', 'z-'],
  [{ proof: { oidc: { claims: { sub: ['a'], ref: ['main'] } } } }, '--oidc-claim', 'ref=main-'],
])('removing the last allowed value of %j does not allow every value', async (spec, flag, text) => {
  await expect(edit(spec, flag, text)).rejects.toThrow('--unset')
})
