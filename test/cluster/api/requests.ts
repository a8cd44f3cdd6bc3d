// Requests for any operation of the document: mostly near its example, so that they get far, and partly wrong.
import * as fc from 'fast-check'
import { resolve } from '../../lab/contract.ts'

const AWKWARD = [
  ...['', ' ', '-', '0', '-1', '1e3', 'no', 'null', 'a/b', 'a,b=c', '%', '%00', '$(x) "\'`', 'a\nb', '\0', '\u001b[2J'],
  ...[
    'é😀',
    '\ud800',
    '\u2028',
    '__proto__',
    'constructor',
    'toString',
    'a'.repeat(63),
    'a'.repeat(64),
    'é'.repeat(500),
  ],
  ...['0000-01-01T00:00:00Z', '9999-12-31T23:59:59-23:59', '2030-02-30T00:00:00Z', '2099-01-01T00:00Z', '999999d'],
]
/** The API server's page markers: good, stale, from the future, and damaged. */
const MARKERS = [{}, { rv: 1 }, { rv: 2 ** 50 }, { start: '../a' }].map((part) =>
  Buffer.from(JSON.stringify({ v: 'meta.k8s.io/v1', rv: -1, start: 'a\0', ...part })).toString('base64url'),
)
const PLAUSIBLE = [
  '1m',
  '1h',
  '7d',
  '192.0.2.21',
  '192.0.2.0/24',
  '::/0',
  'https://example.com',
  '/etc/a',
  'kubelet',
  ...MARKERS,
]

const awkward = fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ unit: 'binary', maxLength: 12 }))
const anything = fc.oneof(awkward, fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(null, [], {}, 2 ** 53, -1, 0.5))

const weighted = (...choices: [number, fc.Arbitrary<any> | undefined | false][]) =>
  fc.oneof(...choices.flatMap(([weight, arbitrary]) => (arbitrary ? [{ weight, arbitrary }] : [])))

function matching(pattern: string) {
  try {
    return fc.stringMatching(new RegExp(pattern))
  } catch {
    // fast-check cannot generate from every pattern, and the other sources of text remain.
    return undefined
  }
}

function text(schema, names: string[]) {
  if (schema.format === 'date-time')
    return fc
      .date({ min: new Date('2020-01-01'), max: new Date('9999-01-01'), noInvalidDate: true })
      .map((time) => time.toISOString())
  const fitting = [...names, ...PLAUSIBLE].filter((one) => new RegExp(schema.pattern ?? '').test(one))
  return weighted(
    [3, fitting.length > 0 && fc.constantFrom(...fitting)],
    [2, (schema.pattern && matching(schema.pattern)) || fc.string({ maxLength: 20 })],
    [1, awkward],
    [1, schema.maxLength && fc.constantFrom('a', 'é').map((letter) => letter.repeat(schema.maxLength))],
  )
}

function object(schema, names: string[], example) {
  const { properties, required = [], additionalProperties, propertyNames = {} } = schema
  if (!properties)
    return fc.dictionary(text(propertyNames, names), valuesFor(additionalProperties, names), { maxKeys: 2 })
  const fields = Object.fromEntries(
    Object.keys(properties).map((key) => [key, valuesFor(properties[key], names, example?.[key])]),
  )
  const optional = Object.keys(fields).filter((key) => !required.includes(key))
  return fc
    .shuffledSubarray(optional, { maxLength: Math.min(2, optional.length) })
    .chain((chosen) => fc.record(Object.fromEntries([...required, ...chosen].map((key) => [key, fields[key]]))))
}

