// The kubeconfig file format. docs/architecture.md says why @kubernetes/client-node does not read it for us.
import { stringify } from 'yaml'
import * as z from 'zod'
import { describeIssues, Problem } from '../lib/problems.ts'
import { decodeText } from '../lib/saved-text.ts'
import { readDocuments } from '../lib/yaml-documents.ts'

export const MAX_KUBECONFIG_BYTES = 4 * 1024 * 1024
// About 2,000 contexts.
const MAX_VALUES = 100_000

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
  const decode = (bytes: Uint8Array) => decodeText(bytes, origin, 'service_misconfigured')
  const source = decode(typeof saved === 'string' ? Buffer.from(saved) : saved)
  const isBase64 = /^[A-Za-z0-9+/=\n]{64,}$/.test(source.trim())
  const document = readDocument(isBase64 ? decode(Buffer.from(source, 'base64')) : source, origin)
  const parsed = Kubeconfig.safeParse(document ?? {})
  if (parsed.success) return parsed.data
  throw misconfigured(
    `${origin} is not a kubeconfig (${describeIssues(parsed.error.issues)}). Correct it, or give another.`,
  )
}

function readDocument(source: string, origin: string): unknown {
  const options = { code: 'service_misconfigured', maxValues: MAX_VALUES, holdsSecrets: true } as const
  const [document, another] = readDocuments(source, origin, options)
  if (!another) return document
  throw misconfigured(
    `${origin} holds several YAML documents. To merge kubeconfigs, run: KUBECONFIG=a:b kubectl config view --flatten`,
  )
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

// kubectl reads YAML 1.1, in which a context called "no" must be quoted.
export const printKubeconfig = (config: Kubeconfig) =>
  stringify({ apiVersion: 'v1', ...config, kind: 'Config' }, { compat: 'yaml-1.1', lineWidth: 0 })
