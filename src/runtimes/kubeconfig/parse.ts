import { parseAllDocuments } from 'yaml'
import * as z from 'zod'
import { describeIssues, Problem } from '../../problems.ts'
import { decodeText } from '../saved-text.ts'

export const MAX_KUBECONFIG_BYTES = 4 * 1024 * 1024

const text = z.string().nullish()
const flag = z.union([z.boolean(), z.stringbool()]).nullish()
const list = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? [])

const ClusterEntry = z.looseObject({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': text,
  'proxy-url': text,
  extensions: z.array(z.object({ name: text, extension: z.unknown().optional() })).nullish(),
})

const Exec = z.looseObject({
  apiVersion: text,
  command: z.string(),
  args: list(z.string()),
  env: list(z.object({ name: z.string(), value: text })),
  installHint: text,
  interactiveMode: text,
  provideClusterInfo: flag,
})
export type Exec = z.infer<typeof Exec>

const UserEntry = z.looseObject({
  token: text,
  tokenFile: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': z.array(z.string()).nullish(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
  exec: Exec.nullish(),
  'auth-provider': z.object({ name: z.string(), config: z.record(z.string(), text).nullish() }).nullish(),
})

export type ClusterEntry = z.infer<typeof ClusterEntry>
export type UserEntry = z.infer<typeof UserEntry>

const Kubeconfig = z.looseObject({
  kind: z.literal('Config', 'must be Config').nullish(),
  'current-context': text,
  clusters: list(z.object({ name: z.string(), cluster: ClusterEntry.nullish() })),
  users: list(z.object({ name: z.string(), user: UserEntry.nullish() })),
  contexts: list(z.object({ name: z.string(), context: z.looseObject({ cluster: text, user: text }).nullish() })),
})
export type Kubeconfig = z.infer<typeof Kubeconfig>

export const misconfigured = (detail: string) => new Problem('service_misconfigured', detail)

/** Reads YAML, JSON, or either in base64. `origin` names it in errors, which never quote the text. */
export function parseKubeconfig(saved: Uint8Array | string, origin: string): Kubeconfig {
  if (saved.length > MAX_KUBECONFIG_BYTES) throw misconfigured(`${origin} is over 4 MiB. Is it really a kubeconfig?`)
  const source = decodeText(typeof saved === 'string' ? Buffer.from(saved) : saved)
  const isBase64 = /^[A-Za-z0-9+/=\n]{64,}$/.test(source.trim())
  const document = readDocument(isBase64 ? decodeText(Buffer.from(source, 'base64')) : source, origin)
  const parsed = Kubeconfig.safeParse(document ?? {})
  if (parsed.success) return parsed.data
  throw misconfigured(
    `${origin} is not a kubeconfig (${describeIssues(parsed.error.issues)}). Correct it, or give another.`,
  )
}

function readDocument(source: string, origin: string): unknown {
  // Every scalar stays text, so that a context called 1.30 or a token of digits keeps its spelling.
  const values = parseAllDocuments(source, {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    logLevel: 'silent',
  })
    .map((document) => {
      const [error] = document.errors
      const invalid = (why: string) => misconfigured(`${origin} is not valid YAML: ${why}.`)
      if (error) throw invalid(`line ${error.linePos?.[0].line} ${ADVICE[error.code] ?? guessCause(source)}`)
      try {
        return document.toJS()
      } catch {
        throw invalid('an alias (*name) has no anchor or is used too often. Write the values out')
      }
    })
    .filter(Boolean)
  if (values.length > 1) throw misconfigured(`${origin} holds several YAML documents. ${MERGE}`)
  return values[0]
}

const MERGE = 'To merge kubeconfigs, run: KUBECONFIG=a:b kubectl config view --flatten'
const ADVICE: Record<string, string> = {
  TAB_AS_INDENT: 'is indented with a tab. Use spaces',
  DUPLICATE_KEY: `repeats a key. Remove one of the two. ${MERGE}`,
}

function guessCause(source: string): string {
  if (source.includes('\u00A0')) return 'cannot be read, and the file has no-break spaces. Replace them with plain ones'
  if (/^(```|\/\/)/m.test(source)) return 'cannot be read. Remove the lines that start with ``` or //'
  return 'cannot be read. Check its indentation and quotes'
}

/** As kubectl merges files: the first to set a name or the current context wins. */
export function mergeKubeconfigs(configs: Kubeconfig[]): Kubeconfig {
  const firsts = <T extends { name: string }>(entries: T[]) => {
    const seen = new Set<string>()
    return entries.filter(({ name }) => !seen.has(name) && seen.add(name))
  }
  return {
    'current-context': configs.find((config) => config['current-context'])?.['current-context'],
    clusters: firsts(configs.flatMap((config) => config.clusters)),
    users: firsts(configs.flatMap((config) => config.users)),
    contexts: firsts(configs.flatMap((config) => config.contexts)),
  }
}
