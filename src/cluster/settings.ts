import * as z from 'zod'
import { hostPort, isLoopback } from '../lib/addresses.ts'
import { certificatesOnly, parseCertificates } from '../lib/certificates.ts'
import { describeIssues, HOW_TO_INSTALL, Problem } from '../lib/problems.ts'
import { parseJson } from '../lib/text.ts'
import type { ServiceAddress } from '../model/addresses.ts'
import { SETTINGS_CONFIG_MAP } from '../model/names.ts'
import { ssoFields } from '../model/sso.ts'
import type { Cluster } from './cluster.ts'
import { readOwnCa } from './own-ca.ts'

const HOST = /^([a-z0-9]([-a-z0-9_.]*[a-z0-9])?|\[[0-9a-f:.]+\])$/

const parseUrl = (text: string) => (URL.canParse(text) && HOST.test(new URL(text).hostname) ? new URL(text) : undefined)

function isServiceUrl(text: string): boolean {
  const url = parseUrl(text)
  if (!url || url.username || url.password || url.search || url.hash || !/^[-\w./~]*$/.test(url.pathname)) return false
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url.hostname))
}

/** `https://host:port` from `host:port` or a URL. Undefined if it is neither. */
export function normalizeEndpoint(text: string): string | undefined {
  const hasScheme = text.includes('://')
  const url = parseUrl(hasScheme ? text : `https://${text}`)
  if (url?.protocol !== 'https:' || url.username || url.search || url.hash || url.pathname !== '/') return undefined
  if (!hasScheme && !/:\d+$/.test(text)) return undefined
  return `https://${hostPort(url.hostname, url.port || 443)}`
}

/** As `urlCA`: the service's own CA, for manifests that are rendered before it exists. */
export const OWN_CA = 'service'

export const ServiceUrl = z
  .string()
  .refine(isServiceUrl, 'must be an https URL with no user, query or fragment (plain http only on loopback)')
  .transform((text) => new URL(text).origin + new URL(text).pathname.replace(/\/+$/, ''))

const UrlCa = z
  .string()
  .refine((pem) => pem === OWN_CA || parseCertificates(pem).length > 0, 'must hold at least one PEM certificate')
  // Only the certificates are kept: a file with a key beside them must not end up in user-data.
  .transform((pem) => (pem === OWN_CA ? pem : certificatesOnly(pem)))

const EarlierUrls = z.array(z.object({ url: ServiceUrl, urlCA: UrlCa.optional() }))

export const Settings = z
  .object({
    url: ServiceUrl.optional(),
    urlCA: UrlCa.optional(),
    /** The addresses that user-data may still hold, each with its `url` and `urlCA`, as a JSON list. */
    earlierUrls: z
      .string()
      .refine((text) => EarlierUrls.safeParse(parseJson(text)).success, 'must be a JSON list of { url, urlCA }')
      .optional(),
    nodeEndpoint: z
      .string()
      .refine(normalizeEndpoint, 'must be HOST:PORT, such as 192.0.2.10:6443 or [2001:db8::1]:6443')
      .optional(),
    distribution: z.string().optional(),
    /** The capabilities that are on, separated by commas. */
    allow: z.string().optional(),
    /** Lets the service work without the admission policies that confine it. */
    allowUnconfined: z.literal('true', 'must be true, or left out').optional(),
    console: z.enum(['on', 'off']).optional(),
    ...ssoFields,
    /** Patterns of the names that no pass may take, separated by commas. */
    reservedNames: z
      .string()
      .regex(
        /^[-a-z0-9.*?]{1,63}(,[-a-z0-9.*?]{1,63}){0,63}$/,
        'must be at most 64 node names in lower case, which may have * and ? in them, as in cp-*',
      )
      .optional(),
  })
  // Distributions have settings of their own.
  .catchall(z.string())
export type Settings = z.infer<typeof Settings>

export function parseSettings(
  data: Record<string, string | undefined>,
  code: 'invalid_request' | 'service_misconfigured',
): Settings {
  const parsed = Settings.safeParse(Object.fromEntries(Object.entries(data).filter(([, value]) => value)))
  if (parsed.success) return parsed.data
  throw new Problem(
    code,
    `A setting is not valid: ${describeIssues(parsed.error.issues)}. Correct it with: kubejoin install`,
  )
}

export async function readFreshSettings(cluster: Cluster): Promise<Settings> {
  const found = await cluster.configMaps().get(SETTINGS_CONFIG_MAP)
  if (!found) throw new Problem('service_misconfigured', `kubejoin is not installed in this cluster. ${HOW_TO_INSTALL}`)
  return parseSettings(found.data ?? {}, 'service_misconfigured')
}

export const readSettings = (cluster: Cluster): Promise<Settings> =>
  cluster.cache.get('settings', () => readFreshSettings(cluster))

type AddressSettings = Pick<Settings, 'url' | 'urlCA' | 'earlierUrls'>

/** The earlier addresses, newest first. Here and below, `urlCA` is as it is stored, so it may be `OWN_CA`. */
export const earlierAddressesIn = (settings: AddressSettings): ServiceAddress[] =>
  (EarlierUrls.safeParse(parseJson(settings.earlierUrls ?? '[]')).data ?? []).filter(({ url }) => url !== settings.url)

/** The present address, and then the earlier ones. */
export const addressesIn = (settings: AddressSettings): ServiceAddress[] =>
  settings.url ? [{ url: settings.url, urlCA: settings.urlCA }, ...earlierAddressesIn(settings)] : []

/** Puts the service's own CA in the place of `OWN_CA`. */
export const withCaText = async (cluster: Cluster, { url, urlCA }: ServiceAddress): Promise<ServiceAddress> => ({
  url,
  urlCA: urlCA === OWN_CA ? (await readOwnCa(cluster)).cert : urlCA,
})

export function presentAddressIn({ url, urlCA }: AddressSettings): ServiceAddress {
  if (url) return { url, urlCA }
  throw new Problem('service_misconfigured', "The service's address is not set. Run: kubejoin install --url URL")
}

/** What new user-data holds. */
export const readServiceAddress = async (cluster: Cluster) =>
  withCaText(cluster, presentAddressIn(await readSettings(cluster)))
