// The Worker's private way to one API server: a tunnel, the cluster's CA, and the VPC Service that joins the two.
// All three carry one name, by which a later run finds them.
import { isIP } from 'node:net'
import { sha256Hex } from '../../lib/certificates.ts'
import { type Account, collect, ignoreAbsent, ONCE } from './client.ts'

/** Where cloudflared finds the API server. */
export interface Origin {
  host: string
  port: number
  /** PEM. */
  ca: string
}

/** The hash keeps deployment `a-b` with cluster `c` apart from deployment `a` with cluster `b-c`. */
export const routeName = (deployment: string, member: string) =>
  `${`${deployment}-${member.toLowerCase().replace(/[^a-z0-9]+/g, '-')}`.slice(0, 40)}-${sha256Hex(`${deployment}/${member}`).slice(0, 8)}`

const certificateName = (name: string, ca: string) => `${name}-${sha256Hex(ca).slice(0, 8)}`

const tunnelsNamed = async ({ api, scope }: Account, name: string) =>
  (await collect(api.zeroTrust.tunnels.cloudflared.list({ ...scope, name, is_deleted: false }))).filter(
    (tunnel) => tunnel.name === name,
  )

const servicesNamed = async ({ api, scope }: Account, name: string) =>
  (await collect(api.connectivity.directory.services.list(scope))).filter((service) => service.name === name)

const certificatesOf = async ({ api, scope }: Account, name: string) =>
  (await collect(api.mtlsCertificates.list(scope))).filter((one) => one.name?.replace(/-[0-9a-f]{8}$/, '') === name)

export async function ensureTunnel(account: Account, name: string): Promise<{ id: string; token: string }> {
  const { cloudflared } = account.api.zeroTrust.tunnels
  const [found] = await tunnelsNamed(account, name)
  const { id = '' } = found ?? (await cloudflared.create({ ...account.scope, name, config_src: 'cloudflare' }, ONCE))
  return { id, token: await cloudflared.token.get(id, account.scope) }
}

async function ensureCertificate(account: Account, route: string, ca: string): Promise<string | undefined> {
  const name = certificateName(route, ca)
  const found = (await certificatesOf(account, route)).find((one) => one.name === name)
  const upload = () => account.api.mtlsCertificates.create({ ...account.scope, name, ca: true, certificates: ca }, ONCE)
  return (found ?? (await upload())).id
}

function hostOf(host: string, tunnel_id: string) {
  if (isIP(host) === 4) return { ipv4: host, network: { tunnel_id } }
  if (isIP(host) === 6) return { ipv6: host, network: { tunnel_id } }
  return { hostname: host, resolver_network: { tunnel_id } }
}

/** Gives the service's id. */
export async function ensureVpcService(account: Account, name: string, tunnel: string, origin: Origin) {
  const { services } = account.api.connectivity.directory
  // An update clears whatever it leaves out, so it always sends all of this.
  const wanted = {
    ...account.scope,
    name,
    type: 'http' as const,
    // With no HTTP port, the binding cannot be used without TLS.
    https_port: origin.port,
    host: hostOf(origin.host, tunnel),
    tls_settings: {
      cert_verification_mode: 'verify_full',
      certificate_authority: await ensureCertificate(account, name, origin.ca),
    },
  }
  const [found] = await servicesNamed(account, name)
  const saved = await (found?.service_id ? services.update(found.service_id, wanted) : services.create(wanted, ONCE))
  return saved.service_id ?? ''
}

/** Deletes the uploaded CAs, other than `keep`. */
export async function deleteCertificates(account: Account, name: string, keep?: string): Promise<void> {
  for (const { id = '', name: own } of await certificatesOf(account, name))
    if (!keep || own !== certificateName(name, keep))
      await account.api.mtlsCertificates.delete(id, account.scope).catch(ignoreAbsent)
}

export async function deleteVpcService(account: Account, name: string): Promise<void> {
  for (const { service_id = '' } of await servicesNamed(account, name))
    await account.api.connectivity.directory.services.delete(service_id, account.scope).catch(ignoreAbsent)
  await deleteCertificates(account, name)
}

/** The names of the VPC Services that go through the tunnel of this name. */
export async function usersOfTunnel(account: Account, name: string): Promise<string[]> {
  const ids = (await tunnelsNamed(account, name)).map(({ id }) => id)
  if (ids.length === 0) return []
  return (await collect(account.api.connectivity.directory.services.list(account.scope)))
    .filter(({ host }) =>
      ids.includes(
        ('network' in host && host.network
          ? host.network
          : (host as { resolver_network: { tunnel_id: string } }).resolver_network
        ).tunnel_id,
      ),
    )
    .map((service) => service.name)
}

export async function deleteTunnel(account: Account, name: string): Promise<void> {
  const { cloudflared } = account.api.zeroTrust.tunnels
  for (const { id = '' } of await tunnelsNamed(account, name)) {
    // Cloudflare goes on listing connections for a while after cloudflared stops, and refuses to delete their tunnel.
    await cloudflared.connections.delete(id, account.scope)
    await cloudflared.delete(id, account.scope).catch(ignoreAbsent)
  }
}
