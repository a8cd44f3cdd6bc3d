// The webhook from the two runtimes that have no metrics: the Worker in workerd, and the Lambda bundle.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { Webhook } from 'standardwebhooks'
import { expect, onTestFinished, test } from 'vitest'
import { byName, deploy } from '../../cluster/runtimes/deploy.ts'
import { simulatedMachine, startControlPlane, startKubejoin, succeeded } from '../../lab/index.ts'

test.each([
  ['Workers', 'at once', true],
  ['Lambda', 'with its schedule', false],
])('%s reports a failed join %s, and a failing doctor with its schedule', async (runtime, _, isPrompt) => {
  const key = randomBytes(32).toString('base64')
  const types = []
  const receiver = createServer(async (request, response) => {
    types.push((new Webhook(key).verify(await text(request), request.headers as any) as any).type)
    response.end()
  })
  await once(receiver.listen(0, '127.0.0.1'), 'listening')
  const plane = await startControlPlane({ certSANs: ['localhost'] })
  onTestFinished(() => plane.stop().then(() => void receiver.close()))
  const kubejoin = await startKubejoin(plane, { serve: false })
  const data = { url: btoa(`http://localhost:${(receiver.address() as any).port}/`), key }
  const secret = { metadata: { name: 'kubejoin-webhook' }, data }
  await succeeded(plane.api('POST', '/api/v1/namespaces/kubejoin/secrets', secret))
  await kubejoin.cli(['grant', 'create', 'workers'])
  const pass = (await kubejoin.cli(['user-data', 'workers', '--format', 'pass'])).trim()
  const kubeconfig = await kubejoin.cli(['kubeconfig', '--api-server', byName(plane)])
  const service = await deploy(runtime, { KUBEJOIN_KUBECONFIG: kubeconfig }, plane.ca)
  onTestFinished(() => service.stop())

  const machine = simulatedMachine({ service: service.api, server: plane.server, pass, name: 'w1' })
  await succeeded(machine.progress({ step: 'install', failure: 'no disk' }))
  await expect.poll(() => types).toEqual(isPrompt ? ['join.failed'] : [])
  await kubejoin.cli(['freeze'])
  // A Worker's doctor has one turn in three.
  await service.schedule(2)
  await service.schedule()
  expect(types.toSorted()).toEqual(['doctor.failed', 'join.failed'])
})
