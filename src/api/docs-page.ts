// The OpenAPI document as one static page. A service that hands out credentials loads no scripts, from anywhere.
import { html, raw } from 'hono/html'

interface Schema {
  $ref?: string
  type?: string | string[]
  description?: string
  enum?: unknown[]
  default?: unknown
  items?: Schema
  properties?: Record<string, Schema>
  required?: string[]
}

type Content = Record<string, { schema?: Schema; example?: unknown }>

interface Operation {
  operationId: string
  tags: string[]
  summary: string
  description?: string
  security: Record<string, unknown>[]
  parameters?: { name: string; in: string; required?: boolean; description?: string; schema: Schema }[]
  requestBody?: { content: Content }
  responses: Record<string, { description: string; content: Content }>
}

interface Document {
  info: { title: string; description: string }
  paths: Record<string, Record<string, Operation>>
  components: { schemas: Record<string, Schema>; securitySchemes: Record<string, { description: string }> }
}

const STYLE = `
:root{color-scheme:light dark}body{font:16px/1.5 system-ui,sans-serif;max-width:62rem;margin:2rem auto;padding:0 1rem}
code,pre{font:.88em ui-monospace,monospace}pre{overflow:auto;padding:.6rem;background:#8882}
details{border-top:1px solid #8884;padding:.5rem 0}summary{cursor:pointer}h4{margin:1rem 0 .3rem}
table{border-collapse:collapse;width:100%}td{padding:.2rem .8rem .2rem 0;vertical-align:top;border-top:1px solid #8882}
td:first-child{white-space:nowrap}`

const prose = (text = '') =>
  text.split('`').map((part, index) => (index % 2 ? html`<code>${part}</code>` : html`${part}`))

function typeOf(schema: Schema): unknown {
  const name = schema.$ref?.split('/').at(-1)
  if (name) return html`<a href="#${name}">${name}</a>`
  if (schema.items) return html`list of ${typeOf(schema.items)}`
  return schema.enum?.join(' | ') ?? [schema.type ?? 'any'].flat().join(' or ')
}

const row = (name: string, schema: Schema, required?: boolean, description = schema.description) =>
  html`<tr><td><code>${name}</code>${required ? ' *' : ''}</td><td>${typeOf(schema)}</td><td>${prose(description)}${
    schema.default === undefined ? '' : html` Default: <code>${JSON.stringify(schema.default)}</code>`
  }</td></tr>`

const fieldRows = (schema: Schema, prefix = ''): unknown[] =>
  Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
    row(prefix + name, field, schema.required?.includes(name)),
    ...fieldRows(field.items ?? field, `${prefix}${name}${field.items ? '[]' : ''}.`),
  ])

function contentOf({ 'application/json': body }: Content) {
  if (!body?.schema) return ''
  const fields = body.schema.$ref ? html`<p>${typeOf(body.schema)}</p>` : html`<table>${fieldRows(body.schema)}</table>`
  return html`${fields}<pre>${JSON.stringify(body.example, null, 2)}</pre>`
}

function operationOf(method: string, path: string, operation: Operation) {
  const { operationId, summary, description, security, parameters = [], requestBody, responses } = operation
  const answers = Object.entries(responses)
  return html`<details id="${operationId}"><summary><code><b>${method.toUpperCase()}</b> ${path}</code> ${summary}</summary>
<p>${prose(description)}</p>${security.flatMap(Object.keys).map((name) => html`<p>Caller: <a href="#${name}">${name}</a></p>`)}
<table>${parameters.map((one) => row(`${one.name} (${one.in})`, one.schema, one.required, one.description))}</table>
${requestBody ? html`<h4>Request</h4>${contentOf(requestBody.content)}` : ''}
${answers.filter(([status]) => status < '400').map(([status, answer]) => html`<h4>${status}: ${prose(answer.description)}</h4>${contentOf(answer.content)}`)}
<h4>Errors</h4><table>${answers.filter(([status]) => status >= '400').map(([status, answer]) => html`<tr><td>${status}</td><td>${prose(answer.description)}</td></tr>`)}</table>
</details>`
}

export function renderDocsPage(openApi: object): string {
  const { info, paths, components } = openApi as Document
  const operations = Object.entries(paths).flatMap(([path, item]) =>
    Object.entries(item).map(([method, operation]) => ({ method, path, operation })),
  )
  const tags = [...new Set(operations.flatMap(({ operation }) => operation.tags))]
  const section = (tag: string) =>
    html`<h2>${tag}</h2>${operations.filter(({ operation }) => operation.tags.includes(tag)).map(({ method, path, operation }) => operationOf(method, path, operation))}`
  return html`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>${info.title} API</title><style>${raw(STYLE)}</style>
<h1>${info.title} API</h1><p>${prose(info.description)} A * marks what is required. For tools: <a href="openapi.yaml">openapi.yaml</a>.</p>
<table>${Object.entries(components.securitySchemes).map(([name, { description }]) => html`<tr id="${name}"><td>${name}</td><td>${prose(description)}</td></tr>`)}</table>
${tags.map(section)}<h2>Schemas</h2>
${Object.entries(components.schemas).map(([name, schema]) => html`<h3 id="${name}">${name}</h3><p>${prose(schema.description)}</p><table>${fieldRows(schema)}</table>`)}
</html>`.toString()
}
