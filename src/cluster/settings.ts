import * as z from 'zod'
import { hostPort, isLoopback } from '../lib/addresses.ts'
import { parseCertificates } from '../lib/certificates.ts'
import { describeIssues, Problem } from '../lib/problems.ts'
import { SERVICE_CA_SECRET, SETTINGS_CONFIG_MAP } from '../model/names.ts'
import { ssoFields } from '../model/sso.ts'
import type { Cluster } from './cluster.ts'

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

const certificatesOnly = (bundle: string) =>
  parseCertificates(bundle)
    .map(({ pem }) => pem)
    .join('')

export const Settings = z
  .object({
    url: z
      .string()
      .refine(isServiceUrl, 'must be an https URL with no user, query or fragment (plain http only on loopback)')
      .transform((text) => new URL(text).origin + new URL(text).pathname.replace(/\/+$/, ''))
      .optional(),
    urlCA: z
      .string()
      .refine((pem) => pem === OWN_CA || parseCertificates(pem).length > 0, 'must hold at least one PEM certificate')
      // Only the certificates are kept: a file with a key beside them must not end up in user-data.
      .transform((pem) => (pem === OWN_CA ? pem : certificatesOnly(pem)))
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
  if (!found)
    throw new Problem(
      'service_misconfigured',
      'kubejoin is not installed in this cluster. Run: kubejoin install --url URL',
    )
  return parseSettings(found.data ?? {}, 'service_misconfigured')
}

export const readSettings = (cluster: Cluster): Promise<Settings> =>
  cluster.cache.get('settings', () => readFreshSettings(cluster))

/** Where machines reach the service. */
export interface ServiceAddress {
  url: string
  /** PEM. Absent when the certificate is publicly trusted. */
  urlCA?: string
}

export async function readServiceAddress(cluster: Cluster): Promise<ServiceAddress> {
  const { url, urlCA } = await readSettings(cluster)
  if (!url)
    throw new Problem('service_misconfigured', "The service's address is not set. Run: kubejoin install --url URL")
  return { url, urlCA: urlCA === OWN_CA ? await readOwnCa(cluster) : urlCA }
}

const readOwnCa = (cluster: Cluster): Promise<string> =>
  cluster.cache.get('own-ca', async () => {
    const stored = (await cluster.secrets.get(SERVICE_CA_SECRET))?.data?.['tls.crt'] ?? ''
    const pem = certificatesOnly(Buffer.from(stored, 'base64').toString())
    if (pem) return pem
    throw new Problem(
      'service_misconfigured',
      'The service has not made its CA yet. Start it once with: kubejoin serve',
    )
  })
