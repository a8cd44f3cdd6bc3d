import { readdirSync, readFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'

/** From the top down. A part may import from its own layer and from those below. Files in src/ itself are the last. */
const LAYERS = [
  ['cli', 'index.ts'],
  ['demo', 'runtimes'],
  ['api'],
  ['doctor', 'grants', 'incidents', 'install', 'joins', 'nodes', 'sweep', 'tokens'],
  ['distributions', 'identity', 'userdata'],
  ['cluster', 'context.ts'],
]

/** These only compute, and Workers has them too. */
const PORTABLE = ['node:buffer', 'node:crypto', 'node:util', 'node:zlib']
const NODE_ONLY = /^(undici|commander|prom-client|@hono\/node-server|@kubernetes\/client-node|@aws-sdk)/

const partOf = (path: string) => path.split('/')[0]
function layerOf(path: string) {
  const found = LAYERS.findIndex((parts) => parts.includes(partOf(path)))
  return found < 0 ? LAYERS.length : found
}

const sources = readdirSync('src', { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.ts'))
  .map((file) => ({ file, text: readFileSync(join('src', file), 'utf8') }))

const imports = sources.flatMap(({ file, text }) =>
  [...text.matchAll(/(?:^(?:import|export)( type)? (?:[^'=()]*? from )?|\bimport\()'([^']+)'/gm)].map(
    ([, type, name]) => ({
      file,
      typeOnly: Boolean(type),
      isOurs: name.startsWith('.'),
      target: name.startsWith('.') ? join(dirname(file), name) : name,
    }),
  ),
)
const shown = (found: typeof imports) => found.map(({ file, target }) => `${file} -> ${target}`)
const isCore = ({ file }) => layerOf(file) >= layerOf('api')

test('every folder of src has a layer, and imports of each form are seen', () => {
  expect(
    sources.filter(({ file }) => file.includes('/') && layerOf(file) === LAYERS.length).map(({ file }) => file),
  ).toEqual([])
  expect(shown(imports)).toEqual(
    expect.arrayContaining(['cli/api.ts -> api/app.ts', 'api/app.ts -> api/options.ts', 'text.ts -> node:util']),
  )
})

test('imports point one way', () => {
  expect(shown(imports.filter(({ file, target, isOurs }) => isOurs && layerOf(target) < layerOf(file)))).toEqual([])
})

test('use cases know nothing of HTTP', () => {
  expect(shown(imports.filter(({ file, target }) => layerOf(file) > layerOf('api') && /^@?hono/.test(target)))).toEqual(
    [],
  )
})

test('only the runtimes, the command line and the demo use what only Node has', () => {
  const needsNode = ({ target, typeOnly }) =>
    !typeOnly && (isBuiltin(target) ? !PORTABLE.includes(target) : NODE_ONLY.test(target))
  expect(shown(imports.filter((one) => isCore(one) && needsNode(one)))).toEqual([])
  const usesProcess = sources.filter((one) => isCore(one) && /\bprocess\.(env|argv|exit|std|on\b)/.test(one.text))
  expect(usesProcess.map(({ file }) => file)).toEqual([])
})
