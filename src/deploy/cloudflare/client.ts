import { APIConnectionError, APIError } from 'cloudflare/core/error'
import { BaseAccounts } from 'cloudflare/resources/accounts/accounts'
import { BaseServices } from 'cloudflare/resources/connectivity/directory/services'
import { BaseNamespaces } from 'cloudflare/resources/kv/namespaces/namespaces'
import { BaseMTLSCertificates } from 'cloudflare/resources/mtls-certificates/mtls-certificates'
import { BaseDomains } from 'cloudflare/resources/workers/domains'
import { Scripts } from 'cloudflare/resources/workers/scripts/scripts'
import { BaseSubdomains } from 'cloudflare/resources/workers/subdomains'
import { Cloudflared } from 'cloudflare/resources/zero-trust/tunnels/cloudflared/cloudflared'
import { BaseZones } from 'cloudflare/resources/zones/zones'
import { createClient } from 'cloudflare/tree-shakable'
import { EnvHttpProxyAgent, fetch } from 'undici'
import { causeOf, Problem } from '../../lib/problems.ts'

const RESOURCES = [
  BaseAccounts,
  BaseDomains,
  BaseMTLSCertificates,
  BaseNamespaces,
  BaseServices,
  BaseSubdomains,
  BaseZones,
  Cloudflared,
  Scripts,
] as const

type Api = ReturnType<typeof createClient<typeof RESOURCES>>

export interface Account {
  api: Api
  /** The parameter that every call takes. */
  scope: { account_id: string }
}

export const TOKENS_PAGE = 'https://dash.cloudflare.com/profile/api-tokens'

/** For a call that makes something. If its answer is lost, a second try would make another. */
export const ONCE = { maxRetries: 0 }

export const hasStatus = (error: unknown, ...statuses: number[]) =>
  error instanceof APIError && statuses.includes(error.status)

export const hasCode = (error: unknown, code: number) =>
  error instanceof APIError && error.errors.some((one) => one.code === code)

export const isDenied = (error: unknown) => hasStatus(error, 401, 403)

/** For `.catch`. */
export function ignoreAbsent(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error
}

interface Page<T> {
  getPaginatedItems(): T[]
  result_info?: { page?: number; total_pages?: number; total_count?: number }
}

/** All of a list. The SDK stops only at an empty page, and some lists repeat their last page for ever. */
export async function collect<T>(first: Promise<{ iterPages(): AsyncIterable<Page<T>> }>): Promise<T[]> {
  const all: T[] = []
  let pages = 0
  for await (const page of (await first).iterPages()) {
    all.push(...page.getPaginatedItems())
    const { total_pages = Infinity, total_count = Infinity } = page.result_info ?? {}
    if (++pages >= total_pages || all.length >= total_count) break
  }
  return all
}

function openApi(env: NodeJS.ProcessEnv): Api {
  const apiToken = env.CLOUDFLARE_API_TOKEN?.trim()
  const [apiKey, apiEmail] = apiToken ? [] : [env.CLOUDFLARE_API_KEY?.trim(), env.CLOUDFLARE_EMAIL?.trim()]
  const secret = apiToken || (apiEmail && apiKey)
  if (!secret)
    throw new Problem(
      'unauthenticated',
      `Set CLOUDFLARE_API_TOKEN. Make a token at ${TOKENS_PAGE} with the permissions that --dry-run lists.`,
    )
  // The error for a header that cannot be sent would quote it.
  if (!/^[!-~]+$/.test(secret))
    throw new Problem('unauthenticated', 'The Cloudflare token holds a space or a line break. Copy it again.')
  const dispatcher = new EnvHttpProxyAgent({
    connect: { rejectUnauthorized: true },
    requestTls: { rejectUnauthorized: true },
  })
  return createClient({
    resources: RESOURCES,
    apiToken: apiToken || null,
    apiKey: apiKey ?? null,
    apiEmail: apiEmail ?? null,
    // The first is wrangler's name for it, and the second is the SDK's.
    baseURL: env.CLOUDFLARE_API_BASE_URL ?? env.CLOUDFLARE_BASE_URL,
    // CLOUDFLARE_LOG=debug would print the tokens in requests and answers.
    logLevel: 'off',
    fetch: ((url: string, init: object) => fetch(url, { ...init, dispatcher })) as unknown as typeof globalThis.fetch,
  })
}

export async function openAccount(given: string | undefined, env = process.env): Promise<Account> {
  const api = openApi(env)
  const accounts = await collect(api.accounts.list()).catch((error) => {
    if (!hasStatus(error, 400, 401, 403)) throw error
    throw new Problem(
      'unauthenticated',
      `Cloudflare does not accept the token (${reasonsOf(error)}). Check CLOUDFLARE_API_TOKEN against ${TOKENS_PAGE}`,
    )
  })
  const id = given ?? (env.CLOUDFLARE_ACCOUNT_ID?.trim() || (accounts.length === 1 ? accounts[0]?.id : undefined))
  // A token that may not read an account's settings can still work in it, and lists none.
  if (id && /^[0-9a-f]{32}$/.test(id) && (accounts.length === 0 || accounts.some((account) => account.id === id)))
    return { api, scope: { account_id: id } }
  const choices = accounts.map((account) => `${account.id} (${account.name})`).join(', ')
  throw new Problem(
    'invalid_request',
    `Set --account or CLOUDFLARE_ACCOUNT_ID to ${choices ? `one of the token's accounts: ${choices}` : "the account's id, which is 32 hexadecimal digits."}`,
  )
}

const reasonsOf = ({ errors, status }: APIError) =>
  errors.map(({ code, message }) => `${message}, code ${code}`).join('; ') || `HTTP ${status}`

/** For `.catch`: an error of the SDK, in words. */
export function explain(error: unknown): never {
  if (error instanceof APIConnectionError)
    throw new Problem(
      'cluster_unavailable',
      `Cannot reach Cloudflare's API (${causeOf(error.cause ?? error)}). Check the network and HTTPS_PROXY, and run this again.`,
    )
  if (!(error instanceof APIError)) throw error
  const fix = isDenied(error) ? "Check the token's permissions, and run" : 'Run'
  throw new Problem('conflict', `Cloudflare answered: ${reasonsOf(error)}. ${fix} this again to finish.`)
}
