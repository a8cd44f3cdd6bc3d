import { readFileSync } from 'node:fs'
import { Validator } from '@seriousme/openapi-schema-validator'
import { expect, test } from 'vitest'
import { parse, parseDocument, visit } from 'yaml'
import { createApp } from '../../../src/api/app.ts'
import { ROUTES } from '../../../src/api/routes/index.ts'
import { PROBLEMS } from '../../../src/lib/problems.ts'
import { document, faultsOf, operations } from '../../lab/contract.ts'

const app = createApp({ clusters: async () => [], log() {} })
const get = (path: string) => app.fetch(new Request(`https://join.example.com${path}`))
const committed = readFileSync('openapi.yaml', 'utf8')
const jsonOf = (part) => part?.content?.['application/json']

test('openapi.yaml is what the service serves; if not, run: npm run generate', async () => {
  expect((await (await get('/openapi.yaml')).text()) === committed).toBe(true)
})

test('it is valid OpenAPI 3.1, with every route once', async () => {
  const validator = new Validator()
  expect(await validator.validate(parse(committed))).toEqual({ valid: true })
  expect(validator.version).toBe('3.1')
  expect([...new Set(operations.map(({ operationId }) => operationId))].sort()).toEqual(
    ROUTES.map(({ id }) => id).sort(),
  )
})

test("it has no bare question mark, at which Python's YAML parser stops", () => {
  const bare = []
  visit(parseDocument(committed), {
    Scalar: (_, { type, source }) => void (type === 'PLAIN' && source.includes('?') && bare.push(source)),
  })
  expect(bare).toEqual([])
})

test('every body, answer and error has a name, and an operation takes under 3.5 KB', () => {
  const written = Object.values<any>(document.paths).flatMap((item) => Object.values<any>(item))
  for (const { operationId, requestBody, responses } of written) {
    for (const { schema } of [requestBody, ...Object.values(responses)].map(jsonOf).filter(Boolean))
      expect(schema.$ref, operationId).toMatch(/^#\/components\/schemas\/\w+$/)
    for (const [status, answer] of Object.entries<any>(responses).filter(([status]) => Number(status) >= 400))
      expect(answer.$ref, `${operationId} ${status}`).toMatch(/^#\/components\/responses\/\w+$/)
  }
  expect(Buffer.byteLength(committed) / written.length).toBeLessThan(3.5 * 1024)
})

test('a caller cannot choose the id of its request, and every answer forbids sniffing', async () => {
  const refused = await app.fetch(new Request('https://join.example.com/x', { headers: { 'x-request-id': 'mine' } }))
  expect((await refused.json()).requestId).toMatch(/^[0-9a-f-]{36}$/)
  expect(Object.fromEntries((await get('/healthz')).headers)).toEqual({
    'cache-control': 'no-store',
    'content-type': 'application/json',
    'x-content-type-options': 'nosniff',
  })
})

test('a path that exists answers another method with 405, and names the methods that it has', async () => {
  for (const [path, item] of Object.entries<any>(document.paths)) {
    const url = `https://join.example.com${path.replace(/\{\w+\}/g, 'x')}`
    const response = await app.fetch(new Request(url, { method: 'OPTIONS' }))
    expect([response.status, response.headers.get('kubejoin-code')], path).toEqual([405, 'method_not_allowed'])
    const allowed = response.headers.get('allow').toLowerCase().split(', ')
    expect(allowed.sort(), path).toEqual([...Object.keys(item), ...(item.get ? ['head'] : [])].sort())
  }
  expect((await get('/nowhere')).status).toBe(404)
})

test('every JSON body has an example that fits its schema', () => {
  const bodies = operations.flatMap(({ operationId, requestBody, responses }) =>
    [requestBody, ...Object.values(responses)].filter(jsonOf).map((part) => ({ operationId, ...jsonOf(part) })),
  )
  const { Problem } = document.components.schemas
  for (const { operationId, schema, example } of [...bodies, { schema: Problem, example: Problem.examples[0] }])
    expect(faultsOf(schema, example, { exact: true }), operationId).toBe('')
  for (const { id, body } of ROUTES) expect(body?.schema.safeParse(body.example).error, id).toBeUndefined()
})

test('every route of the API says who may call it, and an admin route which right it checks', () => {
  for (const { path, security, 'x-kubernetes-access': access } of operations) {
    const schemes = security.flatMap(Object.keys)
    expect(Object.keys(document.components.securitySchemes)).toEqual(expect.arrayContaining(schemes))
    expect(schemes.length > 0 || path.includes('{pass}'), path).toBe(path.startsWith('/v1/'))
    const readsNothing = /\/(whoami|grant-drafts)$/.test(path)
    expect(Boolean(access?.verb && access.resource), path).toBe(schemes.includes('admin') && !readsNothing)
  }
})

test('every error code is listed under its status by some route, and explained in the manual', () => {
  const listed = operations.flatMap(({ responses }) =>
    Object.entries<any>(responses).flatMap(([status, answer]) =>
      (answer['x-codes'] ?? []).map((code) => `${status} ${code}`),
    ),
  )
  const all = Object.entries(PROBLEMS).map(([code, [status]]) => `${status} ${code}`)
  expect(new Set([...listed, '405 method_not_allowed', '500 internal_error'])).toEqual(new Set(all))
})

test('/docs shows every route, loads nothing, and has no broken link', async () => {
  const response = await get('/docs')
  expect(response.headers.get('content-security-policy')).toMatch(/^default-src 'none'; style-src 'unsafe-inline'$/)
  const page = await response.text()
  expect(page).not.toMatch(/<(script|link|img|iframe)\b|\bsrc=|url\(|@import|\[object |undefined/)
  const all = (attribute: string) =>
    [...page.matchAll(new RegExp(` ${attribute}="([^"]*)"`, 'g'))].map(([, value]) => value)
  const ids = all('id')
  expect(ids).toEqual(expect.arrayContaining(ROUTES.map(({ id }) => id)))
  expect(ids).toEqual([...new Set(ids)])
  expect(all('href').filter((link) => !ids.includes(link.replace(/^#/, '')))).toEqual(['openapi.yaml'])
})
