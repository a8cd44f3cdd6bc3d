// The console as one document. Its policy lets it run its own script and style, and call this service, and nothing else.
import { createHash } from 'node:crypto'
import * as z from 'zod'
import built from '#console'
import { FormatOptions, TAKEN_BY } from '../userdata/formats/options.ts'
import { DEFAULT_FORMAT, FORMAT_NAMES } from '../userdata/formats/table.ts'
import { text } from './answers.ts'
import { grantForm } from './grant-form.ts'
import type { Endpoint, Route } from './route.ts'

export interface FormatOption {
  name: string
  formats: string[]
  type?: string
  enum?: string[]
  description?: string
}

/** What the page cannot work out for itself. It is the same for every cluster and caller, and holds no secret. */
export interface PageConfig {
  /** Served by `kubejoin console`, where a one-time link takes the place of signing in. */
  local: boolean
  endpoints: Endpoint[]
  formats: string[]
  defaultFormat: string
  formatOptions: FormatOption[]
  grantForm: ReturnType<typeof grantForm>
}

const hashOf = (source: string) => `'sha256-${createHash('sha256').update(source).digest('base64')}'`

const POLICY = [
  "default-src 'none'",
  `script-src ${hashOf(built.script)}`,
  `style-src ${hashOf(built.style)}`,
  "connect-src 'self'",
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ')

const ICON = `data:image/svg+xml,${encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><path fill="#3558d8" d="M12 1l10 5.5v11L12 23 2 17.5v-11z"/><path stroke="#fff" stroke-width="2.4" stroke-linecap="round" d="M12 8v8M8 12h8"/></svg>',
)}`

function formatOptions(): FormatOption[] {
  const { properties = {} } = z.toJSONSchema(FormatOptions)
  return Object.entries(TAKEN_BY).map(([name, formats]) => ({ ...(properties[name] as object), name, formats }))
}

export function consolePage(routes: Route[], local: boolean): Response {
  const endpoints = routes.map(({ id, method, path }) => ({ id, method, path }))
  const config: PageConfig = {
    local,
    endpoints,
    formats: FORMAT_NAMES,
    defaultFormat: DEFAULT_FORMAT,
    formatOptions: formatOptions(),
    grantForm: grantForm(),
  }
  const page = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>kubejoin</title><link rel="icon" href="${ICON}"><style>${built.style}</style>
<body><noscript>The console needs JavaScript. Turn it on, or use the kubejoin command.</noscript>
<script type="application/json" id="config">${JSON.stringify(config).replaceAll('<', '\\u003c')}</script>
<script>${built.script}</script></html>`
  return text(page, 'text/html', 200, {
    'content-security-policy': POLICY,
    'cross-origin-opener-policy': 'same-origin',
    // The issuer sends a person back with a code in the address.
    'referrer-policy': 'no-referrer',
  })
}
