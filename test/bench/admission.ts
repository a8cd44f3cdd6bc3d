// What the list of refused certificates adds to the cluster's other writes.
import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { MOST_ENTRIES, saveEntries } from '../../src/joins/certificates/entries.ts'
import { REFUSED_SECRET } from '../../src/model/names.ts'
import { loadClusters } from '../../src/runtimes/node/load-clusters.ts'
import { simulatedMachine, succeeded } from '../lab/index.ts'
import { cpuMilliseconds, type Figure, rate } from './measure.ts'
import { leanApi, type Stand } from './stand.ts'

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases'
const hex = (bytes: number) => randomBytes(bytes).toString('hex')

export async function admission(stand: Stand, scaled): Promise<Figure[]> {
  const { plane, service } = stand
  const [cluster] = await loadClusters({ kubeconfig: plane.kubeconfig, identity: 'caller' })
  const machine = simulatedMachine({ service, server: plane.server, pass: (await stand.grant()).pass, name: 'worker' })
  await machine.join()
  const { ca, cert, key } = machine.held
  const kubelet = leanApi(plane.server, { ca, cert, key })
  const callers = { 'an admin': stand.cluster, 'a kubelet': kubelet }

  async function cpuForWrite(caller): Promise<number> {
    const write = () => succeeded(caller('POST', `${LEASES}?dryRun=All`, { metadata: { name: 'worker' } }))
    await rate(200, 4, write)
    const [count, before] = [scaled(2000), cpuMilliseconds(plane.pidOf('kube-apiserver'))]
    await rate(count, 4, write)
    return (cpuMilliseconds(plane.pidOf('kube-apiserver')) - before) / count
  }

  const empty = {}
  for (const [who, caller] of Object.entries(callers)) empty[who] = await cpuForWrite(caller)
  const entries = Array.from({ length: MOST_ENTRIES }, (_, index) => ({
    sha256: hex(32),
    nodeName: `rack-7-worker-${index}`,
    joinId: hex(16),
    expiresAt: '2099-01-01T00:00:00Z',
  }))
  await saveEntries(cluster, REFUSED_SECRET, undefined, entries)
  await sleep(1000)
  const figures = []
  for (const [who, caller] of Object.entries(callers))
    figures.push({
      measure: `CPU of the API server for a write by ${who}, with ${MOST_ENTRIES} refused certificates`,
      value: await cpuForWrite(caller),
      unit: 'ms',
      beside: { name: 'with none', value: empty[who] },
    })
  await kubelet.close()
  return figures
}
