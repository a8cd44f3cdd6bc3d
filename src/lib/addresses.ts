import ipaddr from 'ipaddr.js'

export const isRange = (text: string) => ipaddr.IPv4.isValidCIDRFourPartDecimal(text) || ipaddr.IPv6.isValidCIDR(text)

export const isAddress = (text: string) => ipaddr.IPv4.isValidFourPartDecimal(text) || ipaddr.IPv6.isValid(text)

/** One spelling for each DNS name and each address, so that two can be compared. */
export const canonicalHost = (host: string) =>
  isAddress(unbracket(host)) ? ipaddr.process(unbracket(host)).toString() : host.toLowerCase()

/** Whether an address lies in any of these CIDR ranges. An unknown address lies in none. */
export function inRanges(address: string | undefined, ranges: string[]): boolean {
  if (!address || !ipaddr.isValid(address)) return false
  const parsed = ipaddr.process(address)
  return ranges.some((range) => {
    const cidr = ipaddr.parseCIDR(range)
    return cidr[0].kind() === parsed.kind() && parsed.match(cidr)
  })
}

const unbracket = (host: string) => host.replace(/^\[|\]$/g, '')

const rangeOf = (host: string) =>
  ipaddr.isValid(unbracket(host)) ? ipaddr.process(unbracket(host)).range() : undefined

export const isLoopback = (host: string) => /(^|\.)localhost\.?$/i.test(host) || rangeOf(host) === 'loopback'

/** Loopback and the wildcard address both mean "this machine" to whoever dials them. */
export const isThisMachine = (host: string) => isLoopback(host) || rangeOf(host) === 'unspecified'

export const hostPort = (host: string, port: number | string) =>
  host.includes(':') ? `[${unbracket(host)}]:${port}` : `${host}:${port}`

/** A URL's DNS name or IP address, without the brackets of IPv6. */
export const hostOf = (url: string) => new URL(url).hostname.replace(/^\[|\]$/g, '')

export const portOf = (url: string) => Number(new URL(url).port || (url.startsWith('http:') ? 80 : 443))
