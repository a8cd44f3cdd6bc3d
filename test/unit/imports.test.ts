import { readdirSync, readFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'

/** From the top down. A folder may import from its own line and from those below. */
const LAYERS = [
  ['index.ts'],
  ['cli'],
  ['console'],
  ['deploy'],
  ['lab'],
  ['runtimes'],
  ['kubeconfig'],
  ['api'],
  ['backup'],
  ['install', 'alerts', 'doctor', 'sweep', 'incidents', 'containment', 'nodes', 'tokens', 'grants'],
  ['updates'],
  ['joins'],
  ['inventory'],
  ['auth'],
  ['userdata'],
  ['machine'],
  ['distributions'],
  ['manifests'],
  ['cluster'],
  ['model'],
  ['proofs'],
  ['kube'],
  ['lib', 'text-modules.d.ts'],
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
  .filter((file) => /\.tsx?$/.test(file))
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

test('everything in src has a layer, and imports of each form are seen', () => {
  expect(sources.filter(({ file }) => layerOf(file) === LAYERS.length).map(({ file }) => file)).toEqual([])
  expect(shown(imports)).toEqual(
    expect.arrayContaining(['cli/api.ts -> api/app.ts', 'api/app.ts -> api/options.ts', 'lib/text.ts -> node:util']),
  )
})

test('imports point one way', () => {
  expect(shown(imports.filter(({ file, target, isOurs }) => isOurs && layerOf(target) < layerOf(file)))).toEqual([])
})

test('no folders import each other, directly or through others, at any depth', () => {
  const uses = new Map()
  for (const { file, target } of imports.filter(({ isOurs }) => isOurs)) {
    const [from, to] = [dirname(file).split('/'), dirname(target).split('/')]
    const fork = from.findIndex((part, depth) => part !== to[depth])
    // A folder and one inside it are one concept, and may use each other.
    if (fork < 0 || fork >= to.length) continue
    const [user, used] = [from, to].map((parts) => parts.slice(0, fork + 1).join('/'))
    uses.set(user, new Set(uses.get(user)).add(used))
  }
  const cyclesFrom = (path) =>
    [...(uses.get(path.at(-1)) ?? [])].flatMap((next) => {
      if (next === path[0]) return [[...path, next].join(' -> ')]
      return path.includes(next) ? [] : cyclesFrom([...path, next])
    })
  expect(uses.get('cli/commands')).toContain('cli/io')
  expect([...uses.keys()].flatMap((folder) => cyclesFrom([folder]))).toEqual([])
})

test('no files import each other, directly or through others, not even for types', () => {
  const uses = Map.groupBy(
    imports.filter(({ isOurs }) => isOurs),
    ({ file }) => file,
  )
  const circles = []
  const done = new Set()
  function visit(file: string, path: string[]) {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(' -> '))
    else if (!done.has(file)) for (const { target } of uses.get(file) ?? []) visit(target, [...path, file])
    if (!path.includes(file)) done.add(file)
  }
  for (const file of uses.keys()) visit(file, [])
  expect(circles).toEqual([])
})

test('use cases know nothing of HTTP', () => {
  expect(shown(imports.filter(({ file, target }) => layerOf(file) > layerOf('api') && /^@?hono/.test(target)))).toEqual(
    [],
  )
})

test('only the folders above the API use what only Node has', () => {
  const needsNode = ({ target, typeOnly }) =>
    !typeOnly && (isBuiltin(target) ? !PORTABLE.includes(target) : NODE_ONLY.test(target))
  expect(shown(imports.filter((one) => isCore(one) && needsNode(one)))).toEqual([])
  const usesProcess = sources.filter((one) => isCore(one) && /\bprocess\.(env|argv|exit|std|on\b)/.test(one.text))
  expect(usesProcess.map(({ file }) => file)).toEqual([])
})
