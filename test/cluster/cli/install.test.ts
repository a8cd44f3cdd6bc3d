import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { pathOf } from '../../../src/install/objects.ts'
import { installedObjects } from '../../../src/install/ownership.ts'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded } from '../../lab/index.ts'
import { codeOf, OURS, SECRETS, URL_SETTING, useRig } from '../rig.ts'

const CONFIG_MAPS = '/api/v1/namespaces/kubejoin/configmaps'
const CLUSTER_INFO = '/api/v1/namespaces/kube-public/configmaps/cluster-info'
const SLICE = '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices'

// Without a reconciler, the test alone says which addresses the `kubernetes` Service has.
const rig = useRig({ apiServerFlags: ['--endpoint-reconciler-type=none'] })
let cli: ReturnType<typeof commandLine>
beforeAll(() => {
  cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
})

const read = (path: string) => succeeded(rig.plane.api('GET', path))
const settings = async () => (await read(`${CONFIG_MAPS}/kubejoin`)).data
const versions = async () =>
  Object.fromEntries(
    (await installedObjects(rig.asAdmin())).map((one: any) => [pathOf(one), one.metadata.resourceVersion]),
  )
/** From an instance that has cached nothing. */
const mint = (pass: string) => rig.instance().machine(pass).requestToken()

describe('install', () => {
  test('run again writes nothing', async () => {
    const before = await versions()
    expect(Object.keys(before).length).toBeGreaterThan(20)
    expect(await cli.out('install')).toMatch(
      /kubeadm, Kubernetes v1\.34.*\n.*join\.example\.com\n.*192\.0\.2\.1:6443\n/,
    )
    expect(await versions()).toEqual(before)
  })

  test('mends rights that were taken away, and removes what an earlier version left', async () => {
    const roles = '/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/roles'
    await succeeded(rig.plane.api('PATCH', `${roles}/kubejoin`, { rules: [] }))
    await succeeded(
      rig.plane.api('POST', `${roles}?fieldManager=kubejoin`, {
        metadata: { name: 'old', labels: { 'kubejoin.internal/installed': 'true' } },
      }),
    )
    await cli.ok('install')
    expect((await rig.plane.api('GET', `${roles}/old`)).status).toBe(404)
    expect((await mint((await rig.grant()).pass)).status).toBe(200)
  })

  test('undoes no revocation or rotation and changes no user-data, nor does applying its manifests', async () => {
    const [revoked, rotated, kept] = [await rig.grant(), await rig.grant(), await rig.grant()]
    await cli.ok(`grant revoke ${revoked.name}`)
    await cli.ok(`grant rotate ${rotated.name}`)
    const standing = async () => ({
      state: (await read('/api/v1/namespaces/kubejoin/secrets/kubejoin-state')).data,
      userData: await cli.out(`user-data ${kept.name}`),
    })
    const before = await standing()
    await cli.ok('install')
    await rig.plane.kubectl(['apply', '-f', '-'], {
      input: await cli.out(`install --url ${URL_SETTING} --url-ca public --print`),
    })
    // The printed manifests are for a generic cluster, whose nodes get a right that no later install takes back.
    await rig.plane.kubectl(['delete', 'clusterrole,clusterrolebinding', 'kubejoin-certificate-renewal'])
    expect(await standing()).toEqual(before)
    expect(codeOf(await mint(revoked.pass))).toBe('403 grant_revoked')
    expect(codeOf(await mint(rotated.pass))).toBe('401 invalid_pass')
    expect((await mint(kept.pass)).status).toBe(200)
  })

  test('keeps the settings that it is not given, and says when user-data changes', async () => {
    expect((await cli.ok('install --node-endpoint api.example.com:6443')).stderr).not.toContain('Warning')
    const { stderr } = await cli.ok('install --url https://192.0.2.5:8443/')
    expect(stderr).toContain("The service's new address or CA changes all user-data")
    expect(await settings()).toEqual({
      url: 'https://192.0.2.5:8443',
      urlCA: 'service',
      earlierUrls: JSON.stringify([{ url: URL_SETTING }]),
      nodeEndpoint: 'api.example.com:6443',
    })
    await cli.ok(`install --url ${URL_SETTING} --url-ca public --node-endpoint "" --forget-url https://192.0.2.5:8443`)
    expect(await settings()).toEqual({ url: URL_SETTING })
  })

  test('takes only the certificate from a file that also holds its key', async () => {
    const both = join(rig.plane.dir, 'both.pem')
    writeFileSync(both, (readFileSync(join(rig.plane.dir, 'pki/ca.key')) + rig.plane.ca).replaceAll('\n', '\r\n'))
    await cli.ok(`install --url-ca ${both}`)
    expect((await settings()).urlCA).toBe(rig.plane.ca)
    await cli.ok('install --url-ca public')
  })

  test.each([
    ['--url join.example.com', 'must be an https URL'],
    ['--url http://join.example.com', 'plain http only on loopback'],
    ['--url-ca /dev/null', 'holds no certificate'],
    ['--node-endpoint api.example.com', 'must be HOST:PORT'],
    ['--node-endpoint localhost:6443', 'No other machine can reach'],
    ['--node-endpoint [::1]:6443', 'No other machine can reach'],
    ['--node-endpoint 0.0.0.0:6443', 'No other machine can reach'],
    ['--distribution openshift', 'Choose one of'],
    ['--set colour=blue', 'has no setting "colour"'],
  ])('%s is refused in one line, and writes nothing', async (flags, advice) => {
    const before = await versions()
    expect(await cli.refused(`install ${flags}`)).toContain(advice)
    expect(await versions()).toEqual(before)
  })

  test('and uninstall need cluster-admin, and say so before they start', async () => {
    const config = parse(readFileSync(rig.plane.kubeconfig, 'utf8'))
    config.users[0].user = { token: await rig.tokenOf('kubejoin-admin') }
    const path = join(rig.plane.dir, 'limited.conf')
    writeFileSync(path, stringify(config))
    for (const command of ['install', 'uninstall --yes'])
      expect(await cli.refused(`${command} --kubeconfig ${path}`)).toContain('is not cluster-admin')
  })
})

