import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { Webhook } from 'standardwebhooks'
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { fileSource } from '../../../src/runtimes/node/kubeconfig-files.ts'
import { startService } from '../../../src/runtimes/node/service.ts'
import { attempt, findProgram, simulatedMachine, succeeded } from '../../lab/index.ts'
import { inDays, OURS, useRig } from '../rig.ts'

const SECRETS = '/api/v1/namespaces/kubejoin/secrets'
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000]
const KEY = randomBytes(32).toString('base64')

const rig = useRig()
const receiver = { url: '', status: 200 as number | undefined, messages: [] as any[] }
const server = createServer(async (request, response) => {
  const raw = await text(request)
  receiver.messages.push({ ...JSON.parse(raw), raw, headers: request.headers })
  if (receiver.status) response.writeHead(receiver.status, { location: receiver.url }).end()
})
const sent = (type) => receiver.messages.filter((message) => message.type === type)

async function setWebhook(url = receiver.url, key = KEY, more = {}) {
  await rig.plane.api('DELETE', `${SECRETS}/kubejoin-webhook`)
  const secret = { metadata: { name: 'kubejoin-webhook' }, data: { url: btoa(`${url}\n`), key, ...more } }
  await succeeded(rig.plane.api('POST', SECRETS, secret))
}

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  receiver.url = `http://127.0.0.1:${(server.address() as any).port}/hook/private-path`
})
beforeEach(async () => {
  Object.assign(receiver, { status: 200, messages: [] })
  await setWebhook()
})
afterEach(() => rig.reset())
afterAll(() => void server.close().closeAllConnections())

