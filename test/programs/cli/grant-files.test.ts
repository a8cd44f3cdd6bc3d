import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { readGrants } from '../../../src/cli/commands/grant/manifests.ts'
import { readText } from '../../../src/cli/io/files.ts'
import { attempt, CLI } from '../../lab/index.ts'

const HEAD = 'apiVersion: kubejoin.internal/v1alpha1\nkind: JoinGrant\nmetadata:\n  name: workers\nspec:\n'
const withSpec = (lines: string) => `${HEAD}  expiresAt: 2030-01-31T00:00:00Z\n${lines}\n`
const YAML = withSpec('  description: Café 😀\n  maxNodes: 10\n  preJoin:\n    - |\n      echo one\n      echo two')
const JSON_TEXT = JSON.stringify(parse(YAML), null, '\t')
const SPEC = {
  expiresAt: '2030-01-31T00:00:00Z',
  description: 'Café 😀',
  maxNodes: 10,
  preJoin: ['echo one\necho two\n'],
}

function saved(content: string | Uint8Array) {
  const path = join(mkdtempSync(join(tmpdir(), 'grant-')), 'grant')
  writeFileSync(path, content)
  return path
}
const read = async (content: string | Uint8Array) => readGrants(await readText(saved(content)), 'FILE')
const specOf = async (content: string | Uint8Array) => (await read(content))[0].spec
const utf16 = (text: string) => Buffer.from(text, 'utf16le')

describe.each([
  ['YAML', YAML],
  ['JSON', JSON_TEXT],
])('%s gives the same grant', (_, text) => {
  test.each([
    ['in UTF-8', text],
    ['with a byte-order mark', `\uFEFF${text}`],
    ['with CRLF', text.replaceAll('\n', '\r\n')],
    ['with CR', text.replaceAll('\n', '\r')],
    ['in UTF-16LE', utf16(`\uFEFF${text.replaceAll('\n', '\r\n')}`)],
    ['in UTF-16BE', utf16(`\uFEFF${text}`).swap16()],
    ['between empty documents', `---\n# none\n---\n${text}\n---\n`],
    ['under a comment in Latin-1', Buffer.concat([Buffer.from('# café\n', 'latin1'), Buffer.from(text)])],
  ])('%s', async (_, content) => expect(await specOf(content)).toMatchObject(SPEC))
})

test('UTF-16 with no mark is refused with its cause', async () => {
  await expect(read(utf16(YAML))).rejects.toThrow(/UTF-16 with no byte-order mark.*Save it as UTF-8/)
})

test('text keeps its spelling, and numbers and booleans are read where the schema has them', async () => {
  const lines = `  labels: {a: no, b: 1.30, c: 0123, d: 1e3}
  files: [{path: /a, content: 2030-01-31, mode: 0644}]
  maxNodes: "3"
  keepSwap: Yes
  singleUse: off
  waitFor: 0
  description:`
  expect(await specOf(withSpec(lines))).toEqual({
    expiresAt: SPEC.expiresAt,
    labels: { a: 'no', b: '1.30', c: '0123', d: '1e3' },
    files: [{ path: '/a', content: '2030-01-31', mode: '0644' }],
    maxNodes: 3,
    keepSwap: true,
    singleUse: false,
    waitFor: '0',
    tokenTtl: '15m',
  })
})

test.each([
  '2030-01-31',
  '2030-01-31 00:00:00+00:00',
  '2030-01-31 00:00:00.000000000 Z',
  '2030-01-31 00:00 UTC',
  '2030-01-31T05:30:00+0530',
  '2030-01-30t19:00:00 -05',
])('the expiry may be written %s', async (time) => {
  expect(Date.parse((await specOf(`${HEAD}  expiresAt: ${time}`)).expiresAt)).toBe(Date.parse(SPEC.expiresAt))
})

