// User-data holds the service's address, so an address that is replaced is remembered until the admin forgets it.
import { addressesIn, earlierAddressesIn, ServiceUrl, type Settings } from '../cluster/settings.ts'
import { Problem } from '../lib/problems.ts'
import { someOf } from '../lib/text.ts'

const MOST_EARLIER_URLS = 32

/** The setting `earlierUrls` for a cluster that had the settings `before`, and is given the address `url`. */
export function earlierUrlsAfter(before: Settings, url: string, forget: string[] = []): string | undefined {
  // The stored address is unchecked, and `install` is how a damaged one is corrected.
  const known = [{ url: before.url, urlCA: before.urlCA }, ...earlierAddressesIn(before)].flatMap((address) => {
    const { data } = ServiceUrl.safeParse(address.url)
    return data && data !== url ? { ...address, url: data } : []
  })
  const forgotten = forget.map((text) => {
    const given = ServiceUrl.safeParse(text.trim()).data
    if (given === url)
      throw new Problem('invalid_request', `${url} is the service's address. Give another with --url to forget it.`)
    if (known.some((address) => address.url === given)) return given
    const choices = known.length > 0 ? `Choose from: ${someOf(known.map((address) => address.url))}` : 'There is none.'
    throw new Problem('not_found', `${JSON.stringify(text.slice(0, 200))} is not an earlier address. ${choices}`)
  })
  const kept = known.filter((address) => !forgotten.includes(address.url))
  if (kept.length > MOST_EARLIER_URLS)
    throw new Problem(
      'invalid_request',
      `kubejoin remembers at most ${MOST_EARLIER_URLS} earlier addresses. Forget one with --forget-url, such as the oldest: ${kept.at(-1)?.url}`,
    )
  return kept.length > 0 ? JSON.stringify(kept) : undefined
}

/** What the admin must know if an install has changed what user-data holds. */
export function describeMove(before: Settings, after: Settings): string[] {
  if (!before.url || (before.url === after.url && before.urlCA === after.urlCA)) return []
  const changed =
    "The service's new address or CA changes all user-data. Render each grant's again with: kubejoin user-data GRANT"
  if (before.url === after.url || !addressesIn(after).some(({ url }) => url === before.url)) return [changed]
  return [
    changed,
    `Earlier user-data works for as long as ${before.url} leads to the service, which kubejoin doctor checks. When no machine uses it: kubejoin install --forget-url ${before.url}`,
  ]
}
