// An error gives its fix as a command. Whoever calls the API has no command, and is told the operations behind it.
import type { Api } from './client.ts'
import type { Endpoint } from './route.ts'

/** Each command that can call the service, with the operations that do its work. */
export const OPERATIONS_OF: Record<string, (keyof Api)[]> = {
  'grant create': ['createGrant'],
  'grant apply': ['replaceGrant'],
  'grant list': ['listGrants'],
  'grant show': ['getGrant'],
  'grant edit': ['patchGrant'],
  'grant pause': ['pauseGrant'],
  'grant resume': ['resumeGrant'],
  'grant rotate': ['rotateGrant'],
  'grant revoke': ['revokeGrant'],
  'grant delete': ['deleteGrant'],
  'user-data': ['renderUserData'],
  'machine import': ['importMachines'],
  'machine add': ['importMachines'],
  'machine list': ['listMachines'],
  'machine remove': ['removeMachine'],
  'join list': ['listJoins'],
  'join show': ['getJoin'],
  'join wait': ['getJoin'],
  'join approve': ['approveJoin'],
  'join deny': ['denyJoin'],
  'token create': ['createToken'],
  'token list': ['listTokens'],
  'token revoke': ['revokeToken'],
  status: ['getCluster', 'listGrants', 'listNodes'],
  doctor: ['getDiagnosis'],
  'node list': ['listNodes'],
  'node adopt': ['adoptNode'],
  'node evict': ['evictNode'],
  'node evicted': ['listEvictions'],
  'node readmit': ['readmitNode'],
  'node replace': ['replaceNode'],
  'node remove': ['removeNode'],
  inspect: ['inspect'],
  freeze: ['freeze'],
  thaw: ['thaw'],
  'keys rotate': ['rotateKeys'],
  'webhook test': ['testWebhook'],
  sweep: ['sweep'],
}

const COMMAND = new RegExp(`\\bkubejoin (${Object.keys(OPERATIONS_OF).join('|')})(?![\\w-])`, 'g')

/** The operations that do what the commands in a text do, in the order in which it names them. */
export function operationsIn(text: string, endpoints: readonly Endpoint[]) {
  const ids = new Set<string>([...text.matchAll(COMMAND)].flatMap(([, command = '']) => OPERATIONS_OF[command] ?? []))
  return [...ids]
    .flatMap((id) => endpoints.filter((one) => one.id === id))
    .map(({ id, method, path }) => ({ id, method: method.toUpperCase(), path }))
}