test('a list, and grants that share settings through an anchor, are read whole', async () => {
  const list = `kind: List
items:
  - {name: a, spec: &shared {expiresAt: 2030-01-31, maxNodes: 1}}
  - {name: b, spec: {<<: *shared, maxNodes: 2}}`
  expect((await read(list)).map(({ name, spec }) => [name, spec.maxNodes, spec.expiresAt])).toEqual([
    ['a', 1, SPEC.expiresAt],
    ['b', 2, SPEC.expiresAt],
  ])
})

test('labels that were put on the grant instead of its Nodes draw a warning', async () => {
  const [{ warnings }] = await read(YAML.replace('metadata:', 'metadata:\n  labels: {pool: a}'))
  expect(warnings).toEqual([expect.stringContaining('go in spec.labels')])
})

test.each([
  ['an empty file', '# nothing\n', /holds no grant/],
  ['another kind', YAML.replace('JoinGrant', 'Secret'), /kind: must be JoinGrant/],
  ['another namespace', YAML.replace('metadata:', 'metadata:\n  namespace: default'), /must be kubejoin/],
  ['a misspelt limit', withSpec('  maxnodes: 3'), /no such field: "maxnodes"/],
  ['a limit that is indented too little', withSpec('maxNodes: 3'), /no such field: "maxNodes"/],
  ['a limit that a template left empty', withSpec('  maxNodes:'), /maxNodes: must be a number/],
  ['a limit that may be octal', withSpec('  maxNodes: 010'), /maxNodes: must be a number/],
  ['a limit given twice', withSpec('  maxNodes: 1\n  maxNodes: 9'), /line 8: the key "maxNodes" is repeated/],
  ['a time with no zone', `${HEAD}  expiresAt: 2030-01-31 12:00:00`, /with its zone/],
  ['a day that does not exist', `${HEAD}  expiresAt: 2030-02-30`, /expiresAt: must be/],
  ['a command that YAML takes for a tag', withSpec('  preJoin:\n    - ! false'), /line 8: .*Put quotes round it/],
  ['a command that YAML takes for a map', withSpec('  preJoin:\n    - echo a: b'), /preJoin\.0: must be text/],
  ['a pattern that YAML takes for an alias', withSpec('  nodeNamePattern: *-gpu'), /line 7: .*put quotes round it/],
  ['an unrendered template', withSpec('  nodeName: {{ name }}'), /line 7: .*render it first/],
  ['tabs', withSpec('\tmaxNodes: 3'), /line 7: .*spaces/],
  ['a value in Latin-1', Buffer.from(withSpec('  description: café'), 'latin1'), /line 7: .*Save the file as UTF-8/],
  ['JSON that is cut short', JSON_TEXT.slice(0, -8), /not valid YAML or JSON/],
  ['a fault in a later document', `${YAML}---\n${withSpec('  maxNodes: 0')}`, /document 2: .*at least 1/],
])('%s is refused by its cause', (_, content, cause) => expect(read(content)).rejects.toThrow(cause))

const doubling = (level: number) => `a${level + 1}: &a${level + 1} [*a${level}, *a${level}]`

test.each([
  ['size', '#'.repeat(2 ** 20 + 1), 'larger than 1024 KiB'],
  ['nesting in brackets', '['.repeat(1e6), 'nested more than 32 deep'],
  ['nesting in blocks', '- '.repeat(5e5), 'nested more than 32 deep'],
  ['aliases', `a: &a x\nb: [${'*a,'.repeat(1001)}]`, 'more than 1000 aliases'],
  ['what aliases expand to', ['a0: &a0 x', ...[...Array(60).keys()].map(doubling)].join('\n'), 'aliases written out'],
  ['values', `[${'1,'.repeat(5e5)}]`, 'Split it'],
  ['documents', '---\n'.repeat(2.5e5), 'Split it'],
])('a file past the limit on %s is refused within 128 MB of heap', async (_, content, cause) => {
  const args = ['--max-old-space-size=128', CLI, 'grant', 'apply', '-f', saved(content), '--kubeconfig', '/dev/null']
  const { status, stderr } = await attempt(process.execPath, args, { timeout: 60_000 })
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringMatching(`^kubejoin: .*${cause}.*\n$`) })
})
