// What the serverless runtimes cost. Both take a control plane and the result of `startKubejoin` on it, after a build.
import { randomBytes } from 'node:crypto'
import { adminToken, byName, httpEvent, isolated, LAMBDA_BUNDLE } from '../cluster/runtimes/deploy.ts'
import { bundleWorker, startUpCpuMs, startWorkerd } from '../cluster/runtimes/workerd.ts'
import { jsonApi, run, simulatedMachine, succeeded } from '../lab/index.ts'

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]

async function inTurn(items, work) {
  const results = []
  for (const item of items) results.push(await work(item))
  return results
}
const range = (length) => Array.from({ length }, (_, n) => n)

async function prepare(plane, { cli }) {
  const grant = `bench-${randomBytes(4).toString('hex')}`
  await cli(['grant', 'create', grant])
  return {
    grant,
    pass: (await cli(['user-data', grant, '--format', 'pass'])).trim(),
    variables: { KUBEJOIN_KUBECONFIG: await cli(['kubeconfig', '--api-server', byName(plane)]) },
  }
}

/**
 * Milliseconds of CPU for each kind of request, warm: the median of `rounds` means of `requests`. It is the whole
 * workerd process's, with its HTTP and TLS, so more than Cloudflare would count. The plane needs `certSANs: ['localhost']`.
 */
export async function workerCpu(plane, kubejoin, { rounds = 3, requests = 20 } = {}) {
  const { grant, pass, variables } = await prepare(plane, kubejoin)
  const admin = await adminToken(plane)
  const { dir, output } = await bundleWorker()
  const starts = await inTurn(range(5), () => startUpCpuMs(dir))
  const startUpMs = median(starts.map(({ bundle, empty }) => bundle - empty))
  const workerd = await startWorkerd(dir, { variables, trust: plane.ca })
  const service = jsonApi(workerd.url)
  const forged = `${pass.slice(0, -8)}AAAAAAAA`

  async function round(number) {
    const machines = range(requests).map((n) =>
      simulatedMachine({ service, server: plane.server, pass, name: `${grant}-${number}-${n}` }),
    )
    async function mean(expected, request) {
      const before = await workerd.cpuMs()
      for (const { status, body } of await inTurn(machines, request))
        if (status !== expected) throw new Error(`The Worker answered ${status}, not ${expected}: ${body.detail}`)
      return ((await workerd.cpuMs()) - before) / requests
    }
    const health = await mean(200, () => service('GET', '/healthz'))
    const refusal = await mean(401, () => service('GET', '/v1/join', undefined, { token: forged }))
    const script = await mean(200, () =>
      service('GET', '/v1/join', undefined, { token: pass, headers: { accept: '*/*' } }),
    )
    const mint = await mean(200, (machine) => machine.requestToken())
    await inTurn(machines, (machine) => machine.fileCsr())
    const approval = await mean(200, (machine) => machine.progress())
    await inTurn(machines, async (machine) => {
      await machine.reach('approved')
      await machine.waitForCertificate()
      await machine.register()
    })
    const finish = await mean(200, (machine) => machine.progress())
    const adminRead = await mean(200, () =>
      service('GET', `/v1/clusters/default/grants/${grant}`, undefined, { token: admin }),
    )
    return { health, refusal, script, mint, approval, finish, adminRead }
  }

  try {
    const before = await workerd.cpuMs()
    await succeeded(simulatedMachine({ service, server: plane.server, pass, name: grant }).requestToken())
    const firstMintMs = (await workerd.cpuMs()) - before
    const [, ...warm] = await inTurn(range(rounds + 1), round)
    return { gzipKiB: Number(/gzip: ([\d.]+) KiB/.exec(output)[1]), startUpMs, firstMintMs, requestMs: medians(warm) }
  } finally {
    await workerd.stop()
  }
}

const medians = (samples) =>
  Object.fromEntries(Object.keys(samples[0]).map((key) => [key, median(samples.map((sample) => sample[key]))]))

const COLD_START = `
  import { readFileSync } from 'node:fs'
  import { pathToFileURL } from 'node:url'
  const nodeMs = performance.now()
  const { handler } = await import(pathToFileURL(process.argv[1]))
  const initMs = performance.now()
  const mints = []
  for (const event of JSON.parse(readFileSync(0))) {
    const began = performance.now()
    const { statusCode, body } = await handler(event)
    if (statusCode !== 200) throw new Error(body)
    mints.push(performance.now() - began)
  }
  const rssMb = process.memoryUsage.rss() / 1e6
  console.log(JSON.stringify({ nodeMs, initMs, firstMintMs: mints[0], secondMintMs: mints[1], rssMb }))
  process.exit()`

/**
 * The Lambda bundle in a fresh process: medians of `rounds`, in wall time. `initMs` runs from the start of the process
 * to a loaded handler, and `nodeMs` is Node's own part of that. It leaves out AWS's sandbox and Secrets Manager.
 */
export async function lambdaColdStart(plane, kubejoin, { rounds = 7 } = {}) {
  const { grant, pass, variables } = await prepare(plane, kubejoin)
  const mint = (nodeName) =>
    httpEvent('/v1/joins', {
      method: 'POST',
      headers: { authorization: `Bearer ${pass}` },
      body: JSON.stringify({ nodeName, machineKey: randomBytes(32).toString('hex') }),
    })
  const samples = await inTurn(range(rounds), async (n) => {
    const output = await run(process.execPath, ['--input-type=module', '-e', COLD_START, LAMBDA_BUNDLE], {
      input: JSON.stringify([mint(`${grant}-${n}-a`), mint(`${grant}-${n}-b`)]),
      env: { ...isolated(), ...variables },
    })
    return JSON.parse(output.trim().split('\n').at(-1))
  })
  return medians(samples)
}
