// User-data from before a move to another address or CA: whether it still works, and whether machines still have it.
import type { Context } from '../../cluster/context.ts'
import { overlapOf, readOwnCa } from '../../cluster/own-ca.ts'
import { earlierAddressesIn, OWN_CA, readServiceAddress, readSettings, withCaText } from '../../cluster/settings.ts'
import { startedAt } from '../../joins/record.ts'
import { DAY, timestamp } from '../../lib/time.ts'
import { caIdOf, type Origin } from '../../model/addresses.ts'
import { type Check, ok, someOf, type Verdict, warning } from '../finding.ts'
import { judgeDialled } from './service.ts'

const RECENT_DAYS = 7

/** The earlier CA, while its overlap lasts. */
async function readOverlap({ cluster, now }: Context) {
  return (await readSettings(cluster)).urlCA === OWN_CA ? overlapOf(await readOwnCa(cluster), now()) : undefined
}

/** New user-data is not affected, so a fault here is a warning. */
async function judgeWay({ dial }: Context, what: string, url: string, ca: string | undefined, fix: string) {
  const verdict = judgeDialled(url, await dial?.(`${url}/readyz`, ca))
  if (verdict.status === 'ok') return ok(`User-data with ${what} reaches the service.`)
  return verdict.status === 'failed'
    ? warning(`User-data with ${what} joins no machine. ${verdict.detail}`, fix)
    : verdict
}

export const checkEarlierAddresses: Check = async (ctx) => {
  const { cluster } = ctx
  const verdicts = earlierAddressesIn(await readSettings(cluster)).map(async (address) => {
    const { url, urlCA } = await withCaText(cluster, address)
    const fix = `Make it lead to the service. Or replace that user-data, and run: kubejoin install --forget-url ${url}`
    return judgeWay(ctx, `the earlier address ${url}`, url, urlCA, fix)
  })
  const overlap = await readOverlap(ctx)
  if (overlap) {
    const what = `the earlier CA ${caIdOf(overlap.cert)}, whose overlap ends at ${timestamp(overlap.until)},`
    const { url } = await readServiceAddress(cluster)
    verdicts.push(judgeWay(ctx, what, url, overlap.cert, 'Upgrade or start the service.'))
  }
  return Promise.all(verdicts)
}

interface Arrival extends Origin {
  grant: string
  at: string
}

function judgeArrivals(what: string, arrivals: Arrival[], now: number): Verdict {
  const last = arrivals
    .map(({ at }) => at)
    .sort()
    .at(-1)
  const recent = arrivals.filter(({ at }) => now - Date.parse(at) < RECENT_DAYS * DAY)
  if (recent.length === 0)
    return ok(last ? `The last machine with ${what} came at ${last}.` : `No join on record had ${what}.`)
  const grants = someOf([...new Set(recent.map(({ grant }) => grant))].sort())
  return warning(
    `Joins with ${what} in the last ${RECENT_DAYS} days: ${recent.length}, the last at ${last}. Grants: ${grants}.`,
    'Replace that user-data where it is kept, with: kubejoin user-data GRANT',
  )
}

export const checkEarlierUserData: Check = async (ctx) => {
  const { cluster } = ctx
  const overlap = await readOverlap(ctx)
  const earlier: [what: string, has: (origin: Origin) => boolean][] = earlierAddressesIn(
    await readSettings(cluster),
  ).map(({ url }) => [`the earlier address ${url}`, (origin) => origin.url === url])
  const ca = overlap && caIdOf(overlap.cert)
  if (ca) earlier.push([`the earlier CA ${ca}`, (origin) => origin.ca === ca])
  if (earlier.length === 0) return []
  const arrivals: Arrival[] = []
  for await (const join of cluster.joins.each())
    arrivals.push({ ...join.spec.userData, grant: join.spec.grant, at: startedAt(join) })
  return earlier.map(([what, has]) => judgeArrivals(what, arrivals.filter(has), ctx.now()))
}
