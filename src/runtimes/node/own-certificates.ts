import { isIP } from 'node:net'
import { createSecureContext } from 'node:tls'
import type { Cluster } from '../../cluster/cluster.ts'
import { earlierAddressesIn, OWN_CA, presentAddressIn, readFreshSettings } from '../../cluster/settings.ts'
import { hostOf } from '../../lib/addresses.ts'
import type { CertificateSource, Certificates } from './certificates.ts'
import { CERTIFICATE_LIFE, issueCertificate, readServiceCa, type ServiceCa } from './service-ca.ts'

const LOOPBACK = ['localhost', '127.0.0.1', '::1']

/** One address at which a cluster's machines call the service. */
interface Site {
  cluster: string
  host: string
  /** What their user-data trusts. */
  urlCA?: string
  ca: ServiceCa
  isEarlier: boolean
}

interface Options {
  clusters(): Promise<Cluster[]>
  /** Names to certify beside those in the clusters' `url` settings. */
  names?: string[]
  warn(detail: string): void
  now?(): number
}

/** Issues certificates from the clusters' service CAs: again when an address or a CA changes, or a third of their life has gone. */
export function ownCertificates({ clusters, names = [], warn, now = Date.now }: Options): CertificateSource {
  let sites: Site[] = []
  let last: { plan: string; renewAt: number; certificates: Certificates } | undefined

  return async () => {
    const all = await clusters()
    const results = await Promise.allSettled(all.map(readSites))
    // For a cluster that cannot be read now, keep its last known address and CA.
    sites = results.flatMap((result, index) =>
      result.status === 'fulfilled' ? result.value : sites.filter(({ cluster }) => cluster === all[index]?.name),
    )
    const [first] = sites
    if (!first) throw (results[0] as PromiseRejectedResult).reason
    const plan = JSON.stringify(sites)
    if (last?.plan === plan && now() < last.renewAt) return last.certificates

    // A script that still had the cached CA could not verify the new certificate.
    if (last && last.plan !== plan) for (const cluster of all) cluster.cache.clear()
    const hosts = [...new Set([...sites.map(({ host }) => host), ...names, ...LOOPBACK])]
    const issuers = chooseIssuers(sites, warn)
    const fallback = await issueCertificate(issuers.get('') ?? first.ca, hosts, now())
    const certificates: Certificates = { fallback, byName: new Map() }
    for (const [name, ca] of issuers)
      if (name) certificates.byName.set(name, createSecureContext(await issueCertificate(ca, hosts, now())))
    last = { plan, renewAt: now() + CERTIFICATE_LIFE / 3, certificates }
    return certificates
  }
}

async function readSites(cluster: Cluster): Promise<Site[]> {
  const ca = await readServiceCa(cluster)
  const settings = await readFreshSettings(cluster)
  return [presentAddressIn(settings), ...earlierAddressesIn(settings)].map(({ url, urlCA }, index) => ({
    cluster: cluster.name,
    host: hostOf(url),
    urlCA: urlCA === OWN_CA ? ca.cert : urlCA,
    ca,
    isEarlier: index > 0,
  }))
}

/** Chooses the CA for each TLS server name. A client that dials an IP address sends no name, so those share the entry ''. */
function chooseIssuers(sites: Site[], warn: Options['warn']): Map<string, ServiceCa> {
  const issuers = new Map<string, Site>()
  // An earlier address must not take a name from another cluster's present one.
  for (const site of sites.toSorted((a, b) => Number(a.isEarlier) - Number(b.isEarlier))) {
    const name = isIP(site.host) ? '' : site.host
    const trusts = ({ ca }: Site) => [ca, ca.earlier].some((one) => one && site.urlCA?.includes(one.cert))
    const issuer = issuers.get(name) ?? sites.find(trusts) ?? site
    issuers.set(name, issuer)
    // Something else may end TLS at an earlier address. The doctor checks those.
    if (trusts(issuer) || site.isEarlier) continue
    const fix =
      issuer === site
        ? 'Give serve --tls-cert or --behind-proxy, or run: kubejoin install --url-ca service'
        : `Give it a DNS name of its own, or run kubejoin install --url-ca FILE with the service CA of "${issuer.cluster}".`
    warn(`Machines of "${site.cluster}" will not trust the certificate for ${site.host}. ${fix}`)
  }
  return new Map([...issuers].map(([name, { ca }]) => [name, ca]))
}
