import { isLoopback } from '../lib/addresses.ts'
import { parseCertificates } from '../lib/certificates.ts'
import { decodeText } from '../lib/saved-text.ts'
import { type ClusterEntry, type Exec, type Kubeconfig, misconfigured, type UserEntry } from './format.ts'

/** All that one context says about reaching its cluster, with every file read. Plain data, so it can be compared. */
export interface ResolvedContext {
  context: string
  server: string
  /** PEM, as are `cert` and `key`. */
  ca?: string
  serverName?: string
  proxyUrl?: string
  /** The value of the Authorization header. */
  authorization?: string
  cert?: string
  key?: string
  exec?: Exec & { clusterConfig?: unknown }
  /** Impersonation headers that the kubeconfig asks for. */
  actAs: Record<string, string | string[]>
}

/** Reads a file that a kubeconfig names. A kubeconfig from a variable or a store has no such reader. */
export type ReadFile = (path: string) => Promise<Uint8Array>

const quoted = (names: string[]) => names.map((name) => `"${name}"`).join(', ') || 'none'

/** The context that was asked for, else the current one, else the only one. */
export function chooseContext(config: Kubeconfig, wanted?: string): string {
  const names = config.contexts.map(({ name }) => name)
  const chosen = wanted || config['current-context'] || (names.length === 1 ? names[0] : undefined)
  if (chosen && names.includes(chosen)) return chosen
  if (names.length === 0) throw misconfigured('The kubeconfig has no contexts. Give one that kubectl works with.')
  const cause = chosen ? `has no context "${chosen}"` : 'sets no current-context'
  const fix = wanted ? 'Choose' : 'Set current-context, or --context, to'
  throw misconfigured(`The kubeconfig ${cause}. ${fix} one of: ${quoted(names.slice(0, 20))}`)
}

export const contextProblem = (context: string, detail: string) =>
  misconfigured(`Kubeconfig context "${context}": ${detail}`)

export async function resolveContext(config: Kubeconfig, name: string, readFile?: ReadFile): Promise<ResolvedContext> {
  const refuse = (detail: string) => contextProblem(name, detail)
  const context = config.contexts.find((entry) => entry.name === name)?.context
  const cluster = config.clusters.find((entry) => entry.name === context?.cluster)?.cluster
  if (!cluster)
    throw refuse(`its cluster "${context?.cluster ?? ''}" is not under "clusters". Add it, or correct the name.`)
  const userEntry = config.users.find((entry) => entry.name === context?.user)
  if (context?.user && !userEntry)
    throw refuse(`its user "${context.user}" is not under "users". Add it, or correct the name.`)
  const user = userEntry?.user ?? {}

  async function file(field: string, path: string): Promise<string> {
    if (!readFile)
      throw refuse(
        `${field} names a file, and there are none here. Make a self-contained one with: kubejoin kubeconfig`,
      )
    return readFile(path).then(
      (bytes) => decodeText(bytes, `${field} ${path}`, 'service_misconfigured'),
      (error) => {
        throw refuse(`${field} names ${path}, which cannot be read (${error.code ?? error.message}). Correct the path.`)
      },
    )
  }

  async function pem(field: string, data?: string | null, path?: string | null): Promise<string | undefined> {
    if (!data && !path) return undefined
    const inline =
      data &&
      (data.includes('-----BEGIN')
        ? data
        : decodeText(Buffer.from(data, 'base64'), `${field}-data is not base64 of PEM. It`, 'service_misconfigured'))
    const found = data ? (inline ?? '') : await file(field, path ?? '')
    const valid = field === 'client-key' ? found.includes('PRIVATE KEY-----') : parseCertificates(found).length > 0
    if (valid) return found
    throw refuse(
      data
        ? `${field}-data is not base64 of PEM. Copy it again, whole: kubectl config view --raw --minify --flatten`
        : `${field} names ${path}, which is not in PEM form. Correct the path, or convert the file.`,
    )
  }

  const server = serverOf(cluster, refuse)
  const ca = await pem('certificate-authority', cluster['certificate-authority-data'], cluster['certificate-authority'])
  const cert = await pem('client-certificate', user['client-certificate-data'], user['client-certificate'])
  const key = await pem('client-key', user['client-key-data'], user['client-key'])
  if (Boolean(cert) !== Boolean(key))
    throw refuse('client-certificate and client-key go together. Add the missing one.')
  const token = user.tokenFile && (readFile || !user.token) ? await file('tokenFile', user.tokenFile) : user.token
  const authorization = authorizationOf(user, token?.trim(), refuse)
  // As in kubectl, a plugin runs only when there is no other credential.
  const exec = authorization || cert ? undefined : user.exec
  // A kubeconfig from a variable or a store may not run commands: whoever can write it would gain a shell on the service.
  if (exec && !readFile)
    throw refuse('exec plugins run only from a kubeconfig file. Issue a token instead with: kubejoin kubeconfig')
  const clusterConfig = cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension
  return {
    context: name,
    server,
    ca,
    serverName: cluster['tls-server-name'] || undefined,
    proxyUrl: cluster['proxy-url'] || undefined,
    authorization,
    cert,
    key,
    exec: exec ? { ...exec, clusterConfig } : undefined,
    actAs: impersonationOf(user),
  }
}

type Refuse = (detail: string) => Error

function serverOf(cluster: ClusterEntry, refuse: Refuse): string {
  const given = cluster.server?.trim() ?? ''
  const text = given.includes('://') ? given : `https://${given}`
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.search || url.hash)
    throw refuse('server must be a URL such as https://192.0.2.10:6443, with no user or query.')
  if (url.protocol === 'http:' && !isLoopback(url.hostname))
    throw refuse('server is plain http, which would expose tokens. Use its https address.')
  if (cluster['insecure-skip-tls-verify'])
    throw refuse(
      'insecure-skip-tls-verify is set, and kubejoin always verifies. Replace it with certificate-authority, and add tls-server-name if the certificate lacks this address.',
    )
  return url.origin + url.pathname.replace(/\/+$/, '')
}

function authorizationOf(user: UserEntry, token: string | undefined, refuse: Refuse): string | undefined {
  const provider = user['auth-provider']
  // Never refreshed here: issuers rotate refresh tokens, so spending one would log kubectl out.
  const bearer = token || (provider?.name === 'oidc' ? provider.config?.['id-token'] : undefined)
  if (bearer === 'REDACTED') throw refuse('token is REDACTED. Export it again with: kubectl config view --raw')
  if (bearer && !/^[!-~]+$/.test(bearer))
    throw refuse('token holds a space, line break or non-ASCII character. Copy it again.')
  if (bearer) return `Bearer ${bearer}`
  if (provider?.name === 'oidc') throw refuse('auth-provider oidc has no id-token. Run any kubectl command to get one.')
  if (provider) throw refuse(`auth-provider ${provider.name} was removed from Kubernetes. Use its exec plugin instead.`)
  return user.username
    ? `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`
    : undefined
}

function impersonationOf(user: UserEntry): ResolvedContext['actAs'] {
  const headers: ResolvedContext['actAs'] = {}
  if (user.as) headers['impersonate-user'] = user.as
  if (user['as-uid']) headers['impersonate-uid'] = user['as-uid']
  if (user['as-groups']) headers['impersonate-group'] = user['as-groups']
  for (const [key, values] of Object.entries(user['as-user-extra'] ?? {}))
    headers[`impersonate-extra-${encodeURIComponent(key)}`] = values
  return headers
}
