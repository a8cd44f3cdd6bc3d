import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Command } from 'commander'
import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { addGrantFlags, applyFlags } from '../../../src/cli/grant-flags.ts'
import { refuseUnsuitedFields } from '../../../src/distributions/field-support.ts'
import { GrantSpec } from '../../../src/distributions/grant-spec.ts'
import { uploadConfiguration } from '../../../src/distributions/kubeadm/control-plane/upload-pod.ts'
import { readLoopbackPort } from '../../../src/distributions/kubeadm/kubespray.ts'
import { nodeFiles } from '../../../src/distributions/node-files.ts'
import { digestsOf } from '../../../src/distributions/setup-fields.ts'
import { typedSpec } from '../../../src/grants/flags/from-file.ts'
import { compareNode } from '../../../src/joins/compare-node.ts'
import { readDocuments } from '../../../src/lib/yaml-documents.ts'
import { TARGETS } from '../machine/scripts.ts'

const expiresAt = '2030-01-01T00:00:00Z'
const cluster: any = { cache: { get: async () => [] } }
const credential = { token: 'abcdef.0123456789abcdef', endpoint: 'https://192.0.2.1:6443' }
const render = (target: string, fields: object, facts = {}, more: object = { credential }) =>
  nodeFiles(cluster, TARGETS[target], GrantSpec.parse({ expiresAt, ...fields }), {
    grant: 'pool',
    name: '0123',
    addresses: ['192.0.2.21'],
    facts,
    ...more,
  })
const faultsOf = (fields: object) =>
  GrantSpec.safeParse({ expiresAt, ...fields }).error?.issues.map(({ path, message }) => `${path.join('.')} ${message}`)

describe("kubeadm's configuration", () => {
  const of = async (fields, facts = {}) =>
    parse((await render('kubeadm on kubeadm', fields, facts))['join-configuration'], { version: '1.1' })

  test("is in the version of the machine's own kubeadm, and text stays text", async () => {
    const fields = { kubeletArgs: { 'max-pods': '010', v: 'no', 'system-reserved': '{a}#&*' } }
    const [old, present] = [await of(fields, { kubeadmVersion: 'v1.30.3' }), await of(fields)]
    expect(old).toMatchObject({
      apiVersion: 'kubeadm.k8s.io/v1beta3',
      nodeRegistration: { name: '0123', kubeletExtraArgs: fields.kubeletArgs },
    })
    expect(old).not.toHaveProperty('timeouts')
    expect(present.nodeRegistration.kubeletExtraArgs).toContainEqual({ name: 'v', value: 'no' })
  })

  test.each([
    [{ ignorePreflightErrors: ['NumCPU'], keepSwap: true }, {}, ['NumCPU', 'Swap']],
    [{ ignorePreflightErrors: ['NumCPU', 'All'], keepSwap: true }, {}, ['all']],
    [{}, { cgroupV1: true, kubeadmVersion: 'v1.35.0' }, ['SystemVerification']],
    [{}, { cgroupV1: true }, []],
  ])('with %j on a machine with %j ignores %j', async (fields, facts, ignored) => {
    expect((await of(fields, facts)).nodeRegistration.ignorePreflightErrors).toEqual(ignored)
  })

  test("on a joined node keeps kubeadm's flags and a person's, and drops those that the grant has dropped", async () => {
    const kubeadmFlags = '--max-pods=9 --node-ip=192.0.2.9 --pod-infra-container-image=pause --v 2'
    const files = await render('kubeadm on kubeadm', { keepSwap: true }, { kubeadmFlags, grantFlags: 'max-pods' }, {})
    expect(files['kubeadm-flags']).toBe(
      'KUBELET_KUBEADM_ARGS="--pod-infra-container-image=pause --v 2 --hostname-override=0123 --node-ip=192.0.2.21 --node-labels=kubejoin.internal/grant=pool --fail-swap-on=false"\n',
    )
  })

  test("for uploading the keys has the API server's own port", () => {
    const annotations = { 'kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint': '[2001:db8::1]:8443' }
    const [init] = uploadConfiguration({} as any, { metadata: { annotations } } as any, 'key').split('\n---\n')
    expect(JSON.parse(init).localAPIEndpoint).toEqual({ advertiseAddress: '2001:db8::1', bindPort: 8443 })
  })
})

