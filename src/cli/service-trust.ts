import { isIP } from 'node:net'
import { earlierAddressesIn, OWN_CA } from '../cluster/settings.ts'
import { readCertificates } from './io/files.ts'

/** These platforms present their own, publicly trusted certificates. */
const HOSTED = /\.(workers\.dev|on\.aws|execute-api\.[-a-z0-9]+\.amazonaws\.com)$/

const parse = (url = '') => (URL.canParse(url) ? new URL(url) : undefined)
const isAddress = ({ hostname }: URL) => isIP(hostname.replace(/^\[|\]$/g, '')) !== 0

/** The `urlCA` setting that `--url-ca` stands for. Empty means public trust. */
export async function urlCaOf(flag: string): Promise<string> {
  if (flag === 'public' || flag === '') return ''
  return flag === OWN_CA ? OWN_CA : readCertificates(flag, '--url-ca')
}

/** The `urlCA` setting when none is given: the one from before, wherever that can still be right. */
export function defaultUrlCa(url: string | undefined, before: Record<string, string>): string {
  const [now, earlier] = [parse(url ?? before.url), parse(before.url)]
  const kept = before.urlCA ?? ''
  if (now?.origin === earlier?.origin) return kept
  const remembered = earlierAddressesIn(before).find((address) => parse(address.url)?.origin === now?.origin)
  if (remembered) return remembered.urlCA ?? ''
  if (now?.protocol !== 'https:' || HOSTED.test(now.hostname)) return ''
  if (earlier?.protocol !== 'https:') return OWN_CA
  return kept || (isAddress(now) && now.hostname !== earlier.hostname ? OWN_CA : '')
}

export function describeTrust({ url, urlCA }: { url?: string; urlCA?: string }): string {
  const address = parse(url)
  if (address?.protocol !== 'https:') return 'The URL is plain HTTP on loopback, which only this machine can reach.'
  if (!urlCA) return 'Machines will expect a publicly trusted certificate. Change that with --url-ca service or FILE.'
  if (urlCA !== OWN_CA) return 'Machines will expect a certificate from the CA that was given with --url-ca.'
  const other = isAddress(address) ? '' : ' If something else ends TLS there, use --url-ca public or FILE.'
  return `Machines will expect a certificate from the service's own CA, as kubejoin serve presents.${other}`
}
