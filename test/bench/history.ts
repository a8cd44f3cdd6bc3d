import { randomBytes } from 'node:crypto'
import { succeeded } from '../lab/index.ts'
import { FAR } from './distance.ts'
import { type Figure, medianTime, milliseconds, rate } from './measure.ts'
import { JOINS, type Stand, unique } from './stand.ts'

/** What the records of machines that have long gone cost those that join today. */
export async function history(stand: Stand, scaled): Promise<Figure[]> {
  const { cluster, admin, service } = stand
  const [old, busy, small] = [await stand.grant(), await stand.grant(), await stand.grant()]
  await stand.join(old, 'gone')
  await admin('POST', '/nodes/gone/remove', {})
  const [{ apiVersion, kind, metadata, spec, status }] = (await succeeded(cluster('GET', JOINS))).items
  const copy = () => {
    const nodeName = unique('gone')
    const labels = { ...metadata.labels, 'kubejoin.internal/node': nodeName }
    const named = { name: randomBytes(16).toString('hex'), labels, managedFields: [{}] }
    return succeeded(cluster('POST', JOINS, { apiVersion, kind, metadata: named, spec: { ...spec, nodeName }, status }))
  }
  await rate(10, 10, (index) => stand.join(small, `small-${index}`))
  const firstStep = () => ({ machineKey: randomBytes(32).toString('hex'), step: 'prepare' })
  const works = {
    'a step report': () =>
      succeeded(service('POST', `/v1/joins/${unique('w')}/progress`, firstStep(), { token: busy.pass })),
    'join show': () => admin('GET', '/joins/small-0'),
    'revoking a grant with 10 nodes': () => admin('POST', `/grants/${small.name}/revoke`, {}),
  }
  const measure = async () => {
    const times = {}
    for (const [name, work] of Object.entries(works)) times[name] = await medianTime(41, work)
    return times
  }
  const few = scaled(2000)
  await rate(few, 32, copy)
  await measure()
  const before = await measure()
  await rate(9 * few, 32, copy)
  const after = await measure()
  return Object.keys(works).map((name) => ({
    measure: `${name}, among ${10 * few} old records`,
    value: after[name],
    unit: 'ms',
    beside: { name: `among ${few}`, value: before[name] },
    atMost: 1.5,
  }))
}

export async function sweep(stand: Stand, scaled): Promise<Figure[]> {
  const count = scaled(200)
  const grant = await stand.grant({ maxNodes: count })
  await rate(count, 32, () => stand.join(grant))
  await succeeded(stand.cluster('DELETE', '/api/v1/nodes'))
  stand.relay.roundTrip = FAR
  const time = await milliseconds(async () => {
    const report = await stand.admin('POST', '/sweep', {})
    if (!report.complete || report.joinsSettled !== count)
      throw new Error(`The sweep did not do it all: ${JSON.stringify(report)}`)
  })
  return [
    { measure: `a sweep after ${count} Nodes have gone, ${FAR} ms away`, value: time / 1000, unit: 's', atMost: 20 },
  ]
}
