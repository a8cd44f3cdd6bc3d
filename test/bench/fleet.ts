// Whether a large fleet, or a caller that misbehaves, costs other machines their time.
import { randomBytes, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { connect } from 'node:tls'
import { Client } from 'undici'
import { freePort, succeeded, waitFor } from '../lab/index.ts'
import { type Figure, median, medianTime, megabytes, milliseconds, rate, sideBySide } from './measure.ts'
import { afresh, onStand, type Stand, unique } from './stand.ts'

const MACHINES = '/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/joinmachines'
const IN_ETCD = '/registry/kubejoin.internal/joinmachines/kubejoin'
const BURST = 64

const newMachine = (hardware = {}) => ({
  nodeName: unique('w'),
  machineKey: randomBytes(32).toString('hex'),
  ...hardware,
})
const askIn = ({ service }: Stand, { pass }, machine) => service('POST', '/v1/admissions', machine, { token: pass })

const hardwareOf = (n: number) => {
  const digits = String(n).padStart(10, '0')
  return { serial: `SN${n}`, uuid: `4c4c4544-0058-4b10-8032-b7${digits}`, macs: [`02${digits}`] }
}

/** As many writes as etcd takes in one transaction. */
const TRANSACTION = 128

/**
 * A grant whose entries the service has not indexed yet. The first is written through the API server. The others are
 * copies of it, put straight into etcd, which takes seconds and not minutes.
 */
async function rack(stand: Stand, size: number) {
  const grant = await stand.grant({ inventory: true })
  const entry = (n: number, metadata = {}) => ({
    apiVersion: 'kubejoin.internal/v1alpha1',
    kind: 'JoinMachine',
    metadata: { ...metadata, name: `${grant.name}-${n}`, uid: randomUUID(), resourceVersion: undefined },
    spec: { grant: grant.name, nodeName: `${grant.name}-${n}`, ...hardwareOf(n) },
  })
  const { metadata } = await succeeded(stand.cluster('POST', MACHINES, entry(0)))
  const put = (n: number) => ({
    requestPut: { key: btoa(`${IN_ETCD}/${grant.name}-${n}`), value: btoa(JSON.stringify(entry(n, metadata))) },
  })
  const etcd = new Client('http://localhost', { socketPath: join(stand.plane.dir, 'etcd:1') })
  for (let from = 1; from < size; from += TRANSACTION) {
    const success = Array.from({ length: Math.min(TRANSACTION, size - from) }, (_, n) => put(from + n))
    const { body } = await etcd.request({ method: 'POST', path: '/v3/kv/txn', body: JSON.stringify({ success }) })
    const answer = await body.text()
    if (!answer.includes('"succeeded":true')) throw new Error(`etcd refused the entries: ${answer}`)
  }
  await etcd.close()
  const last = `${MACHINES}/${grant.name}-${size - 1}?resourceVersion=0`
  await waitFor("the API server's cache to have the entries", () => succeeded(stand.cluster('GET', last)))
  let next = 0
  return { ...grant, admit: () => succeeded(askIn(stand, grant, newMachine(hardwareOf(next++ % size)))) }
}

export async function secrets(stand: Stand, scaled): Promise<Figure[]> {
  const count = scaled(1000)
  const secret = { metadata: { name: 'bench' }, stringData: { password: 'correct-horse-battery' } }
  await succeeded(stand.cluster('POST', '/api/v1/namespaces/kubejoin-secrets/secrets', secret))
  const env = [{ name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'bench', key: 'password' } } }]
  const refused = []
  const plain = (total: number) => async () => {
    const grant = await stand.grant()
    return rate(total, BURST, () => stand.credential(grant))
  }
  await plain(scaled(300))()
  const rates = await sideBySide(1, {
    plain: afresh(stand, plain(count)),
    secret: afresh(stand, async () => {
      const grant = await stand.grant({ env })
      const statuses = []
      const perSecond = await rate(count, BURST, async () =>
        statuses.push((await askIn(stand, grant, newMachine())).status),
      )
      refused.push(statuses.filter((status) => status !== 200).length)
      return perSecond
    }),
  })
  const what = `${count} machines of a grant with a Secret, ${BURST} at once`
  return [
    { measure: `${what}: admitted`, value: count - Math.max(...refused), unit: '', atLeast: count },
    {
      measure: what,
      value: rates.secret,
      unit: '/s',
      beside: { name: "a plain grant's credentials", value: rates.plain },
      atLeast: 0.5,
    },
  ]
}

