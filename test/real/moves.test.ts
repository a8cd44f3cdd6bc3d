// Moves of the service, with the manual's own commands and machines that boot at each stage.
import { appendFileSync, cpSync, mkdtempSync, readFileSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { caIdOf } from '../../src/model/addresses.ts'
import {
  attempt,
  boot,
  CLI,
  DIST,
  isReady,
  LAB_ADDRESS,
  run,
  startControlPlane,
  startDaemon,
  succeeded,
  waitFor,
  waitForReady,
} from '../lab/index.ts'
import { loadNodeImage, placeCommand } from '../machine/deploy/files.ts'
import { blocksOf, examplesOf } from '../manual.ts'
import { scheduler } from './moves.needs.ts'

async function openTerminal(planeOptions?) {
  const plane = await startControlPlane(planeOptions)
  onTestFinished(plane.stop)
  const cwd = mkdtempSync(join(plane.dir, 'reader-'))
  const programs = { kubejoin: CLI, kubectl: plane.pathOf('kubectl'), node: process.execPath }
  for (const [name, path] of Object.entries(programs)) symlinkSync(path, join(cwd, name))
  const terminal = { cwd, env: { PATH: `${cwd}:${process.env.PATH}`, HOME: cwd, KUBECONFIG: plane.kubeconfig } }
  const paste = (commands: string) => run('sh', ['-ec', commands], terminal)

  function start(command: string, log: string) {
    const daemon = startDaemon('sh', ['-ec', `exec ${command}`], { ...terminal, log: join(cwd, log) })
    onTestFinished(daemon.stop)
    return { ...daemon, said: () => readFileSync(join(cwd, log), 'utf8') }
  }
  /** Boots a machine until it has joined, and gives what its join recorded of its user-data. */
  async function joins(name: string, userData: string, files = {}) {
    const machine = await boot({ name, userData, files })
    try {
      await waitForReady(plane, machine, { timeout: 300_000 })
    } finally {
      await machine.stop()
    }
    return JSON.parse(await paste(`kubejoin join show ${name} -o json`)).userData
  }
  return { plane, terminal, paste, start, joins, read: (file) => readFileSync(join(cwd, file), 'utf8') }
}

const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/

/** The stub that release 0.1.0 rendered, with this cluster's pass and CA. */
function releasedStub(stub: string) {
  const { userData } = JSON.parse(readFileSync(new URL('../fixtures/v2.json', import.meta.url), 'utf8'))
  const recorded: string = userData['/grants/workers/user-data?format=sh']
  return [PEM, /KJ_PASS=.*/].reduce((text, part) => text.replace(part, part.exec(stub)[0]), recorded)
}

test('old and new user-data join throughout a move to a new address and a new CA', async () => {
  const { terminal, paste, start, joins, read } = await openTerminal()
  const [first, second] = [`https://${LAB_ADDRESS}:8443`, 'https://198.51.100.1:8443']
  const follow = (page: string, heading: string, index = 0) =>
    paste(
      examplesOf(page, heading)
        [index].replaceAll('https://192.0.2.5:8443', first)
        .replaceAll('https://join.example.com:8443', second),
    )
  const render = () => paste('kubejoin user-data workers --format sh')
  await paste(`kubejoin install --url ${first} && kubejoin grant create workers`)
  const service = start('kubejoin serve', 'serve.log')
  await waitFor('serve', () => service.said().includes('Listening'), { guard: service.assertRunning })
  const old = releasedStub(await render())
  const oldCa = caIdOf(old)

  await follow('deploying', 'Moving to another address')
  const [atNewAddress, withOldCa] = [read('user-data.txt'), await render()]
  expect(await joins('old-1', old)).toEqual({ url: first, ca: oldCa })
  expect(await joins('new-1', atNewAddress)).toEqual({ url: second, ca: oldCa })

  await follow('configuration', 'Rotating the CA')
  const [newest, newCa] = [read('user-data.txt'), caIdOf(await render())]
  expect(newCa).not.toBe(oldCa)
  expect(await joins('old-2', old)).toEqual({ url: first, ca: oldCa })
  expect(await joins('new-2', newest)).toEqual({ url: second, ca: newCa })

  // wget has another TLS library, which must also find its way through the cross-certificate.
  const withWget = (stub: string) => stub.replace('\n', '\nrm /usr/bin/curl\n')
  expect((await joins('old-wget', withWget(withOldCa))).ca).toBe(oldCa)
  expect((await joins('new-wget', withWget(await render()))).ca).toBe(newCa)
  const { stdout } = await attempt('kubejoin', ['doctor'], terminal)
  expect(stdout).toMatch(/Joins with the earlier address \S+ in the last 7 days: 2,/)
  expect(stdout).toMatch(/Joins with the earlier CA \w+ in the last 7 days: 4,/)

  await follow('deploying', 'Moving to another address', 1)
  await follow('configuration', 'Rotating the CA', 1)
  expect(await joins('new-3', newest)).toEqual({ url: second, ca: newCa })
  const inspected = await attempt('kubejoin', ['inspect', '-o', 'json'], { ...terminal, input: old + withOldCa })
  expect(JSON.parse(inspected.stdout).passes[0].standing).toBe('stranded')
  service.assertRunning()
}, 1_800_000)

test("after up and deploy cluster, up's user-data joins a machine through a pod, also after an upgrade", async () => {
  const { plane, terminal, paste, start, joins, read } = await openTerminal({
    controllerManagerFlags: ['--controllers=daemonset'],
  })
  start(`${await scheduler()} --kubeconfig ${plane.kubeconfig} --secure-port 0 --leader-elect=false`, 'scheduler.log')
  const get = (path: string) => succeeded(plane.api('GET', path))
  const pods = async () => (await get('/api/v1/namespaces/kubejoin/pods')).items.map(({ metadata }) => metadata.name)
  const code = () => paste('kubectl -n kubejoin get configmaps -o name -l kubejoin.internal/deployment')

  // The cluster's only Node. Like a new control plane's, it is tainted, and not ready for want of a network plugin.
  const node = await boot({ name: 'cp1' })
  onTestFinished(node.stop)
  await node.run(
    (await plane.kubeadm(['token', 'create', '--print-join-command'])).replace(
      /join \S+/,
      `join ${plane.nodeEndpoint} --ignore-preflight-errors=all`,
    ),
  )
  await node.run('rm /etc/cni/net.d/* && systemctl restart containerd')
  await paste('kubectl label node cp1 node-role.kubernetes.io/control-plane=')
  await paste('kubectl taint node cp1 node-role.kubernetes.io/control-plane:NoSchedule')
  await waitFor('the Node not to be ready', async () => !isReady(await get('/api/v1/nodes/cp1')))
  await loadNodeImage(node)

  await placeCommand(node.root)
  await node.write({
    '/root/admin.conf': readFileSync(plane.kubeconfig, 'utf8').replace(plane.server, `https://${plane.nodeEndpoint}`),
  })
  const up = examplesOf('quick-start', '2. Start the service')[0].trim()
  await node.run(
    `systemd-run --unit up -E KUBECONFIG=/root/admin.conf -E OPENSSL_CONF=/dev/null -p WorkingDirectory=/root sh -c '${up}'`,
  )
  const userData = await waitFor('up', () => node.run('cat /root/user-data.txt'), { interval: 1000, timeout: 300_000 })

  const [deployCommand, ...next] = blocksOf('README.md')
    .find(({ text }) => text.includes('deploy cluster'))
    .text.split('\n')
    .filter((line) => line.startsWith('kubejoin'))
  const deploying = start(deployCommand, 'deploy.log')
  await waitFor('its advice', () => deploying.said().includes('stop it'), {
    guard: deploying.assertRunning,
    timeout: 300_000,
  })
  await node.run('systemctl stop up')
  await deploying.exited
  expect(deploying.said()).toContain('kubejoin is ready')

  const url = `https://${node.address}:8443`
  expect(await paste('kubejoin user-data first')).toBe(userData)
  expect((await joins('w1', userData)).url).toBe(url)
  expect(await paste('kubectl -n kubejoin logs daemonset/kubejoin')).toContain('"node":"w1"')
  const write = await attempt(
    'kubectl',
    ['-n', 'kubejoin', 'exec', 'daemonset/kubejoin', '--', 'node', '-e', 'fs.appendFileSync("/app/kubejoin.mjs", ";")'],
    terminal,
  )
  expect(write.stderr).toContain('EROFS')

  // Another release of the package.
  const [podsBefore, codeBefore] = [await pods(), await code()]
  const newer = join(dirname(DIST), 'newer')
  cpSync(DIST, newer, { recursive: true })
  appendFileSync(join(newer, 'cluster/kubejoin.mjs'), '\nconsole.error("The newer code runs.")\n')
  await paste(`node ${newer}/cli.js deploy cluster`)
  expect(await paste('kubectl -n kubejoin logs daemonset/kubejoin')).toContain('The newer code runs.')
  expect(await pods()).toHaveLength(1)
  expect(await pods()).not.toEqual(podsBefore)
  expect(await code()).not.toContain(codeBefore.split('\n')[0])
  await paste(next.filter((line) => !line.includes('--watch')).join('\n'))
  expect((await joins('w2', read('user-data.txt'))).url).toBe(url)

  await paste('kubejoin deploy cluster --destroy --yes')
  expect([await pods(), await code(), await node.run('ss -Hltn sport 8443')]).toEqual([[], '', ''])
  expect(await paste('kubejoin user-data first')).toBe(userData)
}, 1_800_000)
