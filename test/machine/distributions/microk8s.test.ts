import { X509Certificate } from 'node:crypto'
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { createCluster } from '../../../src/cluster/cluster.ts'
import { podFor } from '../../../src/distributions/microk8s/pod.ts'
import { microk8sTokens } from '../../../src/distributions/microk8s/tokens.ts'
import { connect } from '../../../src/runtimes/node/connect.ts'
import { POD_IMAGE, startControlPlane, startKubejoin, waitFor, waitForReady } from '../../lab/index.ts'
import { holdersOfSecrets, PROXY_PASSWORD, storeSecrets, withSecrets } from '../host/reset.ts'
import { startProxy } from '../host/servers.ts'
import { bootWithGrant, expectNodeOptions, joinOf, NODE_OPTIONS } from '../stand-ins/joining.ts'
import {
  bootMicrok8sNode,
  SNAP_DATA,
  SNAPD_FILES,
  startClusterAgent,
  startStores,
  TOKEN_FILE,
} from '../stand-ins/microk8s.ts'
import { expectAgentToFollowTokenFile, expectResetToForgetCluster } from './microk8s-agent.ts'

const AGENT_PORT = '25443'
const settings = (image) => ['--set', `microk8sImage=${image}`, '--set', `microk8sAgentPort=${AGENT_PORT}`]

let plane, controlPlaneNode, kubejoin, serviceToken

beforeAll(async () => {
  plane = await startControlPlane()
  controlPlaneNode = await bootMicrok8sNode(plane)
  kubejoin = await startKubejoin(plane, { installFlags: settings(POD_IMAGE) })
  serviceToken = (await plane.kubectl(['-n', 'kubejoin', 'create', 'token', 'kubejoin'])).trim()
})
afterAll(async () => {
  await kubejoin?.stop()
  await controlPlaneNode?.stop()
  await plane?.stop()
})

/** A new instance of the service, which shares nothing with any other. */
const instance = () =>
  createCluster({
    name: 'lab',
    connection: connect({
      context: 'lab',
      server: plane.server,
      ca: plane.ca,
      authorization: `Bearer ${serviceToken}`,
      actAs: {},
    }),
  })

const leftovers = async () =>
  (await plane.kubectl(['-n', 'kubejoin', 'get', 'pods,secrets', '-o', 'name'])).match(/.*microk8s-token.*/g) ?? []

describe('the token pod', () => {
  const EXPIRES = 4102444800
  const token = (id): any => ({ id, secret: 'abcdefghijklmnopqrstuvwxyz', expiresAt: '2100-01-01T00:00:00Z' })
  const lineOf = (id) => `${id}abcdefghijklmnopqrstuvwxyz|${EXPIRES}`
  const credentials = () => controlPlaneNode.run(`ls -A ${SNAP_DATA}/credentials`)

  const add = (id): any =>
    waitFor(`token ${id}`, async () => {
      const result = await microk8sTokens.put(instance(), token(id))
      if (result.outcome === 'pending') throw new Error(result.reason)
      return result
    })
  const remove = (id) => waitFor(`the removal of ${id}`, () => microk8sTokens.remove(instance(), id).then(() => true))

  beforeEach(() => controlPlaneNode.run(`rm -f ${TOKEN_FILE}`))

  test('adds a line that expires, keeps no copy of the token, and leaves nothing once it is revoked', async () => {
    const { details } = await add('aaaaaa')

    const certificate = new X509Certificate(await controlPlaneNode.read(`${SNAP_DATA}/certs/server.crt`))
    const fingerprint = certificate.fingerprint256.replaceAll(':', '').toLowerCase()
    expect(details).toEqual({ address: controlPlaneNode.address, fingerprint })
    expect(await controlPlaneNode.read(TOKEN_FILE)).toBe(lineOf('aaaaaa'))
    expect(await microk8sTokens.put(instance(), token('aaaaaa'))).toEqual({ outcome: 'exists', details })
    const record = await plane.api('GET', '/api/v1/namespaces/kubejoin/secrets/microk8s-token-aaaaaa')
    expect([record.status, record.body.data]).toEqual([200, undefined])

    await remove('aaaaaa')
    expect(await credentials()).toBe('')
    expect(await leftovers()).toEqual([])
  })

  test("prunes expired lines, and keeps others' lines and the file's mode and group", async () => {
    const theirs = ['0'.repeat(32), `${'1'.repeat(32)}|${EXPIRES}`]
    const before = [theirs[0], `${'2'.repeat(32)}|1700000000`, '', theirs[1], ''].join('\n')
    await controlPlaneNode.run(`cat >${TOKEN_FILE} && chgrp staff ${TOKEN_FILE} && chmod 660 ${TOKEN_FILE}`, {
      input: before,
    })

    await add('0e0000')
    expect(await controlPlaneNode.read(TOKEN_FILE)).toBe([...theirs, lineOf('0e0000'), ''].join('\n'))
    await remove('0e0000')
    expect(await controlPlaneNode.read(TOKEN_FILE)).toBe([...theirs, ''].join('\n'))
    expect(await controlPlaneNode.run(`stat -c '%a %U %G' ${TOKEN_FILE}`)).toBe('660 root staff\n')
  })

  test("takes away the signing tokens that a half-done join left, and keeps other joins'", async () => {
    const file = `${SNAP_DATA}/credentials/certs-request-tokens.txt`
    const [ours] = lineOf('halfwa').split('|')
    const theirs = `${'3'.repeat(32)}-kubelet\n`
    const leave = (more) =>
      controlPlaneNode.run(`cat >${file} && chgrp staff ${file} && chmod 660 ${file}`, {
        input: `${ours}-kubelet\n${ours}-proxy\n${more}${ours}-proxy\n`,
      })

    await add('halfwa')
    await leave(theirs)
    await remove('halfwa')
    expect(await controlPlaneNode.read(file)).toBe(theirs)
    expect(await controlPlaneNode.run(`stat -c '%a %U %G' ${file}`)).toBe('660 root staff\n')

    await add('halfwa')
    await leave('')
    await remove('halfwa')
    expect(await credentials()).toBe('')
  })

  test('loses no line with ten at once, even behind the lock of a pod that was killed', async () => {
    const ids = Array.from({ length: 10 }, (_, n) => `many0${n}`)
    const lock = `${SNAP_DATA}/credentials/.kubejoin-lock`
    // The lock holds all ten back until they are running, so that they really do compete.
    await controlPlaneNode.run(`mkdir ${lock} && touch -d tomorrow ${lock}/killed`)
    const added = Promise.all(ids.map(add))
    await waitFor('ten pods at the lock', async () => (await credentials()).trim().split('\n').length === 11)
    await controlPlaneNode.run(`touch -d yesterday ${lock}/killed`)
    await added
    expect((await controlPlaneNode.read(TOKEN_FILE)).split('\n').sort()).toEqual(ids.map(lineOf))

    await Promise.all(ids.slice(1).map(remove))
    expect(await controlPlaneNode.read(TOKEN_FILE)).toBe(lineOf(ids[0]))
    await Promise.all([remove(ids[0]), remove(ids[0])])
    expect(await credentials()).toBe('')
    await expect.poll(leftovers).toEqual([])
  })
})