describe('the webhook', () => {
  test('reports a machine that fails after its Node has registered, and not again when that node is next heard of', async () => {
    const { pass } = await rig.grant({}, 'late')
    await rig.service.machine(pass, 'good').join()
    const machine = rig.service.machine(pass, 'bad')
    await machine.join()
    await succeeded(machine.progress({ step: 'verify', failure: 'the kubelet keeps exiting' }))
    await rig.service.sweep()
    expect(sent('join.failed')).toMatchObject([
      { text: expect.stringMatching(/1 failed.* bad \(failed: the kubelet keeps exiting/) },
    ])

    rig.clock.ahead = 2 * HOUR
    await succeeded(machine.progress({ step: 'post-join' }))
    await rig.service.sweep()
    expect(sent('join.failed')).toHaveLength(1)
  })

  test('reports failed and waiting machines once, signed, at most once a minute from all instances', async () => {
    const [pool, rack] = [await rig.grant({}, 'pool'), await rig.grant({ approval: 'manual' }, 'rack')]
    const instances = [rig.instance(), rig.instance()]
    const sweep = () => Promise.all(instances.map((one) => one.sweep()))
    await succeeded(
      rig.service.machine(pool.pass, 'bad').progress({ step: 'install', failure: `<!channel> no disk ${pool.pass}` }),
    )
    const { code } = (await rig.service.machine(rack.pass, 'asks').requestToken()).body
    await sweep()
    expect(sent('join.waiting')).toMatchObject([{ text: expect.stringMatching(/"rack": 1 waiting.* asks/) }])
    expect(sent('join.failed')).toMatchObject([
      {
        text: expect.stringContaining('bad (failed: &lt;!channel&gt; no disk'),
        data: { alerts: [{ subject: 'pool', grant: 'pool', node: 'bad', step: 'install', join: expect.any(String) }] },
      },
    ])
    const [{ raw, headers }] = sent('join.failed')
    expect(new Webhook(KEY).verify(raw, headers)).toMatchObject({ type: 'join.failed' })
    expect(() => new Webhook(KEY).verify(raw.replace('bad', 'odd'), headers)).toThrow('signature')
    for (const secret of [code, pool.pass.split('.')[2]])
      expect(JSON.stringify(receiver.messages)).not.toContain(secret)

    await succeeded(rig.service.machine(pool.pass, 'worse').progress({ failure: 'no memory' }))
    await sweep()
    expect(sent('join.failed')).toHaveLength(1)
    for (const minutes of [2, 4]) {
      rig.clock.ahead = minutes * MINUTE
      await sweep()
    }
    expect([sent('join.failed').length, sent('join.waiting').length]).toEqual([2, 1])
    expect(sent('join.failed')[1].text).toContain('2 failed in the last hour')
  })

  test('reports a grant that is about to expire and a failing doctor, and reminds daily', async () => {
    await rig.grant({ expiresAt: inDays(3) }, 'brief')
    await rig.grant({ expiresAt: inDays(30) }, 'lasting')
    await succeeded(rig.service.admin('POST', '/freeze'))
    onTestFinished(() => rig.service.admin('POST', '/thaw'))
    const service = rig.instance()
    // Nothing may change between the first two sweeps. So they start at a midnight, after the rig's own token has expired.
    const midnight = 2 * DAY - (Date.now() % DAY)
    const counts = []
    for (const later of [0, 2 * HOUR, DAY]) {
      rig.clock.ahead = midnight + later
      await service.sweep()
      counts.push([sent('grant.expiring').length, sent('doctor.failed').length])
    }
    expect(counts.join(' ')).toBe('1,1 1,1 2,2')
    expect(sent('grant.expiring')[0].data.alerts).toMatchObject([{ subject: 'brief' }])
    expect(sent('doctor.failed')[0].text).toContain('"freeze" check fails')
  })

  test('reminds again of a grant that expired and was extended by a few days, in the way that its owner allows', async () => {
    const apply = (days: number) => {
      const metadata = { name: 'applied', namespace: 'kubejoin' }
      const grant = {
        apiVersion: 'kubejoin.internal/v1alpha1',
        kind: 'JoinGrant',
        metadata,
        spec: { expiresAt: inDays(days) },
      }
      return rig.plane.kubectl(['apply', '--server-side', '--field-manager=Terraform', '-f', '-'], {
        input: JSON.stringify(grant),
      })
    }
    for (const [days, now] of [
      [1, 1.5],
      [6, 3],
    ]) {
      await apply(days)
      rig.clock.ahead = now * DAY
      await rig.instance().sweep()
    }
    expect(sent('grant.expiring').map(({ text }) => text)).toEqual([
      expect.stringContaining('expired at'),
      expect.stringMatching(/expires at .* in the file that Terraform applies/),
    ])
  })

  test('reports each node that joins and leaves once, and only to a webhook that asks', async () => {
    const pool = await rig.grant({}, 'events')
    for (const name of ['e1', 'e2']) await rig.service.machine(pool.pass, name).join({ addresses: ['192.0.2.31'] })
    const later = async () => {
      rig.clock.ahead += 2 * MINUTE
      await rig.instance().sweep()
    }
    const told = (type) => sent(type).flatMap(({ data }) => data.alerts)
    await later()
    expect(told('node.joined')).toEqual([])

    await setWebhook(receiver.url, KEY, { nodeEvents: btoa('true') })
    await later()
    await succeeded(rig.service.admin('POST', '/nodes/e1/evict', {}))
    onTestFinished(() => rig.service.admin('POST', '/nodes/e1/readmit', {}))
    await rig.service.machine(pool.pass, 'e3').join()
    await later()
    await later()

    expect(
      told('node.joined')
        .map(({ node }) => node)
        .sort(),
    ).toEqual(['e1', 'e2', 'e3'])
    expect(told('node.retired')).toMatchObject([{ node: 'e1', grant: 'events', addresses: ['192.0.2.31'] }])
    expect(told('node.evicted')).toMatchObject([{ node: 'e1', grant: 'events', addresses: ['192.0.2.31'] }])
  })

  test('takes a test message, signed with a key in the standard form, or the answer says why not', async () => {
    const send = () => succeeded(rig.service.admin('POST', '/webhook/test'))
    await setWebhook(receiver.url, btoa(`whsec_${KEY}\n`))
    expect(await send()).toMatchObject({ delivered: true })
    const [{ raw, headers }] = sent('test')
    expect(new Webhook(`whsec_${KEY}`).verify(raw, headers)).toMatchObject({ type: 'test' })

    receiver.status = 404
    expect(await send()).toEqual({ delivered: false, detail: expect.stringContaining('HTTP 404') })
  })

  test('reports once that the sweep holds back the removal of dead Nodes', async () => {
    const pool = await rig.grant({ deadNodes: { action: 'remove', after: '1m' } }, 'spot')
    await Promise.all([0, 1, 2].map(() => rig.service.machine(pool.pass).join()))
    for (const minutes of [2, 4]) {
      rig.clock.ahead = minutes * MINUTE
      await rig.instance().sweep()
    }
    expect(sent('nodes.held')).toMatchObject([{ text: expect.stringMatching(/"spot" holds back .* 3 dead Nodes/) }])
  })

  test('tries again after a fault, follows no redirect, and the doctor warns without showing the address', async () => {
    const service = rig.instance()
    const doctor = async (instance = service) =>
      (await succeeded(instance.admin('GET', '/diagnosis'))).findings.find(({ check }) => check === 'webhook')
    await succeeded(rig.service.machine((await rig.grant()).pass).progress({ failure: 'no disk' }))
    receiver.status = 307
    expect([(await service.sweep()).errors, sent('join.failed').length]).toEqual([[], 1])
    const finding = await doctor()
    expect(finding).toMatchObject({ status: 'warning', detail: expect.stringContaining('HTTP 307') })
    expect(JSON.stringify([finding, service.log])).not.toContain('private-path')

    receiver.status = 200
    rig.clock.ahead = 2 * MINUTE
    await service.sweep()
    expect([sent('join.failed').length, (await doctor()).status]).toEqual([2, 'ok'])
    expect(new Set(sent('join.failed').map(({ headers }) => headers['webhook-id'])).size).toBe(1)

    await setWebhook(receiver.url, btoa('short'))
    expect((await doctor(rig.instance())).detail).toContain('at least 24 random bytes')
    await setWebhook('http://hooks.example.com/plain')
    expect((await doctor(rig.instance())).detail).toContain('https address')
  })
})

describe('serve', () => {
  async function serve() {
    const loopback = { host: '127.0.0.1', port: 0 }
    const log = []
    const running = await startService({
      source: fileSource(rig.plane.kubeconfig),
      listen: loopback,
      metricsListen: loopback,
      behindProxy: true,
      sweepEveryMs: DAY,
      log: (entry) => log.push(entry),
    })
    onTestFinished(() => running.stop())
    const scrape = async () => (await fetch(`http://127.0.0.1:${running.metricsPort}/metrics`)).text()
    await expect.poll(scrape).toContain('kubejoin_last_sweep_timestamp_seconds{')
    const service: any = async (method, path, body, { token }) => {
      const init = { method, body: JSON.stringify(body), headers: { authorization: `Bearer ${token}` } }
      const response = await fetch(`http://127.0.0.1:${running.address.port}${path}`, init)
      return { status: response.status, body: await response.json() }
    }
    return { log, scrape, machine: (pass, name) => simulatedMachine({ service, server: rig.plane.server, pass, name }) }
  }

  test('answers a machine without waiting for the webhook, and gives an applied grant its status, with no sweep', async () => {
    const { pass } = await rig.grant({ approval: 'manual' })
    const { machine, log } = await serve()
    receiver.status = undefined
    expect((await machine(pass, 'asks').requestToken()).status).toBe(202)
    expect(log.filter(({ action, outcome }) => action === 'alert.send' && outcome === 'failed')).toEqual([])
    await expect.poll(() => sent('join.waiting')).toHaveLength(1)

    const grant = { apiVersion: 'kubejoin.internal/v1alpha1', kind: 'JoinGrant', metadata: { name: 'applied' } }
    await succeeded(rig.plane.api('POST', `${OURS}/joingrants`, { ...grant, spec: { expiresAt: inDays(9) } }))
    await rig.plane.kubectl(['-n', 'kubejoin', 'wait', 'joingrant/applied', '--for=condition=Ready', '--timeout=2m'])
  })

  test("counts a rack's missing machines", async () => {
    const { name, pass } = await rig.grant({ inventory: true })
    const machines = ['a', 'b', 'c'].map((letter) => ({ nodeName: `racked-${letter}`, serial: `S-${letter}` }))
    await succeeded(rig.service.admin('POST', `/grants/${name}/machines`, { machines }))
    await rig.service.machine(pass).join({ serial: 'S-a' })
    const { scrape } = await serve()
    await expect.poll(scrape).toMatch(new RegExp(`^kubejoin_grant_missing_machines.*grant="${name}"} 2$`, 'm'))
  })

  test("counts joins by outcome and step, and tells each grant's expiry and room", async () => {
    const expiresAt = '2099-01-01T00:00:00Z'
    const [pool, ended] = [await rig.grant({ maxNodes: 3, expiresAt }, 'pool'), await rig.grant({}, 'ended')]
    await succeeded(rig.service.admin('POST', '/grants/ended/revoke'))
    await rig.service.machine(pool.pass, 'earlier').join()
    await succeeded(rig.service.admin('PATCH', '/grants/pool', { spec: { packages: ['nfs-common'] } }))
    const { machine, scrape, log } = await serve()
    const gauges = (await scrape()).match(/^kubejoin_grant_.*/gm).map((line) => line.replace(/cluster="[^"]*",/, ''))
    expect(gauges).toEqual([
      `kubejoin_grant_expiry_timestamp_seconds{grant="pool"} ${Date.parse(expiresAt) / 1000}`,
      'kubejoin_grant_free_places{grant="pool"} 2',
      'kubejoin_grant_drifted_nodes{grant="pool"} 1',
    ])

    const good = machine(pool.pass, 'good')
    await good.join()
    await good.progress({ step: 'post-join', failure: 'no' })
    for (const step of ['install', 'made-up', 'made-up-too'])
      await machine(pool.pass, step).progress({ step, failure: 'no' })
    await machine(ended.pass, 'late').requestToken()
    const metrics = await scrape()
    expect(metrics.match(/(?<=^kubejoin_joins_total.*)grant=.*/gm)).toEqual([
      'grant="pool",state="joined",step=""} 1',
      'grant="pool",state="failed",step="post-join"} 1',
      'grant="pool",state="failed",step="install"} 1',
      'grant="pool",state="failed",step="other"} 2',
      'grant="ended",state="failed",step="pass"} 1',
    ])
    expect(metrics).toMatch(/^kubejoin_join_duration_seconds_count\{.*grant="pool"\} 1$/m)
    expect(new Set(log.filter(({ action }) => action === 'join.end').map(({ outcome }) => outcome))).toEqual(
      new Set(['refused']),
    )
    const input = metrics.match(/^(# \w+ )?kubejoin_.*\n/gm).join('')
    const promtool = await findProgram({ name: 'promtool', debian: 'prometheus' })
    expect(await attempt(promtool, ['check', 'metrics'], { input })).toMatchObject({ status: 0 })
  })
})
