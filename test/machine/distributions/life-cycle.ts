// One node's life on k0s, k3s or RKE2. test/machine runs it against the stand-ins, and test/real against the real programs.
import { expect } from 'vitest'
import { type Machine, runPod, waitFor, waitForReady } from '../../lab/index.ts'
import { expectGuardToWork } from '../host/joined.ts'
import { bootWithGrant, expectNodeOptions, joinOf, NODE_OPTIONS } from '../stand-ins/joining.ts'

export interface Subject {
  software: 'k0s' | 'k3s' | 'rke2'
  plane: any
  kubejoin: any
  /** What each grant needs in the lab, such as the release mirror. */
  spec: any
  /** What each machine needs there. */
  files?: object
  /** Gives the pod image to a container runtime that the node software brought with it. */
  loadImage?(machine: Machine): Promise<unknown>
}

const SLOWLY = { timeout: 400_000, interval: 1000 }
const unitOf = ({ software }: Subject) => (software === 'k0s' ? 'k0sworker' : `${software}-agent`)

export async function expectPodToRun({ plane, loadImage }: Subject, machine: Machine) {
  await waitForReady(plane, machine, SLOWLY)
  await waitFor('the pod image to load', async () => (await loadImage?.(machine)) ?? true, SLOWLY)
  // Until the kubelet has its serving certificate, the API server cannot fetch a log.
  await waitFor('the kubelet to serve', async () => {
    return (await plane.api('GET', `/api/v1/nodes/${machine.name}/proxy/healthz`)).status === 200
  })
  expect(await runPod(plane, machine, 'echo hello')).toBe('hello\n')
}

/** The agent asks for new certificates only when it starts, and its token is gone by then. */
async function expectRenewal(subject: Subject, machine: Machine) {
  const file = `/var/lib/rancher/${subject.software}/agent/client-kubelet.crt`
  const invocation = () => machine.run(`systemctl show -P InvocationID ${unitOf(subject)}`)
  const [certificate, before] = [await machine.read(file), await invocation()]
  expect(await machine.run('systemctl show -P Triggers -P ActiveState kubejoin-renew.timer')).toMatch(
    /kubejoin-renew.service\sactive/,
  )

  await machine.run(`touch -d '80 days ago' ${file} && systemctl start kubejoin-renew.service`)
  expect(await invocation()).toBe(before)
  await machine.run(`touch -d '100 days ago' ${file} && systemctl start kubejoin-renew.service`)
  await expect.poll(() => machine.read(file), SLOWLY).not.toBe(certificate)
}

export async function liveThrough(subject: Subject) {
  const { software, plane, kubejoin, files } = subject
  const name = `${software}-w`
  const kubeletArgs = { ...NODE_OPTIONS.kubeletArgs, ...subject.spec.kubeletArgs }
  const spec = { ...NODE_OPTIONS, ...subject.spec, kubeletArgs }
  const tokens = () =>
    plane.kubectl([
      '-n',
      'kube-system',
      'get',
      'secrets',
      '--field-selector=type=bootstrap.kubernetes.io/token',
      '-o',
      'name',
    ])

  // The node software restarts a kubelet that exits, so its unit looks healthy.
  const faulty = { ...spec, kubeletArgs: { ...kubeletArgs, 'no-such-flag': '1' } }
  const first = await bootWithGrant(kubejoin, name, faulty, { files })
  expect(await first.finished()).toMatch(/keeps exiting: .*unknown flag: --no-such-flag/)

  expect(await first.runAgain(spec)).toContain(`Node ${name} has joined`)
  const node = await waitForReady(plane, first, SLOWLY)
  expectNodeOptions(node)
  expect(await joinOf(plane, name)).toMatchObject({ state: 'joined', pinned: false })
  expect(await tokens()).toBe('')

  await kubejoin.cli(['grant', 'revoke', name])
  await first.reboot('shutdown', { interfaces: [['198.51.100.15/24'], ['192.0.2.22/24']] })
  await first.waitForCloudInit()
  const addresses = async () => (await plane.api('GET', `/api/v1/nodes/${name}`)).body.status.addresses
  await expect.poll(addresses, SLOWLY).toContainEqual({ type: 'InternalIP', address: '192.0.2.22' })
  await expectPodToRun(subject, first)
  await expectGuardToWork(kubejoin, first, name, unitOf(subject))
  if (software !== 'k0s') await expectRenewal(subject, first)
  await first.stop()

  const again = { ...spec, nodeName: name }
  const second = await bootWithGrant(kubejoin, `${name}-again`, { ...again, waitFor: '0' }, { files })
  expect(await second.finished()).toContain('name_taken')
  await kubejoin.cli(['node', 'replace', name, '--yes'])
  expect(await second.runAgain(again)).toContain(`Node ${name} has joined`)
  expect((await waitForReady(plane, name, SLOWLY)).metadata.uid).not.toBe(node.metadata.uid)

  await kubejoin.cli(['node', 'evict', name, '--yes'])
  const unit = unitOf(subject)
  await second.run(`systemctl stop ${unit} && systemctl start --no-block ${unit}`)
  // RKE2 keeps its kubelet's output out of the journal.
  const log = () =>
    second.run(`journalctl -o cat _SYSTEMD_INVOCATION_ID=$(systemctl show -P InvocationID ${unit})
      tail -n 100 /var/lib/rancher/rke2/agent/logs/kubelet.log || :`)
  await expect
    .poll(log, SLOWLY)
    .toMatch(/Unable to register node.*not found|server is not ready: .*(401|not authorized)/)
  // The kubelet does not log why it was refused, so this asks as it did.
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'Node', metadata: { name } })
  const asNode = [`--as=system:node:${name}`, '--as-group=system:nodes']
  await expect(plane.kubectl([...asNode, 'create', '--validate=false', '-f', '-'], { input })).rejects.toThrow(
    'this node was evicted',
  )
  expect((await plane.api('GET', `/api/v1/nodes/${name}`)).status).toBe(404)

  await second.run('kubejoin-reset')
  expect(await second.runAgain({ ...spec, nodeName: `${name}-reset` })).toContain(`Node ${name}-reset has joined`)
  await expectPodToRun(subject, { ...second, name: `${name}-reset` })
}
