// @hono/zod-openapi is not used, because the way it imports zod puts all of zod's locales in the Worker's bundle.
import { isDeepStrictEqual } from 'node:util'
import { OpenAPIRegistry, OpenApiGeneratorV31, type RouteConfig } from '@asteasolutions/zod-to-openapi'
import { Document, isMap, isPair, isScalar, isSeq, visit } from 'yaml'
import type * as z from 'zod'
import { PROBLEMS, type ProblemCode } from '../lib/problems.ts'
import { ADMIN_AUDIENCE, GROUP, NAMESPACE } from '../model/names.ts'
import type { Right } from '../model/rights.ts'
import { ProblemDocument } from './answers.ts'
import { renderDocsPage } from './docs/page.ts'
import type { Schema } from './docs/schemas.ts'
import type { Answer, Route } from './route.ts'

const FAULTS: ProblemCode[] = ['service_misconfigured', 'cluster_unavailable']
const ADMIN: ProblemCode[] = ['unauthenticated', 'forbidden', 'not_found', 'unsupported_cluster', ...FAULTS]

/** Every code that a route can answer with. */
function problemsOf({ caller, params, query, body, problems = [] }: Route): ProblemCode[] {
  const codes = new Set<ProblemCode>([...problems, 'overloaded'])
  const add = (...more: ProblemCode[]) => more.map((code) => codes.add(code))
  if (caller === 'pass') add('invalid_pass', 'too_large', ...FAULTS)
  else if (caller === 'platform') add(...FAULTS)
  else if (caller !== 'anyone') add(...ADMIN)
  if (caller !== 'anyone') add('too_many_requests')
  if (params || query || body) add('invalid_request')
  if (body) add('too_large', 'request_timeout')
  return (Object.keys(PROBLEMS) as ProblemCode[]).filter((code) => codes.has(code))
}

/** A schema describes the parsed body. Clients parse YAML as they do JSON, and a wildcard may stand for either. */
const PARSED: Record<string, { type?: 'object' }> = { 'application/yaml': { type: 'object' }, '*/*': {} }

const textContent = (types: string[]) =>
  Object.fromEntries(types.map((type) => [type, { schema: PARSED[type] ?? { type: 'string' as const } }]))

const pascalCase = (name: string) => name.replace(/(?:^|_)(\w)/g, (_, letter) => letter.toUpperCase())

/** A schema with no name of its own is named after its operation, such as `CreateGrantRequest`. */
const named = (schema: z.ZodType, id: string) => (schema.meta()?.id ? schema : schema.meta({ ...schema.meta(), id }))

const answerOf = ({ description, schema, example, text = [] }: Answer, name: string) => ({
  description,
  content: { ...(schema && { 'application/json': { schema: named(schema, name), example } }), ...textContent(text) },
})

const HEADERS = {
  'Kubejoin-Code': "The problem's `code`, whatever the form of the body.",
  'Retry-After': 'How many seconds to wait before trying again.',
}

const headersOf = (status: number) =>
  Object.fromEntries(
    ['Kubejoin-Code', ...([429, 503].includes(status) ? ['Retry-After'] : [])].map((name) => [
      name,
      { $ref: `#/components/headers/${name}` },
    ]),
  )

/** A route's errors, one for each status. Routes that give the same codes share an entry of `components.responses`. */
function errorsOf(route: Route) {
  const all = problemsOf(route)
  const asScript = /^\/v1\/join(\/|$)/.test(route.path)
  return [...new Set(all.map((code) => PROBLEMS[code][0]))].map((status) => {
    const codes = all.filter((code) => PROBLEMS[code][0] === status)
    const name =
      codes.length > 3 ? pascalCase(route.id) + status : codes.map(pascalCase).join('Or') + (asScript ? 'Script' : '')
    const response = {
      description: codes.map((code) => `\`${code}\`: ${PROBLEMS[code][1]}.`).join(' '),
      'x-codes': codes,
      headers: headersOf(status),
      content: {
        'application/problem+json': { schema: { $ref: '#/components/schemas/Problem' } },
        ...textContent([asScript ? 'text/x-shellscript' : 'text/plain']),
      },
    }
    return { status, name, response }
  })
}

