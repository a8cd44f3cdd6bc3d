// Every script that the service can render, and every module. What a cluster says changes only the inputs' values.
import { readFileSync } from 'node:fs'
import { GrantSpec } from '../../../src/distributions/grant-spec.ts'
import { DISTRIBUTIONS } from '../../../src/distributions/table.ts'
import { ACTIONS } from '../../../src/machine/actions/table.ts'
import { HOOKS } from '../../../src/machine/hooks.ts'
import { LIBRARY } from '../../../src/machine/library.ts'
import { parseModule } from '../../../src/machine/modules.ts'
import { OS_FAMILIES } from '../../../src/machine/os/table.ts'
import { readParts } from '../../../src/machine/render.ts'
import { stepLines } from '../../../src/machine/steps/table.ts'
import { PROOF_KINDS, proofStep } from '../../../src/proofs/table.ts'
import { callsIn, commandsIn, declarationsOf, functionsIn } from '../../shell.ts'

const ca = readFileSync(new URL('../../vectors/ca-single.pem', import.meta.url), 'utf8')
const facts = { kubernetesVersion: 'v1.34.0', endpoint: 'https://192.0.2.1:6443', caCertificate: ca, settings: {} }
const none = { list: async () => [] }
const cluster = { cache: { get: async () => [] }, nodes: none, of: () => none }
const secretKeyRef = { name: 'rack', key: 'value' }

export const TARGETS = Object.fromEntries(
  DISTRIBUTIONS.flatMap((distribution) => {
    const workers = distribution.software.map((software) => [
      `${software.name} on ${distribution.name}`,
      { facts, distribution, software },
    ])
    const { controlPlane } = distribution
    if (typeof controlPlane === 'string') return workers
    const target = { facts, distribution, software: controlPlane.software, controlPlane }
    return [...workers, [`the control plane of ${distribution.name}`, target]]
  }),
)

export const OPTIONS = {
  files: { files: [{ path: '/etc/motd', content: 'hello' }] },
  secretFiles: { files: [{ path: '/etc/krb5.keytab', contentFrom: { secretKeyRef } }] },
  caCertificates: { caCertificates: [ca] },
  packages: { packages: ['nfs-common'] },
  preJoin: { preJoin: ['true'] },
  postJoin: { postJoin: ['true'] },
  onFailure: { onFailure: { command: 'true', powerOff: true } },
  env: { env: [{ name: 'RACK', valueFrom: { secretKeyRef } }], preJoin: ['true'] },
  proxy: { proxy: { url: 'http://rack:pr0xy-word@proxy.example.com:3128' } },
  proxyPassword: { proxy: { url: 'http://rack@proxy.example.com:3128', passwordFrom: { secretKeyRef } } },
  mirrors: { registryMirrors: { 'docker.io': ['https://mirror.example.com'] } },
  registries: { registries: [{ host: 'registry.example.com', username: 'rack', passwordFrom: { secretKeyRef } }] },
  providerId: { providerId: { command: 'echo rack:///1' } },
  labelsFrom: { labelsFrom: { zone: '{v1.availability_zone}' } },
  nodeExternalIP: { nodeExternalIP: { interface: 'eth1' } },
  kubeletConfig: { kubeletConfig: { maxPods: 200 } },
  inventory: { inventory: true },
  servingCertificates: { servingCertificates: true },
  keepSwap: { keepSwap: true },
  crio: { runtime: 'crio' },
  containerd: { runtime: 'containerd' },
  existingRuntime: { runtime: 'existing' },
  skipPrepare: { skipPrepare: true },
}

const proofOf = (kind: string) => ({ [kind]: { audience: 'api://kubejoin' } })
export const PROOFS = Object.keys(PROOF_KINDS).map((kind) => ({ proof: proofOf(kind) }))

export function partsOf(target, action, ...options) {
  const { proof, ...fields } = Object.assign({ expiresAt: '2030-01-01T00:00:00Z' }, ...options)
  const spec = { ...GrantSpec.parse(fields), proof, k0sController: { config: '{kind: ClusterConfig, spec: {}}' } }
  const stub = { pass: 'eyJ.the.pass', url: 'https://join.example.com', urlCA: ca, grantName: 'workers', spec }
  return readParts(cluster, stub, target, 'cluster-id', action)
}

const own = [
  ...Object.values(TARGETS).flatMap(({ software, distribution }) => [software.modules, distribution.modules ?? []]),
  ...PROOFS.map(({ proof }) => proofStep(proof, 'cluster-id').modules),
  Object.values(ACTIONS).map(({ module }) => module),
]
export const MODULES = [...LIBRARY, ...[...new Set(own.flat())].map(parseModule)]
export const FUNCTIONS = new Set(MODULES.flatMap(({ text }) => functionsIn(text)))

/** The operations that the text asks of `os`. */
export const operationsIn = (text: string) =>
  commandsIn(text).flatMap((words) => (words.includes('os') ? [words[words.indexOf('os') + 1]] : []))

export const STEP_LINES = Object.values(ACTIONS).flatMap((action) => action.steps.flatMap(action.lines ?? stepLines))
const operations = MODULES.flatMap(({ text }) => operationsIn(text))

export const CALLED_BY_TABLES = [
  'main',
  ...callsIn([...STEP_LINES, ...Object.values(HOOKS)].join('\n'), FUNCTIONS),
  ...Object.keys(PROOF_KINDS).map((kind) => `${kind}_proof`),
  ...OS_FAMILIES.flatMap(({ name, format }) => operations.flatMap((one) => [`${name}_${one}`, `${format}_${one}`])),
]

/** These are needed for what a table names, and no line of code. */
const NEEDED_BY_TABLES = Object.fromEntries([
  ['families', OS_FAMILIES.map(({ name }) => name)],
  ...OS_FAMILIES.map(({ name, format }) => [name, format === name ? [] : [format]]),
  ...MODULES.filter(({ text }) => callsIn(text, FUNCTIONS).has('run_steps')).map(({ name }) => [name, ['steps']]),
])

export const DECLARATIONS = declarationsOf(MODULES, LIBRARY, Object.keys(HOOKS), CALLED_BY_TABLES).map((declared) => ({
  ...declared,
  needs: [...new Set([...declared.needs, ...(NEEDED_BY_TABLES[declared.name] ?? [])])].sort(),
}))