describe('labels from a machine', () => {
  test.each(Object.keys(TARGETS).filter((name) => !name.startsWith('the control')))(
    'reach %s only under the keys that the grant names, and never replace an entry of the inventory',
    async (target) => {
      const labels = { zone: 'own', rack: 'own', 'node-role.kubernetes.io/infra': 'own', pool: 'own' }
      const fields = { labelsFrom: { zone: '{v1.region}', rack: '{v1.region}' }, labels: { pool: 'blue' } }
      const files = await render(target, fields, { labels }, { credential, entry: { labels: { rack: 'listed' } } })
      const { expected, ...written } = files
      expect(JSON.parse(expected).labels).toEqual({ zone: 'own', rack: 'listed', pool: 'blue' })
      expect(
        Object.values(written)
          .join()
          .match(/[\w./-]+=own/g),
      ).toEqual(['zone=own'])
    },
  )

  test.each([
    'node-restriction.kubernetes.io/team',
    'node-role.kubernetes.io/worker',
    'node.kubernetes.io/microk8s-controlplane',
    'kubejoin.internal/grant',
  ])('cannot be %s', (key) => {
    expect(faultsOf({ labelsFrom: { [key]: '{v1.region}' } })).toEqual([expect.stringContaining('the cluster trusts')])
  })
})

describe('kubeletConfig', () => {
  const fromFlags = (spec: object, ...words: string[]) =>
    applyFlags({ ...spec }, addGrantFlags(new Command().exitOverride()).parse(words, { from: 'user' }).opts())
  const YAML = 'maxPods: 200\nreservedSystemCPUs: 0\nkubeReserved: {cpu: 1}\nfeatureGates: {A: true}\n'
  const TYPED = { maxPods: 200, reservedSystemCPUs: '0', kubeReserved: { cpu: '1' }, featureGates: { A: true } }

  test("has the kubelet's own types, from a grant's file, from a file of its own and from flags", async () => {
    const file = join(mkdtempSync(join(tmpdir(), 'kubelet-')), 'config.yaml')
    writeFileSync(file, `\ufeff${YAML.replaceAll('\n', '\r\n')}tlsCipherSuites:\r\n`)
    const pairs = YAML.trim()
      .split('\n')
      .flatMap((line) => ['--kubelet-config', line.replace(': ', '=')])
    expect([
      typedSpec({ kubeletConfig: readDocuments(YAML, 'a file')[0] }),
      await fromFlags({}, '--kubelet-config-file', file),
      await fromFlags({ kubeletConfig: { port: 1 } }, ...pairs, '--kubelet-config', 'port-'),
    ]).toEqual(Array(3).fill({ kubeletConfig: TYPED }))
  })

  test.each([
    [{ kubeletConfig: { 'max-pods': 9 } }, 'kubeletConfig.max-pods is spelt maxPods'],
    [{ kubeletConfig: { shutdownGrace: '30s' } }, 'is no setting'],
    [{ kubeletConfig: { shutdownGracePeriod: '30' } }, 'must be a duration'],
    [{ kubeletConfig: { memorySwap: { behaviour: 'x' } } }, 'behaviour'],
    [{ kubeletConfig: { kind: 'KubeProxyConfiguration' } }, 'KubeletConfiguration'],
    [{ kubeletConfig: { providerID: 'a://b' } }, 'Use providerId'],
    [{ kubeletConfig: { maxPods: 9 }, kubeletArgs: { 'max-pods': '8' } }, 'overridden by max-pods'],
    [{ kubeletConfig: { podPidsLimit: 9 }, kubeletArgs: { 'pod-max-pids': '8' } }, 'overridden by pod-max-pids'],
    [{ kubeletConfig: { kubeReserved: { memory: '512MB' } } }, 'must be a quantity'],
    [{ kubeletConfig: { systemReserved: { memroy: '512Mi' } } }, 'cpu, memory'],
    [{ kubeadm: { skipPhases: ['prefligth'] } }, 'must be a phase of kubeadm join'],
    ...['{a}/{b}', '{a}:{b}', '{a}-'].map((value) => [{ labelsFrom: { zone: value } }, "cannot give a label's value"]),
  ])('%j is refused', (fields, fault) => {
    expect(faultsOf(fields)).toEqual([expect.stringContaining(fault)])
  })
})