function fitting(schema, names: string[], example) {
  const choices = schema.anyOf ?? schema.oneOf
  if (choices) return fc.oneof(...choices.map((choice) => valuesFor(choice, names)))
  if (schema.enum || 'const' in schema) return fc.constantFrom(...(schema.enum ?? [schema.const]))
  const { minimum: min = -10, maximum: max = 1e6 } = schema
  switch ([schema.type].flat()[0]) {
    case 'string':
      return text(schema, names)
    case 'integer':
    case 'number':
      return fc.oneof(fc.constantFrom(min, max), fc.integer({ min, max }))
    case 'boolean':
      return fc.boolean()
    case 'array':
      return fc.array(valuesFor(schema.items, names), { minLength: 1, maxLength: 2 })
    case 'object':
      return object(schema, names, example)
    default:
      return anything
  }
}

export function valuesFor(given, names: string[], example?): fc.Arbitrary<any> {
  const schema = typeof given === 'object' ? resolve(given) : {}
  const asExample = typeof example === 'object' ? 2 : 10
  return weighted(
    [asExample, example !== undefined && fc.constant(example)],
    [14, fitting(schema, names, example)],
    [1, anything],
  )
}

const encoded = (value) =>
  encodeURIComponent((typeof value === 'string' ? value : JSON.stringify(value)).toWellFormed())

function parameter({ in: place, required, schema, example = schema.example }, names: string[]) {
  const value = valuesFor(schema, names, example).map(encoded)
  if (place !== 'path') return weighted([2, !required && fc.constant(undefined)], [1, value])
  const known = names.filter((name) => new RegExp(schema.pattern ?? '').test(name))
  const likely = schema.example ? [schema.example] : (schema.enum ?? known)
  // An empty or dotted segment would be a request for another route.
  return weighted(
    [8, likely.length > 0 && fc.constantFrom(...likely)],
    [2, value.filter((one) => !/^\.{0,2}$/.test(one))],
    [1, !schema.example && fc.constantFrom('%ff', '%', '%2F', '%c0%af')],
  )
}

function bodyOf({ schema, example }, names: string[]) {
  const deep = (open: string, close: string) => `${open.repeat(9000)}1${close.repeat(9000)}`
  const raw = [
    '',
    '{',
    '[]',
    'null',
    'a=b',
    '{"__proto__":{"a":1}}',
    deep('[', ']'),
    `{"spec":${deep('{"a":', '}')}}`,
    `{"spec":{"labels":${deep('[', ']')}}}`,
  ]
  return weighted(
    [12, valuesFor(schema, names, example).map((value) => JSON.stringify(value))],
    [1, fc.constantFrom(...raw, `"${'a'.repeat(300_000)}"`)],
  )
}

export interface World {
  /** Of things that exist: grants, nodes, joins and tokens. */
  names: string[]
  /** By the name of the security scheme. */
  credentials: Record<string, string[]>
}

export function requestsFor(operation, { names, credentials }: World) {
  const parameters = (operation.parameters ?? []).filter((one) => one.in !== 'header')
  const [scheme = 'pass'] = operation.security.flatMap(Object.keys)
  const right = credentials[scheme]
  const credential = weighted(
    [15, right && fc.constantFrom(...right)],
    [1, fc.constantFrom(undefined, 'a.b.c', ...Object.values(credentials).flat())],
  )
  const json = operation.requestBody?.content['application/json']
  return fc
    .record({
      values: fc.tuple(
        ...parameters.map((one) =>
          one.name === 'pass' && one.in === 'path' ? credential.map(String) : parameter(one, names),
        ),
      ),
      body: json ? bodyOf(json, names) : fc.constant(undefined),
      token: credential,
      accept: fc.constantFrom('application/json', 'application/json', '*/*', 'text/plain'),
    })
    .map(({ values, ...rest }) => {
      const given = parameters.map((one, index) => ({ ...one, value: values[index] }))
      const path = operation.path.replace(
        /\{(\w+)\}/g,
        (_, name) => given.find((one) => one.in === 'path' && one.name === name).value,
      )
      const query = given
        .filter((one) => one.in === 'query' && one.value !== undefined)
        .map(({ name, value }) => `${name}=${value}`)
      return { target: query.length ? `${path}?${query.join('&')}` : path, ...rest }
    })
}
