// Runs the manual's examples as they are written, with only addresses changed and questions answered.
import { mkdtempSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest'
import { CLI, findProgram, run, startControlPlane, startKubejoin } from '../../lab/index.ts'
import { blocksOf, examplesOf, PAGES } from '../../manual.ts'
import { newRegion } from '../../platforms/aws.ts'

let plane
let service
let cwd: string
beforeAll(async () => {
  plane = await startControlPlane()
  service = await startKubejoin(plane)
  cwd = mkdtempSync(join(plane.dir, 'manual-'))
  const programs = {
    kubejoin: CLI,
    kubectl: plane.pathOf('kubectl'),
    curl: await findProgram({ name: 'curl', conda: 'curl' }),
  }
  for (const [name, path] of Object.entries(programs)) symlinkSync(path, join(cwd, name))
})
afterEach(() => plane.kubectl(['-n', 'kubejoin', 'delete', 'joingrants', '--all']))
afterAll(async () => {
  await service?.stop()
  await plane?.stop()
})

const unmarked = (path: string) => blocksOf(path).filter(({ language, mark }) => language === 'sh' && !mark)
const stepsOf = (page: string) => unmarked(`docs/${page}.md`).map(({ text }) => text)

const covered: string[] = []
/** Tests a page's examples. The check gets them in their order, without those that are marked. */
function page(name: string, promise: string, check: (steps: string[]) => Promise<void>) {
  covered.push(`docs/${name}.md`)
  test(`the examples of ${name}.md ${promise}`, () => check(stepsOf(name)))
}

function paste(steps: string[], variables: Record<string, string> = {}) {
  const PATH = `${cwd}:${dirname(process.execPath)}:${process.env.PATH}`
  const env = Object.entries({ ...variables, PATH, HOME: cwd, KUBECONFIG: plane.kubeconfig })
  const script = steps.join('').replace(/https:\/\/(192\.0\.2\.5:8443|login\.example\.com)/g, service.url)
  return run('env', ['-i', ...env.map((pair) => pair.join('=')), 'sh', '-ec', script], { cwd })
}

const give = (files: Record<string, string>) => {
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text)
}
const json = async (...args: string[]) => JSON.parse(await service.cli([...args, '-o', 'json']))
const specOf = async (grant: string) => (await json('grant', 'show', grant)).spec
const standingOf = async (file: string) =>
  JSON.parse((await service.attempt(['inspect', join(cwd, file), '-o', 'json'])).stdout).passes[0].standing

async function askToJoin(grant: string, nodeName: string) {
  const token = (await service.cli(['user-data', grant, '--format', 'pass'])).trim()
  return service.api('POST', '/v1/joins', { nodeName, machineKey: 'a'.repeat(64) }, { token })
}

page('deploying', 'apply the manifests, and preview an uninstall', async (steps) => {
  expect(await paste(steps)).toMatch(/configmap\/kubejoin .*This removes kubejoin/s)
})

page('configuration', "issue a kubeconfig for the service's account", async (steps) => {
  const whoAmI = 'kubectl --kubeconfig service.kubeconfig --context prod auth whoami'
  expect(await paste([...steps, whoAmI])).toContain('system:serviceaccount:kubejoin:kubejoin')
})

page('grants', 'take a grant through its life, and mint a classic token', async (steps) => {
  expect(await paste(steps)).toMatch(
    /Revoked grant "workers".*"gpu" created \(dry run\).*^gpu +2035-01-31T00:00:00Z +4.*kubeadm join .*rack 7/ms,
  )
})

page('identity', 'approve a machine, import a rack, and make a grant with each proof', async (steps) => {
  const approval = steps.findIndex((step) => step.includes('join approve'))
  await paste(steps.slice(0, approval))
  expect((await askToJoin('bench', 'w1')).status).toBe(202)
  const [code] = /\b[A-Z\d]{4}-[A-Z\d]{4}\b/.exec(await service.cli(['join', 'show', 'w1']))
  give({ 'eu-west-1.pem': (await newRegion()).certificate })

  const rest = steps.slice(approval).map((step) => step.replace('K7QD-2MXB', code))
  expect(await paste(rest, { SUBSCRIPTION_ID: '11111111-2222-3333-4444-555555555555' })).toContain('r7-gpu')

  expect((await askToJoin('bench', 'w1')).body.state).toBe('issued')
  const proofs = (await json('grant', 'list')).items.flatMap(({ spec }) => Object.keys(spec.proof ?? {}))
  expect(proofs.sort()).toEqual(['aws', 'awsRole', 'azureAttested', 'gcp', 'oidc', 'tpm'])
})

page('provisioners', 'render working user-data in each format', async (steps) => {
  give({ 'base.yaml': '#cloud-config\ntimezone: UTC\n', 'disks.sh': '#!/bin/sh\nlsblk\n' })
  // This service has a private CA, and there is only one cluster.
  const here = steps.map((step) =>
    step.replace('nocloud)', 'nocloud --image-trusts-ca)').replace('--context management', ''),
  )

  expect(await paste([...here, 'echo "$SEED"'])).toMatch(/secret\/pool-a-bootstrap created.*ds=nocloud;s=https/s)

  const files = ['user-data.sh', 'user-data.txt', 'kubejoin.ign']
  expect(await Promise.all(files.map(standingOf))).toEqual(['works', 'works', 'works'])
})