const SHARED_PARAMETERS = {
  cluster: { description: "A context in the service's kubeconfig, or `default`.", example: 'default' },
  pass: { description: 'The pass.' },
}

function securityOf({ caller, path }: Route): Record<string, string[]>[] {
  if (caller === 'anyone' || path.includes('{pass}')) return []
  return [{ [typeof caller === 'string' ? caller : 'admin']: [] }]
}

const rightOf = ({ verb, resource }: Right) => `\`${verb}\` on \`${resource}\``

function configOf(route: Route): RouteConfig {
  const { id, method, path, tag, summary, caller, body } = route
  const shared = Object.keys(SHARED_PARAMETERS).filter((name) => path.includes(`{${name}}`))
  const needs =
    typeof caller === 'object' &&
    `Needs ${rightOf(caller)}${caller.perGrant ? `, or ${rightOf(caller.perGrant)} for the grant` : ''}.`
  return {
    operationId: id,
    method,
    path,
    tags: [tag],
    summary,
    description: [route.description, needs].filter(Boolean).join('\n\n') || undefined,
    security: securityOf(route),
    ...(typeof caller === 'object' && {
      'x-kubernetes-access': { group: GROUP, verb: caller.verb, resource: caller.resource },
    }),
    ...(shared.length > 0 && { parameters: shared.map((name) => ({ $ref: `#/components/parameters/${name}` })) }),
    request: {
      params: route.params as z.ZodObject | undefined,
      query: route.query as z.ZodObject | undefined,
      body: body && {
        required: !body.schema.safeParse({}).success,
        content: {
          'application/json': { schema: named(body.schema, `${pascalCase(id)}Request`), example: body.example },
        },
      },
    },
    responses: {
      ...Object.fromEntries(
        Object.entries(route.answers).map(([status, answer]) => [status, answerOf(answer, `${pascalCase(id)}Answer`)]),
      ),
      ...Object.fromEntries(
        errorsOf(route).map(({ status, name }) => [status, { $ref: `#/components/responses/${name}` }]),
      ),
      ...(route.query && { 431: { $ref: '#/components/responses/UrlTooLong' } }),
    },
  }
}

function openApiDocument(routes: Route[]) {
  const registry = new OpenAPIRegistry()
  const bearer = { type: 'http', scheme: 'bearer', bearerFormat: 'JWT' } as const
  registry.registerComponent('securitySchemes', 'pass', {
    ...bearer,
    description: "A grant's pass: `kubejoin user-data GRANT --format pass`.",
  })
  registry.registerComponent('securitySchemes', 'admin', {
    ...bearer,
    description: `A Kubernetes token: \`kubectl -n ${NAMESPACE} create token kubejoin-admin --audience ${ADMIN_AUDIENCE}\`. The rights that routes need are in API group \`${GROUP}\`.`,
  })
  registry.registerComponent('securitySchemes', 'platform', {
    type: 'apiKey',
    in: 'header',
    name: 'X-Auth-Token',
    description: 'The Keystone token of the Nova user that the grant names.',
  })
  for (const [name, description] of Object.entries(HEADERS))
    registry.registerComponent('headers', name, { description, required: true, schema: { type: 'string' } })
  for (const [name, { description, ...schema }] of Object.entries(SHARED_PARAMETERS))
    registry.registerComponent('parameters', name, {
      name,
      in: 'path',
      required: true,
      description,
      schema: { type: 'string', ...schema },
    })
  for (const { name, response } of routes.flatMap(errorsOf)) registry.registerComponent('responses', name, response)
  registry.registerComponent('responses', 'UrlTooLong', {
    description: 'The HTTP server refused a long query before kubejoin saw it.',
    content: {},
  })
  for (const route of routes) registry.registerPath(configOf(route))
  return new OpenApiGeneratorV31([
    ...registry.definitions,
    { type: 'schema', schema: ProblemDocument },
  ]).generateDocument({
    openapi: '3.1.0',
    info: {
      title: 'kubejoin',
      version: '1',
      description:
        'Trades signed passes for short-lived Kubernetes bootstrap tokens. Errors are RFC 9457 problem documents with a stable `code`.',
      license: { name: 'Apache-2.0', url: 'https://www.apache.org/licenses/LICENSE-2.0' },
    },
    servers: [{ url: '/' }],
  })
}

