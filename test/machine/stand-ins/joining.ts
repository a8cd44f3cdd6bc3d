import { expect, onTestFinished } from 'vitest'
import { boot, type ControlPlane, findProgram, kubernetesProgram, run, succeeded } from '../../lab/index.ts'
import { STAND_IN_FILES } from './servers.ts'

/** The version of the lab's kubelet and control plane, such as v1.34.3. */
export const labVersion = async () =>
  (await run(await findProgram(kubernetesProgram('kubelet', '1.34')), ['--version'])).match(/v[\d.]+/)[0]

/** Options that every distribution must hand to its kubelet. */
export const NODE_OPTIONS = {
  labels: { 'example.com/pool': 'edge', 'example.com/rack': '7' },
  taints: [{ key: 'example.com/new', value: 'true', effect: 'NoSchedule' }],
  kubeletConfig: { systemReserved: { memory: '7Mi' } },
  providerId: { command: 'echo metal://rack-7' },
  kubeletArgs: { 'max-pods': '33', 'eviction-hard': 'memory.available<0%,nodefs.available<0%' },
}

/** Its default route is by the interface that does not lead to the cluster. */
export const TWO_NETWORKS = { interfaces: [['198.51.100.15/24'], ['192.0.2.21/24']], gateway: '198.51.100.1' }

export function expectNodeOptions(node) {
  expect(node.metadata.labels).toMatchObject(NODE_OPTIONS.labels)
  expect(node.spec.taints).toContainEqual(NODE_OPTIONS.taints[0])
  const [capacity, allocatable] = [node.status.capacity, node.status.allocatable].map(({ memory }) =>
    Number.parseInt(memory, 10),
  )
  expect(capacity - allocatable).toBe(7 * 1024)
  expect(node.spec.providerID).toBe('metal://rack-7')
  expect(node.status.capacity.pods).toBe('33')
  expect(node.status.addresses).toContainEqual({ type: 'InternalIP', address: '192.0.2.21' })
}

/** Makes a grant for a Node of the same name, or replaces its spec. Gives its user-data. */
export async function applyGrant(kubejoin, name: string, spec: object): Promise<string> {
  const expiresAt = new Date(Date.now() + 86_400_000).toISOString()
  const grant = { apiVersion: 'kubejoin.internal/v1alpha1', kind: 'JoinGrant', metadata: { name } }
  const input = JSON.stringify({ ...grant, spec: { expiresAt, nodeName: name, ...spec } })
  await kubejoin.cli(['grant', 'apply', '-f', '-'], { input })
  return kubejoin.cli(['user-data', name, '--format', 'sh'])
}

/** Boots a machine with a new grant's user-data. The machine stops when the test ends. */
export async function bootWithGrant(kubejoin, name: string, spec: object, options: any = {}) {
  const userData = await applyGrant(kubejoin, name, spec)
  const files = { ...STAND_IN_FILES, ...options.files }
  const machine = await boot({ name, hostname: 'debian', userData, ...TWO_NETWORKS, ...options, files })
  onTestFinished(machine.stop)
  return {
    ...machine,
    /** What the boot's run of the script printed. */
    finished: () => machine.waitForCloudInit().then(machine.output),
    /** Runs the same user-data again, with a new spec if one is given, and gives what it printed. */
    async runAgain(changed?: object) {
      if (changed) await applyGrant(kubejoin, name, changed)
      return (await machine.exec('sh 2>&1', { input: userData, timeout: 400_000 })).stdout
    },
  }
}

/** The status of the newest join under this name. */
export async function joinOf(plane: ControlPlane, name: string) {
  const path = `/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/nodejoins?labelSelector=kubejoin.internal/node=${name}`
  const { items } = await succeeded(plane.api('GET', path))
  return items.sort((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp)).at(-1)?.status
}

export const bootstrapTokens = (plane: ControlPlane) =>
  plane.kubectl(['-n', 'kube-system', 'get', 'secrets', '-o', 'name'])

export const bindRole = (plane: ControlPlane, name: string, role: string, ...groups: string[]) =>
  plane.kubectl([
    'create',
    'clusterrolebinding',
    name,
    `--clusterrole=${role}`,
    ...groups.map((group) => `--group=${group}`),
  ])

export const APPROVAL_ROLE = 'system:certificates.k8s.io:certificatesigningrequests'

/** Talos's ClusterRoleBindings for joining: the name, the role and the groups of each. */
export const TALOS_BINDINGS = [
  ['system-bootstrap-node-bootstrapper', 'system:node-bootstrapper', 'system:bootstrappers:nodes', 'system:nodes'],
  ['system-bootstrap-approve-node-client-csr', `${APPROVAL_ROLE}:nodeclient`, 'system:bootstrappers:nodes'],
  ['system-bootstrap-node-renewal', `${APPROVAL_ROLE}:selfnodeclient`, 'system:nodes'],
]

/** What a k0s controller sets up. The workers' profile comes apart, so that a test can leave it out. */
export async function prepareForK0s(plane: ControlPlane) {
  await bindRole(plane, 'kubelet-bootstrap', 'system:node-bootstrapper', 'system:bootstrappers')
  await bindRole(plane, 'node-autoapprove-bootstrap', `${APPROVAL_ROLE}:nodeclient`, 'system:bootstrappers')
  const create = (...args) => plane.kubectl(['-n', 'kube-system', 'create', ...args])
  await create('role', 'worker-config', '--verb=get', '--resource=configmaps')
  await create('rolebinding', 'worker-config', '--role=worker-config', '--group=system:nodes')
  const profile = ['kubeletConfiguration={}', 'konnectivity={"agentPort":8132}', 'pauseImage={"image":"pause"}']
  const entries = profile.map((entry) => `--from-literal=${entry}`)
  return { addProfile: () => create('configmap', 'worker-config-default-1.34', ...entries) }
}
