// Where machines reach the Worker: at workers.dev, at domains of the admin's own, or at both.
import { Problem } from '../../lib/problems.ts'
import { type Account, collect, hasCode, ignoreAbsent, isDenied } from './client.ts'

export interface Addresses {
  /** The best comes first. */
  urls: string[]
  /** Call it once the Worker exists. */
  publish(previews: boolean): Promise<void>
}

const HAS_DNS_RECORD = 100117

async function zoneOf({ api, scope }: Account, hostname: string): Promise<string> {
  const labels = hostname.split('.')
  for (let from = 0; from < labels.length - 1; from++) {
    const query = { name: labels.slice(from).join('.'), account: { id: scope.account_id } }
    const page = await api.zones.list(query).catch((error) => (isDenied(error) ? undefined : Promise.reject(error)))
    if (page?.result[0]) return page.result[0].id
  }
  throw new Problem(
    'invalid_request',
    `The token sees no zone for ${hostname} in this account. Check the name, and give the token "Zone: Read" and "Workers Routes: Edit" for that zone.`,
  )
}

/** Checks that the Worker can have an address, and changes nothing. Addresses that it has already are kept. */
export async function planAddresses(account: Account, worker: string, domain?: string): Promise<Addresses> {
  const { api, scope } = account
  const { subdomain } = (await api.workers.subdomains.get(scope).catch(ignoreAbsent)) ?? {}
  // Cloudflare runs no cron without one, even for a Worker that has a domain.
  if (!subdomain)
    throw new Problem(
      'conflict',
      `The account has no workers.dev subdomain yet. Choose one at https://dash.cloudflare.com/${scope.account_id}/workers/onboarding`,
    )
  const all = await collect(api.workers.domains.list(scope))
  const owner = all.find(({ hostname }) => hostname === domain)?.service
  if (owner && owner !== worker)
    throw new Problem('conflict', `${domain} is the address of Worker "${owner}". Give another --domain.`)
  const added = domain && !owner && { hostname: domain, zone_id: await zoneOf(account, domain) }
  const attached = all.filter(({ service }) => service === worker).map(({ hostname }) => hostname)
  const domains = [...(domain ? [domain] : []), ...attached]
  const enabled =
    domains.length === 0 ||
    Boolean((await api.workers.scripts.subdomain.get(worker, scope).catch(ignoreAbsent))?.enabled)
  return {
    urls: [...domains, ...(enabled ? [`${worker}.${subdomain}.workers.dev`] : [])].map((host) => `https://${host}`),
    async publish(previews_enabled) {
      await api.workers.scripts.subdomain.create(worker, { ...scope, enabled, previews_enabled })
      if (!added) return
      await api.workers.domains.update({ ...scope, ...added, service: worker }).catch((error) => {
        if (!hasCode(error, HAS_DNS_RECORD)) throw error
        throw new Problem(
          'conflict',
          `${domain} has a DNS record already. Delete that record if nothing needs it, or give another --domain. Then run this again.`,
        )
      })
    },
  }
}

export async function detachDomains({ api, scope }: Account, worker: string): Promise<void> {
  for (const { id, service } of await collect(api.workers.domains.list({ ...scope, service: worker })))
    if (service === worker) await api.workers.domains.delete(id, scope).catch(ignoreAbsent)
}
