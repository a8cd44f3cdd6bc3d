import { Problem } from '../../lib/problems.ts'
import { type Account, hasStatus, isDenied, TOKENS_PAGE } from './client.ts'
import { type Route, wayOf } from './route.ts'

/** Each account permission that the command can need, with a path that takes a POST only from a token that has it. */
const PROBES = {
  'Workers: Admin': 'workers/workers',
  'Workers: Editor': 'workers/scripts/kubejoin-permission-check-0/subdomain',
  'Workers KV Storage: Edit': 'storage/kv/namespaces',
  'Cloudflare Tunnel: Edit': 'cfd_tunnel',
  'SSL and Certificates: Edit': 'mtls_certificates',
  'Connectivity Directory: Admin': 'connectivity/directory/services',
}
type Permission = keyof typeof PROBES

export const FOR_VPC_SERVICE: Permission[] = ['SSL and Certificates: Edit', 'Connectivity Directory: Admin']
export const FOR_TUNNEL: Permission[] = ['Cloudflare Tunnel: Edit']

const FOR_WAY = { direct: [], 'given-tunnel': FOR_VPC_SERVICE, 'own-tunnel': [...FOR_TUNNEL, ...FOR_VPC_SERVICE] }

/** With no route, those that the Worker itself needs. `makesOrDeletes` is for a run that does so to the Worker. */
export const permissionsFor = (route: Route | undefined, makesOrDeletes = false): Permission[] => [
  makesOrDeletes ? 'Workers: Admin' : 'Workers: Editor',
  'Workers KV Storage: Edit',
  ...(route ? FOR_WAY[wayOf(route)] : []),
]

export interface Permissions {
  has(needed: Permission[]): boolean
  require(needed: Permission[]): void
}

/**
 * A token cannot read its own permissions. So this sends each kind of write with an empty body, which can make nothing:
 * Cloudflare refuses it as forbidden if the permission is missing, and as invalid if it is not.
 */
export async function readPermissions({ api, scope }: Account): Promise<Permissions> {
  const denied: Permission[] = []
  for (const [permission, path] of Object.entries(PROBES))
    await api.post(`/accounts/${scope.account_id}/${path}`, { body: {} }).catch((error) => {
      if (isDenied(error)) denied.push(permission as Permission)
      else if (!hasStatus(error, 400, 404, 422)) throw error
    })
  const missing = (needed: Permission[]) => denied.filter((permission) => needed.includes(permission))
  return {
    has: (needed) => missing(needed).length === 0,
    require(needed) {
      if (missing(needed).length === 0) return
      throw new Problem(
        'forbidden',
        `The Cloudflare token lacks these account permissions: ${missing(needed).join('; ')}. Add them at ${TOKENS_PAGE}`,
      )
    },
  }
}