describe('a machine is given', () => {
  test("the hash that kubeadm computes for the cluster's ECDSA CA", async () => {
    const line = await rig.plane.kubeadm(['token', 'create', '--print-join-command', '--ttl', '1m'])
    const { body } = await mint((await rig.grant()).pass)
    expect(body).toMatchObject({ caCertificate: rig.plane.ca, caCertHashes: line.match(/sha256:\w+/g) })
  })

  test("the setting's endpoint, else cluster-info's, else the Service's, and never loopback", async () => {
    const { pass } = await rig.grant()
    const endpoint = async () => (await mint(pass)).body.endpoint
    const { kubeconfig } = (await read(CLUSTER_INFO)).data
    const advertise = (text) => succeeded(rig.plane.api('PATCH', CLUSTER_INFO, { data: { kubeconfig: text } }))
    expect(rig.plane.server).toContain('127.0.0.1')
    expect(await endpoint()).toBe('https://192.0.2.1:6443')

    await cli.ok('install --node-endpoint [2001:db8::1]:443')
    expect(await endpoint()).toBe('https://[2001:db8::1]:443')
    expect((await cli.ok('token create')).stderr).toContain(
      'kubeadm leaves https://[2001:db8::1]:443 for https://192.0.2.1:6443',
    )

    await advertise(kubeconfig.replace('192.0.2.1', '127.0.0.1'))
    const loopback = /127\.0\.0\.1:6443, which no other machine can reach .*--node-endpoint/
    expect((await cli.ok('install --node-endpoint ""')).stderr).toMatch(loopback)
    const before = await rig.secrets()
    expect((await mint(pass)).body).toMatchObject({
      code: 'service_misconfigured',
      detail: expect.stringMatching(loopback),
    })
    expect(await cli.refused('token create')).toMatch(loopback)
    expect(await rig.secrets()).toEqual(before)

    await advertise('not: [a kubeconfig')
    expect((await mint(pass)).body.detail).toContain('does not say where nodes reach it')
    const endpoints = ['192.0.2.12', '192.0.2.11'].map((address) => ({ addresses: [address] }))
    const slice = { metadata: { name: 'kubernetes' }, addressType: 'IPv4', endpoints, ports: [{ port: 6443 }] }
    await succeeded(rig.plane.api('POST', SLICE, slice))
    expect(await endpoint()).toBe('https://192.0.2.11:6443')
    expect((await cli.ok('install')).stderr).toContain('one of 2 API servers')

    // As on k0s with an externalAddress, beside another Service's slice.
    await succeeded(rig.plane.api('DELETE', `${SLICE}/kubernetes`))
    for (const [service, address] of [
      ['kubernetes', '192.0.2.50'],
      ['other', '192.0.2.2'],
    ]) {
      const metadata = { generateName: `${service}-`, labels: { 'kubernetes.io/service-name': service } }
      await succeeded(rig.plane.api('POST', SLICE, { ...slice, metadata, endpoints: [{ addresses: [address] }] }))
    }
    expect(await endpoint()).toBe('https://192.0.2.50:6443')
    await advertise(kubeconfig)
  })
})