describe('the admission policy', () => {
  const create = (change) => {
    const pod: any = structuredClone(
      podFor({ action: 'add', id: 'policy', node: 'cp', expires: '1', recordUid: 'u', image: POD_IMAGE }),
    )
    change(pod.spec.containers[0], pod.spec, pod)
    const body = { apiVersion: 'v1', kind: 'Pod', ...pod }
    return plane.api('POST', '/api/v1/namespaces/kubejoin/pods?dryRun=All', body, { token: serviceToken })
  }

  test("lets the service's own pod through", async () => {
    expect((await create(() => {})).status).toBe(201)
  })

  test.each([
    ['another image', (c) => Object.assign(c, { image: 'example.com/other' }), /installed image/],
    ['another command', (c) => Object.assign(c, { command: ['true'] }), /installed command/],
    ['arguments', (c) => Object.assign(c, { args: ['x'] }), /no arguments/],
    ['a hook', (c) => Object.assign(c, { lifecycle: { postStart: { exec: { command: ['true'] } } } }), /hooks/],
    ['more capabilities', (c) => c.securityContext.capabilities.add.push('KILL'), /installed securityContext/],
    ['a writable certificate', (c) => delete c.volumeMounts[1].readOnly, /installed volumeMounts/],
    ['another variable', (c) => c.env.push({ name: 'PATH', value: '/credentials' }), /own variables/],
    ['another Secret', (c) => Object.assign(c.env[3].valueFrom.secretKeyRef, { name: 'other' }), /own variables/],
    ['another host path', (_, spec) => Object.assign(spec.volumes[0].hostPath, { path: '/srv' }), /installed volumes/],
    ['a second container', (c, spec) => spec.containers.push({ ...c, name: 'second' }), /one container/],
    ["the node's processes", (_, spec) => Object.assign(spec, { hostPID: true }), /node's processes/],
    ['another name', (c, _, pod) => c.env.pop() && Object.assign(pod.metadata, { name: 'other' }), /own token pods/],
  ])('refuses a pod with %s', async (_, change, message) => {
    expect(await create(change)).toMatchObject({ status: 403, body: { message: expect.stringMatching(message) } })
  })
})

test('a worker installs through an HTTP proxy and a store proxy, names each fault, and joins once they are mended', async () => {
  const unresolved = 'the hostname (worker) of the joining node does not resolve'
  await startClusterAgent(plane, controlPlaneNode, AGENT_PORT, 'worker', [unresolved, 'busy', 'busy', 'busy', 'busy'])
  const [proxy, stores] = await Promise.all([startProxy(PROXY_PASSWORD), startStores()])
  onTestFinished(proxy.stop)
  await storeSecrets(plane)
  const spec = { ...NODE_OPTIONS, ...withSecrets(proxy.url, 'registry.example.com') }
  const missing = { ...spec, waitFor: '0', snap: { storeProxy: stores.http, channel: '1.34-strict/edge' } }
  const options = { files: SNAPD_FILES, interfaces: [['192.0.2.21/24']], gateway: null }
  const machine = await bootWithGrant(kubejoin, 'worker', missing, options)

  expect(await machine.finished()).toMatch(/gave up installing MicroK8s from 1.34-strict\/edge: error: .* 404/)
  const https = { ...spec, caCertificates: [stores.ca], snap: { storeProxy: stores.https } }
  const output = await machine.runAgain(https)

  expect(stores.asked, output).toEqual([
    `${stores.http.url}/v2/auth/store/assertions`,
    `${stores.http.url}/microk8s/1.34-strict/edge`,
    `${stores.https.url}/v2/auth/store/assertions`,
    `${stores.https.url}/microk8s/1.34/stable`,
  ])
  expect(output).toContain(`:${AGENT_PORT} failed, at first with: Connection failed. ${unresolved}`)
  expect(output).not.toContain(PROXY_PASSWORD)
  expect(await kubejoin.cli(['join', 'show', 'worker'])).toContain(unresolved)

  const badFlag = { ...https, kubeletArgs: { 'no-such-flag': '1' } }
  expect(await machine.runAgain(badFlag)).toMatch(/keeps exiting: .*no-such-flag/)
  expect(await machine.runAgain(https)).toContain('Node worker has joined')

  const node = await waitForReady(plane, 'worker')
  expectNodeOptions(node)
  expect(await machine.run('kubejoin-node status')).toMatch(/ok +Node: worker/)
  expect(node.metadata.labels).toHaveProperty(['node.kubernetes.io/microk8s-worker'])
  expect(await joinOf(plane, 'worker')).toMatchObject({ state: 'joined', pinned: false })
  await expect.poll(leftovers).toEqual([])
  expect(await controlPlaneNode.run(`ls -A ${SNAP_DATA}/credentials`)).toBe('')
  expect(await proxy.log()).not.toContain(AGENT_PORT)
  expect(await machine.run('systemctl cat snap.microk8s.daemon-kubelite')).not.toContain('kubejoin-args')
  const containerd = '/proc/$(systemctl show -P MainPID snap.microk8s.daemon-containerd)/environ'
  expect(await machine.run(`cat ${containerd}`)).toContain(`HTTPS_PROXY=${proxy.url}`)
  expect(await holdersOfSecrets(machine)).toContain('/var/snap/microk8s/common/var/lib/kubelet/config.json')
  expect(await holdersOfSecrets(machine, 'nobody')).toEqual([])
  await expectResetToForgetCluster(machine)
  expect(await holdersOfSecrets(machine)).toEqual([])
})

test('the agent takes a token that our pod wrote, until it expires or is revoked', async () => {
  await startClusterAgent(plane, controlPlaneNode, '25444', 'half', [])
  await expectAgentToFollowTokenFile(plane, kubejoin, controlPlaneNode, '25444')
})

test('a classic token says when it expires, and is gone from the file once it is revoked', async () => {
  const { id, command, expiresAt } = JSON.parse(await kubejoin.cli(['token', 'create', '-o', 'json']))

  const [, token] = new RegExp(
    `^microk8s join ${controlPlaneNode.address}:${AGENT_PORT}/(\\w{32})/\\w{64} --worker$`,
  ).exec(command)
  expect(await controlPlaneNode.read(TOKEN_FILE)).toBe(`${token}|${Date.parse(expiresAt) / 1000}`)
  await waitFor('a complete revoke', () => kubejoin.cli(['token', 'revoke', id]).then(() => true))
  expect(await controlPlaneNode.run(`ls -A ${SNAP_DATA}/credentials`)).toBe('')
})

test('a failed image pull is named in join show, and the join goes on once the image is right', async () => {
  async function useImage(image) {
    const { stderr } = await kubejoin.attempt(['install', '--url', kubejoin.url, ...settings(image)])
    expect(stderr).toContain('as strong as cluster-admin')
    await kubejoin.stop()
    await kubejoin.serve()
  }
  await useImage('127.0.0.1:1/absent:1')
  await kubejoin.cli(['grant', 'create', 'pull'])
  const token = (await kubejoin.cli(['user-data', 'pull', '--format', 'pass'])).trim()
  const ask = () => kubejoin.api('POST', '/v1/joins', { nodeName: 'pull', machineKey: 'a'.repeat(64) }, { token })

  await waitFor(
    'the pull to fail',
    async () => (await ask()).status === 202 && (await joinOf(plane, 'pull')).failure.includes('cannot pull'),
  )
  expect(await kubejoin.cli(['join', 'show', 'pull'])).toMatch(/cannot pull 127.0.0.1:1\/absent:1[\s\S]*microk8sImage/)

  await useImage(POD_IMAGE)
  const connection = await waitFor('a token', async () => (await ask()).body.token)
  expect(await controlPlaneNode.read(TOKEN_FILE)).toContain(connection.split('/')[1])

  await waitFor('a complete revoke', () => kubejoin.cli(['grant', 'revoke', 'pull']).then(() => true))
  expect(await controlPlaneNode.run(`ls -A ${SNAP_DATA}/credentials`)).toBe('')
})
