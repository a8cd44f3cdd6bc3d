// `install` and `uninstall` change and delete only what kubejoin made. The tests build on each other.
import { setTimeout as sleep } from 'node:timers/promises'
import { beforeAll, expect, test } from 'vitest'
import { planRemoval } from '../../../src/deploy/destroy.ts'
import { saveRecord } from '../../../src/deploy/record.ts'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded } from '../../lab/index.ts'
import { OURS, URL_SETTING, useRig } from '../rig.ts'

const NAMESPACES = '/api/v1/namespaces'
const RBAC = '/apis/rbac.authorization.k8s.io/v1'
const INSTALLED = { 'kubejoin.internal/installed': 'true' }

const rig = useRig()
let cli: ReturnType<typeof commandLine>
beforeAll(() => {
  cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
})

const kubectl = (words: string, object?: object) =>
  rig.plane.kubectl(words.split(' '), { input: object && JSON.stringify(object) })
const create = (path: string, body: object) => succeeded(rig.plane.api('POST', path, body))
const exists = async (path: string) => (await rig.plane.api('GET', path)).status === 200
const namesIn = async (namespace: string) =>
  (await kubectl(`-n ${namespace} get secrets,configmaps,leases,roles,rolebindings -o name`))
    .split('\n')
    .filter((name) => name && name !== 'configmap/kube-root-ca.crt')

test("a copy of one of kubejoin's objects, label and all, outlasts an install", async () => {
  const { roleRef, metadata } = await succeeded(
    rig.plane.api('GET', `${RBAC}/namespaces/kubejoin/rolebindings/kubejoin-admin`),
  )
  await create(`${RBAC}/namespaces/kubejoin/rolebindings`, {
    metadata: { name: 'kubejoin-admin-team', labels: metadata.labels },
    roleRef,
    subjects: [{ kind: 'Group', name: 'team' }],
  })
  await create(NAMESPACES, { metadata: { name: 'copied', labels: INSTALLED } })
  await cli.ok('install')
  expect(await namesIn('kubejoin')).toContain('rolebinding.rbac.authorization.k8s.io/kubejoin-admin-team')
  expect((await succeeded(rig.plane.api('GET', `${NAMESPACES}/copied`))).status.phase).toBe('Active')
})

test('a change of distribution leaves joined nodes their right to renew, and says so', async () => {
  await cli.ok('install --distribution generic')
  const { stderr } = await cli.ok('install --distribution ""')
  expect(await exists(`${RBAC}/clusterrolebindings/kubejoin-certificate-renewal`)).toBe(true)
  expect(stderr).toContain('ClusterRoleBinding kubejoin-certificate-renewal')
})

test("install does not overwrite somebody else's object that has the name of one of its own", async () => {
  const path = `${RBAC}/clusterroles/kubejoin-serving-certificates`
  const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }]
  await create(`${RBAC}/clusterroles`, { metadata: { name: 'kubejoin-serving-certificates' }, rules })
  expect(await cli.refused('install --allow serving-certificates')).toMatch(
    /did not make ClusterRole kubejoin-serving-certificates/,
  )
  expect((await succeeded(rig.plane.api('GET', path))).rules).toEqual(rules)
})

test('deploy --destroy keeps an installation that has only an inventory', async () => {
  const platform: any = {
    kind: 'aws',
    name: 'kubejoin',
    find: async () => ({ place: 'here', members: [] }),
    checkRemoval: async () => {},
    partsOf: () => [],
  }
  await saveRecord(rig.asAdmin(), platform, { place: 'here', member: 'lab', route: {}, url: URL_SETTING })
  const aftermath = async () => (await planRemoval(rig.asAdmin(), platform, {} as any)).installation
  expect(await aftermath()).toBe('uninstalled')
  await create(`${OURS}/joinmachines`, {
    apiVersion: 'kubejoin.internal/v1alpha1',
    kind: 'JoinMachine',
    metadata: { name: 'rack-1' },
    spec: { grant: 'rack', nodeName: 'rack-1', serial: 'A1B2C3' },
  })
  expect(await aftermath()).toBe('kept')
})

test('uninstall names all that goes and stays, and leaves a namespace that holds anything of any kind', async () => {
  const [token] = (await cli.json('token create')).token.split('.')
  await create('/api/v1/nodes', { metadata: { name: 'stolen' } })
  await cli.ok('node evict stolen --yes')
  await kubectl('-n kubejoin-secrets create configmap notes')
  await create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: 'vaults.example.com' },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { plural: 'vaults', kind: 'Vault' },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
    },
  })
  await kubectl('wait --for=condition=Established crd/vaults.example.com')
  await create('/apis/example.com/v1/namespaces/kubejoin/vaults', {
    apiVersion: 'example.com/v1',
    kind: 'Vault',
    metadata: { name: 'main' },
  })

  const [goes, stays] = (await cli.out('uninstall --dry-run')).split('These stay')
  for (const named of ['rack/rack-1', 'stolen', token, 'Secret kubejoin/kubejoin-state', 'ClusterRole kubejoin'])
    expect(goes).toContain(named)
  expect(goes).not.toMatch(/Namespace |kubejoin-admin-team/)
  expect(stays).toMatch(/Namespace kubejoin: .*RoleBinding kubejoin\/kubejoin-admin-team.*Vault kubejoin\/main/)
  expect(stays).toMatch(/Namespace kubejoin-secrets: .*ConfigMap kubejoin-secrets\/notes/)

  await cli.ok('uninstall --yes')
  expect(await namesIn('kubejoin-secrets')).toEqual(['configmap/notes'])
  expect(await namesIn('kubejoin')).toEqual(['rolebinding.rbac.authorization.k8s.io/kubejoin-admin-team'])
  expect(await exists('/apis/example.com/v1/namespaces/kubejoin/vaults/main')).toBe(true)
  expect(await exists(`${NAMESPACES}/copied`)).toBe(true)
  expect(await cli.out('uninstall')).toContain('is not installed')
})

test("uninstall leaves the admin's empty namespaces, also those that an earlier release labelled as its own", async () => {
  await kubectl('delete namespace kubejoin kubejoin-secrets --ignore-not-found')
  await kubectl('create namespace kubejoin-secrets')
  await kubectl('apply --server-side -f -', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'kubejoin' } })
  await sleep(1000)
  // Release 0.1.0 applied both namespaces in this way, whoever had made them.
  for (const name of ['kubejoin', 'kubejoin-secrets'])
    await kubectl('apply --server-side --field-manager=kubejoin -f -', {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name, labels: INSTALLED },
    })
  await rig.reinstall()

  expect((await cli.json('uninstall --yes')).kept).toEqual([
    { object: 'Namespace kubejoin', reason: 'kubejoin did not make it' },
    { object: 'Namespace kubejoin-secrets', reason: 'kubejoin did not make it' },
  ])
  expect(await kubectl('get namespaces -o name')).toMatch(/kubejoin\n.*kubejoin-secrets\n/)
  expect(await namesIn('kubejoin')).toEqual([])
})

test("install does not mark the admin's namespaces as its own", async () => {
  await rig.reinstall()
  expect(await kubectl('get namespaces -l kubejoin.internal/installed -o name')).toBe('namespace/copied\n')
})