test.each([
  ['k3s on k3s', 'v1.34.0', { ignorePreflightErrors: ['Swap'] }, 'Only kubeadm'],
  ['kubelet on kubeadm', 'v1.34.0', { kubeadm: { patches: '/etc/patches' } }, 'only for kubeadm'],
  ['kubeadm on kubeadm', 'v1.30.0', { kubeadm: { timeouts: { discovery: '1m' } } }, 'only from Kubernetes 1.31'],
  ['kubeadm on kubeadm', 'v1.34.0', { nodeExternalIP: { interface: 'eth1' } }, 'a cloud controller'],
  ['kubeadm on kubeadm', 'v1.29.0', { kubeletConfig: { maxPods: 9 } }, 'only from Kubernetes 1.30'],
  ['kubeadm on kubeadm', 'v1.34.0', { kubeletConfig: { healthzPort: 0 } }, 'healthzPort'],
  ['rke2 on rke2', 'v1.31.0', { kubeletConfig: { maxPods: 9 } }, 'only from Kubernetes 1.32'],
])('%s at %s refuses %j', (name, kubernetesVersion, fields, message) => {
  const target: any = { ...TARGETS[name], facts: { kubernetesVersion } }
  expect(() => refuseUnsuitedFields(GrantSpec.parse({ expiresAt, ...fields }), target)).toThrow(message)
})

test('an update sees to swap when failSwapOn no longer keeps it', () => {
  const swapOf = (fields) => digestsOf(GrantSpec.parse({ expiresAt, ...fields })).keepSwap
  expect(swapOf({ kubeletConfig: { failSwapOn: false } })).toBe(swapOf({ keepSwap: true }))
  expect(swapOf({ kubeletConfig: { failSwapOn: true } })).toBeUndefined()
})

test("a Node's address counts only if it was chosen, and no cloud controller sets it", async () => {
  const node: any = { metadata: {}, status: { addresses: [{ type: 'InternalIP', address: '192.0.2.9' }] } }
  const differences = async (fields, facts) =>
    compareNode(node, JSON.parse((await render('k0s on k0s', fields, facts)).expected))
  expect(await differences({}, { addressChosen: true })).toEqual({
    'node-ip': 'its address is "192.0.2.9", not 192.0.2.21',
  })
  expect([
    await differences({}, {}),
    await differences({ externalCloudProvider: true }, { addressChosen: true }),
  ]).toEqual([{}, {}])
})

test.each([
  ['https://192.0.2.1:6443', 'server: https://127.0.0.1:8443', '/etc/kubernetes/pki', '8443'],
  ['https://192.0.2.1:6443', 'server: https://lb.example.com:6443', '/etc/kubernetes/ssl', ''],
  ['https://127.0.0.1:6443', 'server: https://127.0.0.1:6443', '/etc/kubernetes/ssl', ''],
  ['https://192.0.2.1:6443', undefined, '/etc/kubernetes/ssl', '7443'],
  ['https://192.0.2.1:6443', undefined, '/etc/kubernetes/pki', ''],
])(
  'at %s, with kube-proxy at %s and certificates in %s, the port to forward is %j',
  async (endpoint, proxy, certificatesDir, port) => {
    const config = { certificatesDir, controlPlaneEndpoint: '192.0.2.1:7443' }
    const get = async (key) => (key === 'kube-proxy' ? proxy && { data: { 'kubeconfig.conf': proxy } } : config)
    expect(await readLoopbackPort({ cache: { get } } as any, { endpoint } as any)).toBe(port)
  },
)