/** Adjusts what zod wrote, in a named schema and all that it holds. */
function tidy(schema: Schema): void {
  // Client generators make a field required if it has a `default`, although a request may leave it out.
  if (schema.default !== undefined) {
    schema.description = `${schema.description ?? ''} The default is \`${schema.default}\`.`.trim()
    delete schema.default
  }
  // The format says the same as zod's long pattern.
  if (schema.format === 'date-time') delete schema.pattern
  const { properties = {}, items, anyOf = [], oneOf = [] } = schema
  for (const inner of [...Object.values(properties), ...anyOf, ...oneOf, ...(items ? [items] : [])]) tidy(inner)
}

/** Describes each parameter once, and names in `components` the path parameters that several operations have alike. */
function tidyParameters({ paths = {}, components }: ReturnType<typeof openApiDocument>): void {
  const lists = Object.values(paths).flatMap((item) => Object.values(item).map((one) => one.parameters ?? []))
  for (const { description, schema } of lists.flat()) if (description) delete schema.description
  const shared = components?.parameters ?? {}
  for (const list of lists)
    for (const [index, parameter] of list.entries()) {
      const isSame = (other: unknown) => isDeepStrictEqual(other, parameter)
      if (parameter.in !== 'path') continue
      if (lists.flat().filter(isSame).length > 2) shared[parameter.name] ??= parameter
      if (isSame(shared[parameter.name])) list[index] = { $ref: `#/components/parameters/${parameter.name}` }
    }
}

const isPlainList = (node: unknown) => isSeq(node) && node.items.every((item) => isScalar(item))

/** Whether a map leads through single entries to one plain value, such as a reference. */
const isChain = (node: unknown): boolean =>
  isMap(node) && node.items.length === 1 && node.items.every(({ value }) => isScalar(value) || isChain(value))

/** Whether a map has only plain values. A schema may also have plain lists, and such a schema for its items. */
const isFlat = (node: unknown): boolean =>
  isMap(node) &&
  node.items.every(
    ({ key, value }) =>
      isScalar(value) || (node.has('type') && (isPlainList(value) || (String(key) !== 'properties' && isFlat(value)))),
  )

/** YAML in which an example, or a map or list of plain values or references, takes one line. */
function compactYaml(value: object): string {
  const yaml = new Document(value, { aliasDuplicateObjects: false, version: '1.1' })
  visit(yaml, {
    Map(_, map, path) {
      const parent = path.at(-1)
      const isExample = isPair(parent) && String(parent.key) === 'example'
      map.flow = isExample || isChain(map) || isFlat(map)
    },
    Seq(_, list) {
      list.flow = list.items.every((item) => isScalar(item) || (isMap(item) && item.has('$ref')))
    },
    // Inside braces or brackets, Python's parser takes a bare "?" for a key.
    Scalar(_, scalar) {
      if (typeof scalar.value === 'string' && scalar.value.includes('?')) scalar.type = 'QUOTE_DOUBLE'
    },
  })
  return yaml.toString({ lineWidth: 0, flowCollectionPadding: false, indentSeq: false })
}

export function renderDocuments(routes: Route[]): { yaml: string; html: string } {
  const document = openApiDocument(routes)
  for (const schema of Object.values(document.components?.schemas ?? {})) tidy(schema as Schema)
  tidyParameters(document)
  return {
    yaml: compactYaml(document),
    html: renderDocsPage(document),
  }
}