page('node-setup', 'make grants with Secrets and with serving certificates', async (steps) => {
  give({ 'password.txt': 'hunter2\n', 'host.keytab': 'keytab' })
  await paste(steps)
  await plane.kubectl(['-n', 'kubejoin', 'wait', 'joingrants', '--all', '--for', 'condition=Ready'])
  expect((await specOf('workers')).registries).toMatchObject([{ host: 'registry.example.com', username: 'robot' }])
  expect((await specOf('cloud')).kubeletConfig).toEqual({
    shutdownGracePeriod: '30s',
    kubeReserved: { memory: '512Mi' },
  })
  expect((await specOf('metrics')).servingNames).toEqual(['*.compute.internal'])
})

page('operations', 'call the service, and set up sign-on and a webhook', async (steps) => {
  onTestFinished(async () => {
    await plane.kubectl(['-n', 'kubejoin', 'delete', 'secret', 'kubejoin-webhook', '--ignore-not-found'])
    await service.cli(['install', '--admin-issuer', ''])
  })
  await service.cli(['grant', 'create', 'listed'])
  expect(await paste(steps, { WEBHOOK_URL: `${service.url}/hook` })).toMatch(
    /listed .*secret\/kubejoin-webhook created/s,
  )
  const asAda = ['-n', 'kubejoin', 'auth', 'can-i', 'list', 'joingrants', '--as', 'oidc:ada@example.com']
  expect(await plane.kubectl(asAda)).toBe('yes\n')
})

page('nodes', 'retire a node, and set what becomes of dead nodes and reserved names', async (steps) => {
  await service.cli(['grant', 'create', 'workers'])
  await plane.api('POST', '/api/v1/nodes', { metadata: { name: 'w1' } })
  onTestFinished(() => service.cli(['node', 'readmit', 'w1', '--yes']))

  expect(await paste(steps.map((step) => step.replace('"end of lease"', '$& --yes')))).toMatch(/^w1 .*end of lease/m)

  expect((await plane.api('GET', '/api/v1/nodes/w1')).status).toBe(404)
  expect((await specOf('workers')).deadNodes).toEqual({ action: 'remove', after: '15m' })
  expect(await plane.kubectl(['-n', 'kubejoin', 'get', 'configmap', 'kubejoin', '-o', 'yaml'])).toContain('cp-*,db-?')
})

page('upgrading', 'leave joins thawed', async (steps) => {
  await service.cli(['grant', 'create', 'workers'])
  await paste(steps)
  expect((await askToJoin('workers', 'w2')).body.state).toBe('issued')
})

page('troubleshooting', "show the doctor's findings and a join", async (steps) => {
  await service.cli(['grant', 'create', 'workers'])
  await askToJoin('workers', 'w1')
  expect(await paste(steps)).toMatch(/^ok +bootstrap-tokens.*w1.*workers/ms)
})

page('api', 'work, and only the last is refused', async (steps) => {
  const output = await paste(steps)
  expect(output).toMatch(/"maxNodes":20.*"pinned":true.*\{"state":"issued"\}.*"complete":true,"deleted":\["\w{6}"\]/s)
  const refusal = JSON.parse(output.slice(output.indexOf('{"type":"urn:')))
  expect(refusal).toEqual({ ...JSON.parse(examplesOf('api', 'Problems', 'json')[0]), requestId: expect.any(String) })

  const token = (
    await plane.kubectl(['-n', 'kubejoin', 'create', 'token', 'autoscaler', '--audience', 'kubejoin'])
  ).trim()
  const codeAt = async (path: string) =>
    (await service.api('GET', `/v1/clusters/default/grants${path}`, undefined, { token })).body.code
  expect(await Promise.all(['/batch/user-data', '/other/user-data', '/batch'].map(codeAt))).toEqual([
    'grant_revoked',
    'forbidden',
    'forbidden',
  ])
})

page(
  'runbook',
  "replace the service's CA, and start again after the state is lost",
  async ([newCa, newState, ...more]) => {
    expect(more).toEqual([])
    await service.cli(['grant', 'create', 'workers'])
    async function caInUserData() {
      const stub = await service.cli(['user-data', 'workers', '--format', 'sh'])
      return /-----BEGIN CERTIFICATE-----.*-----END CERTIFICATE-----/s.exec(stub)[0]
    }
    function callTrusting(ca: string) {
      give({ 'ca.pem': ca })
      return paste([`curl -sS --cacert ca.pem ${service.url}/healthz`])
    }
    const earlier = await caInUserData()
    expect(await callTrusting(earlier)).toContain('ok')

    await paste([newCa])

    await expect(callTrusting(earlier)).rejects.toThrow(/certificate/)
    expect(await callTrusting(await caInUserData())).toContain('ok')

    await plane.kubectl(['-n', 'kubejoin', 'delete', 'secret', 'kubejoin-state'])
    await paste([newState])
    expect(await standingOf('user-data.txt')).toBe('works')
  },
)

test('every shell example in the manual is run here, or is marked', () => {
  expect(PAGES.filter((path) => unmarked(path).length > 0).sort()).toEqual(covered.sort())
  const marks = PAGES.flatMap(blocksOf).map(({ mark }) => mark)
  expect(new Set(marks)).toEqual(new Set(['', 'own-test', 'not-run']))
})