/** Starts `atOnce` loops of `work`. Gives a function that ends them. */
function keepDoing(atOnce: number, work: () => Promise<unknown>) {
  let isOver = false
  const loops = Array.from({ length: atOnce }, async () => {
    while (!isOver) await work()
  })
  return () => {
    isOver = true
    return Promise.all(loops)
  }
}

/** Requests with no credential, whose bodies never come. Gives a function that hangs them up. */
async function slowCallers({ kubejoin }: Stand, count: number) {
  const { hostname: host, port } = new URL(kubejoin.url)
  const sockets = []
  await rate(count, 16, () => {
    const socket = connect({ host, port: Number(port), ca: kubejoin.ca }).on('error', () => {})
    sockets.push(socket)
    socket.write(
      `POST /console/sign-in HTTP/1.1\r\nhost: ${host}\r\ncontent-length: 100\r\nexpect: 100-continue\r\n\r\n`,
    )
    return once(socket, 'data')
  })
  return () => sockets.map((socket) => socket.destroy())
}

export async function fairness(stand: Stand, scaled): Promise<Figure[]> {
  const [ours, crowd, listed] = [await stand.grant(), await stand.grant(), await rack(stand, scaled(5000))]
  const mint = () => stand.credential(ours)
  const stranger = newMachine({ serial: 'UNLISTED' })
  const askInVain = async () => {
    const { body } = await askIn(stand, listed, stranger)
    if (body.code !== 'machine_not_listed') throw new Error(`An unlisted machine got: ${JSON.stringify(body)}`)
  }
  await askInVain()
  await rate(scaled(300), 8, mint)

  const firsts = []
  const during = (begin: () => unknown, note?: (first: number) => void) =>
    afresh(stand, async () => {
      const end: any = await begin()
      // Long enough for the service to forget this grant, so that the first mint finds no room left for it.
      await sleep(note ? 3000 : 200)
      const first = await milliseconds(mint)
      note?.(first)
      const time = await medianTime(21, mint)
      await end?.()
      return time
    })
  const times = await sideBySide(3, {
    alone: during(() => {}),
    slow: during(() => slowCallers(stand, scaled(800))),
    unlisted: during(() => keepDoing(1, askInVain)),
    burst: during(
      () => keepDoing(BURST, () => stand.credential(crowd)),
      (first) => firsts.push(first),
    ),
  })
  const figure = (what: string, value: number, atMost?: number) => ({
    measure: what,
    value,
    unit: 'ms',
    beside: { name: 'alone', value: times.alone },
    atMost,
  })
  return [
    figure(`a mint during another grant's burst, ${BURST} at once`, times.burst, 8),
    figure('the first such mint', median(firsts)),
    figure(`a mint beside ${scaled(800)} slow anonymous requests`, times.slow, 1.5),
    figure(`a mint while an unlisted machine keeps asking among ${scaled(5000)} entries`, times.unlisted, 1.5),
  ]
}

/** The small inventory has a cluster of its own, as all grants of a cluster share one index. */
export async function inventory(stand: Stand, scaled): Promise<Figure[]> {
  const size = scaled(10_000)
  const racks = []
  while (racks.length < 5) racks.push(await rack(stand, size))
  const indexing = await milliseconds(racks[0].admit)
  const memory = megabytes(stand.kubejoin.pid(), 'VmHWM')
  let turn = 0
  const compareWith = async (other: Stand) => {
    const few = await rack(other, 50)
    const sides = { large: () => milliseconds(racks[turn++ % 5].admit), small: () => milliseconds(few.admit) }
    // Together these use each of the 50 entries once.
    await sideBySide(9, sides)
    return sideBySide(41, sides)
  }
  // In a run with boots, the first cluster already listens on the default port.
  const { large, small } = await onStand(compareWith, { port: await freePort() })
  return [
    {
      measure: `an admission among ${5 * size} inventory entries`,
      value: large,
      unit: 'ms',
      beside: { name: 'among 50', value: small },
      atMost: 1.5,
    },
    { measure: 'the first, which indexes them', value: indexing / 1000, unit: 's' },
    { measure: 'peak memory of serve through that', value: memory, unit: 'MB' },
  ]
}
