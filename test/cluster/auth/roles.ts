// Accounts with real Roles, among them the team's Role of the manual.
import { parse } from 'yaml'
import { succeeded, waitFor } from '../../lab/index.ts'
import { examplesOf } from '../../manual.ts'
import { unique } from '../rig.ts'

const RBAC = 'rbac.authorization.k8s.io'

export const rule = (resource: string, verbs: string[], resourceNames?: string[]) => ({
  apiGroups: [resource === 'secrets' ? '' : 'kubejoin.internal'],
  resources: [resource],
  verbs,
  resourceNames,
})

export const teamRules = (...resourceNames: string[]) =>
  parse(examplesOf('operations', 'Teams')[0].split(/.*END.*/)[1]).rules.map((one) => ({ ...one, resourceNames }))

/** A new ServiceAccount with these rules in kubejoin's namespace. */
export async function account(rig, rules: object[] = []) {
  const name = unique('team')
  const post = (path, body) => succeeded(rig.plane.api('POST', path, body))
  await post('/api/v1/namespaces/kubejoin/serviceaccounts', { metadata: { name } })
  const [token, own] = await Promise.all([rig.tokenOf(name, ['kubejoin']), rig.tokenOf(name)])
  const self = { kind: 'ServiceAccount', name, namespace: 'kubejoin' }

  /** Binds more rules, and gives a function that takes them back. Both wait until the API server goes by the change. */
  async function give(more: object[], { namespace = 'kubejoin', kind = 'Role', subject = self as object } = {}) {
    const metadata = { name: unique('role') }
    const inNamespace = `/apis/${RBAC}/v1/namespaces/${namespace}`
    const marker = { verb: 'get', group: 'test', resource: metadata.name, namespace }
    const markerRule = { apiGroups: ['test'], resources: [metadata.name], verbs: ['get'] }
    async function until(allowed: boolean) {
      const review = { spec: { resourceAttributes: marker } }
      const ask = () =>
        rig.plane.api('POST', '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', review, { token: own })
      await waitFor('RBAC', async () => (await ask()).body.status.allowed === allowed, { interval: 20 })
    }
    await post(kind === 'Role' ? `${inNamespace}/roles` : `/apis/${RBAC}/v1/clusterroles`, {
      metadata,
      rules: [...more, markerRule],
    })
    await post(`${inNamespace}/rolebindings`, {
      metadata,
      roleRef: { apiGroup: RBAC, kind, ...metadata },
      subjects: [subject],
    })
    await until(true)
    return async () => {
      await succeeded(rig.plane.api('DELETE', `${inNamespace}/rolebindings/${metadata.name}`))
      await until(false)
    }
  }

  if (rules.length > 0) await give(rules)
  return {
    token,
    give,
    /** Calls the admin API. */
    api: (method, path, body?) => rig.service.api(method, `/v1/clusters/default${path}`, body, { token }),
    /** Calls the API server, as kubectl does. */
    direct: (method, path, body?, headers?) => rig.plane.api(method, path, body, { token: own, headers }),
  }
}

export const from = (name: string, key = 'k') => ({ secretKeyRef: { name, key } })
export const filesOf = (names: string[]) =>
  names.map((name, index) => ({ path: `/etc/f${index}`, contentFrom: from(name) }))
export const mayUse = (team, names: string[]) =>
  team.give([rule('secrets', ['use'], names)], { namespace: 'kubejoin-secrets' })

/** Each field that can refer to a Secret, with as many references as it holds. */
export const fullSpec = (name: (index: number) => string) => ({
  files: filesOf(Array.from({ length: 32 }, (_, index) => name(index))),
  env: Array.from({ length: 32 }, (_, index) => ({ name: `V${index}`, valueFrom: from(name(32 + index)) })),
  registries: Array.from({ length: 16 }, (_, index) => ({
    host: `r${index}.example.com`,
    username: 'u',
    passwordFrom: from(name(64 + index)),
  })),
  proxy: { url: 'http://u@proxy.example.com:3128', passwordFrom: from(name(80)) },
})
