// The linter reads each file alone, so only here can ShellCheck see a variable that nothing sets.
import { readFileSync } from 'node:fs'
import { beforeAll, expect, test } from 'vitest'
import { GrantSpec } from '../../../src/distributions/grant-spec.ts'
import { DISTRIBUTIONS } from '../../../src/distributions/table.ts'
import { ACTIONS } from '../../../src/machine/actions/table.ts'
import { renderRefusal } from '../../../src/machine/refusal.ts'
import { renderScript } from '../../../src/machine/render.ts'
import { curlLine, shStub } from '../../../src/machine/stub/stub.ts'
import { PROOF_KINDS } from '../../../src/proofs/table.ts'
import { attempt, findProgram } from '../../lab/index.ts'
import { asItRuns } from '../../shell.ts'

const ca = readFileSync(new URL('../../vectors/ca-single.pem', import.meta.url), 'utf8')
const spec = GrantSpec.parse({
  expiresAt: '2030-01-01T00:00:00Z',
  proxy: { url: 'http://user:password@proxy.example.com:3128' },
  onFailure: { command: `logger "it's $KUBEJOIN_FAILURE"` },
})
const stub = { pass: 'eyJ.pass', url: 'https://join.example.com', urlCA: ca, grantName: 'workers', spec }
const facts = { kubernetesVersion: 'v1.34.0', endpoint: 'https://192.0.2.1:6443', caCertificate: ca, settings: {} }
// What the cluster says changes only the variables' values.
const cluster = { cache: { get: async () => [] } }

let shellcheck
beforeAll(async () => {
  const version = { matches: /version: (0\.\d\d|[1-9])/ }
  shellcheck = await findProgram({ name: 'shellcheck', version, conda: 'shellcheck' })
})

// These take any use of a variable below a subshell that sets it for a later use, although functions run in another order.
const BY_ORDER = '--exclude=SC2030,SC2031'

async function findings(script: string) {
  const input = asItRuns(script)
  // The linter has done the slow data-flow analysis, file by file.
  const args = ['--shell=sh', '--format=gcc', '--extended-analysis=false', '--enable=check-unassigned-uppercase', '-']
  const { stdout, stderr } = await attempt(shellcheck, [BY_ORDER, ...args], { input })
  return stdout + stderr
}

const targets = DISTRIBUTIONS.flatMap((distribution) =>
  distribution.software.map((software) => [software.name, distribution.name, { facts, distribution, software }]),
)

test.each(targets)('the script for %s on %s passes ShellCheck', async (_software, _distribution, target) => {
  expect(await findings(await renderScript(cluster, stub, target))).toBe('')
})

test.each(Object.keys(ACTIONS).slice(1))('the script of the action %s passes ShellCheck', async (action) => {
  const [, , target] = targets.find(([software]) => software === 'kubeadm')
  expect(await findings(await renderScript(cluster, stub, target, 'cluster-id', ACTIONS[action]))).toBe('')
})

const controlPlanes = DISTRIBUTIONS.filter(({ controlPlane }) => typeof controlPlane === 'object')

test.each(controlPlanes)('the script for a control-plane node of $name passes ShellCheck', async (distribution) => {
  const { controlPlane } = distribution as any
  const none = { list: async () => [] }
  const k0sController = { config: '{kind: ClusterConfig, spec: {}}' }
  const target = { facts, distribution, software: controlPlane.software, controlPlane }
  const script = await renderScript(
    { ...cluster, nodes: none, of: () => none },
    { ...stub, spec: { ...spec, k0sController } },
    target,
  )
  expect(await findings(script)).toBe('')
})

test.each(Object.keys(PROOF_KINDS))('the script with a proof of kind %s passes ShellCheck', async (kind) => {
  const withProof = { ...stub, spec: { ...spec, proof: { [kind]: { audience: 'api://kubejoin' } } } }
  const script = await renderScript(cluster, withProof, targets[0][2], 'cluster-id')
  expect(script).toContain(`\n${kind}_proof() {`)
  expect(await findings(script)).toBe('')
})

test('the stubs and a refusal pass ShellCheck', async () => {
  for (const text of [shStub(stub), curlLine(stub), renderRefusal('grant_revoked', "It's over.", true)])
    expect(await findings(text)).toBe('')
})

test('a variable that nothing sets is found', async () => {
  expect(await findings(shStub(stub).replace(/^KJ_URL=.*$/m, ''))).toContain('KJ_URL')
})