describe('uninstall', () => {
  test("says what it will end, and then leaves only the Nodes and others' tokens", async () => {
    const { name, pass } = await rig.grant()
    const machine = rig.instance().machine(pass)
    await machine.join()
    await mint(pass)
    await cli.ok('token create')
    const theirs = (await rig.plane.kubeadm(['token', 'create'])).split('.')[0]
    const plan = await cli.out('uninstall --dry-run')
    expect(plan).toMatch(new RegExp(`stops working.*  ${name}\n.*go on as they are:\n  ${machine.held.name}\n`, 's'))
    expect((await cli.attempt('uninstall')).status).toBe(2)
    expect(await opens(pass)).toBe(true)

    await cli.ok('uninstall --yes')
    const kinds =
      'namespaces,crds,clusterroles,clusterrolebindings,roles,rolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings'
    expect(await rig.plane.kubectl(['get', kinds, '-A', '-o', 'name'])).not.toContain('kubejoin')
    expect(await rig.secrets()).toEqual([])
    await read(`${SECRETS}/bootstrap-token-${theirs}`)
    expect((await machine.asNode('GET', `/api/v1/nodes/${machine.held.name}`)).status).toBe(200)
    expect(await cli.out('uninstall')).toContain('is not installed')
  })

  test("leaves the admin's own Secrets", async () => {
    await rig.reinstall()
    await rig.plane.kubectl(['-n', 'kubejoin-secrets', 'create', 'secret', 'generic', 'site'])
    await cli.ok('uninstall --yes')
    expect((await read('/api/v1/namespaces/kubejoin-secrets')).status.phase).toBe('Active')
  })

  const opens = async (token: string) =>
    (await rig.instance().api('GET', '/v1/join', undefined, { token })).status === 200

  test.each(['grant create g', 'grant list', 'user-data g', 'join list', 'token create', 'token list', 'sweep'])(
    'leaves %s saying how to install',
    async (command) => expect(await cli.refused(command)).toContain('or kubejoin install --url URL'),
  )
})

test('the manifests of --print, made with no cluster and applied with kubectl, admit a machine', async () => {
  expect((await rig.plane.api('GET', `${OURS}/joingrants`)).status).toBe(404)
  const input = await commandLine().out(`install --url ${URL_SETTING} --url-ca public --print`)
  await rig.plane.kubectl(['apply', '-f', '-'], { input })
  Object.assign(rig.tokens, { service: await rig.tokenOf('kubejoin') })
  await expect.poll(async () => (await cli.attempt('grant create printed')).stderr).toContain('Get its user-data')
  const pass = (await cli.out('user-data printed --format pass')).trim()
  await expect.poll(async () => (await mint(pass)).body).toMatchObject({ pinned: true })
  await rig.instance().machine(pass).join()
  const other = { metadata: { name: 'other' } }
  await expect
    .poll(
      async () => (await rig.plane.api('POST', `${SECRETS}?dryRun=All`, other, { token: rig.tokens.service })).status,
    )
    .toBe(403)
})
