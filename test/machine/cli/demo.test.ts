import { mkdtemp, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { nodesInConsole, startDemo } from '../../lab/demo.ts'
import { run } from '../../lab/index.ts'

const hostState = () => run('cat', ['/proc/self/mounts', '/proc/net/route', '/proc/sys/net/ipv4/ip_forward'])

test('as root the demo boots a machine that becomes Ready, and leaves the host as it was', async () => {
  const before = await hostState()
  const demo = await startDemo([], { root: true })

  const { status, stdout, stderr } = await demo.ended

  expect({ status, stderr }).toEqual({ status: 0, stderr: '' })
  expect(stdout).toContain('worker-1 | kubejoin: Node worker-1 has joined')
  expect(stdout).toMatch(/kubectl get nodes\n.*\n +worker-1 +Ready +worker .*\n$/)
  expect(await demo.files()).toEqual(['kubeconfig', 'tmp'])
  expect(await hostState()).toBe(before)
})

test("--keep's commands reach into the demo's network, and a signal then takes the machine down", async () => {
  const demo = await startDemo(['--keep'], { root: true })
  const [, commands] = await demo.says(/try:\n([\s\S]*)Press Ctrl-C/)
  const output = await run('sh', ['-ec', commands])
  expect(output).toMatch(/worker-1 +Ready[\s\S]*multipart\/mixed[\s\S]*kubeadm join/)
  expect(await nodesInConsole(output)).toEqual(['worker-1'])
  const programs = () => run('sh', ['-c', 'cat /proc/[0-9]*/comm; true'])
  expect(await programs()).toContain('kubelet')

  demo.child.kill('SIGTERM')

  expect(await demo.ended).toMatchObject({ status: 0, stderr: '' })
  expect(await programs()).not.toMatch(/kube|etcd|systemd/)
  expect(await demo.files()).toEqual(['kubeconfig', 'tmp'])
})

test('where a machine will not power on, the demo says why and goes on without one', async () => {
  const bin = await mkdtemp(join(tmpdir(), 'bin-'))
  await writeFile(join(bin, 'systemd-nspawn'), '#!/bin/sh\necho "Not on this host" >&2\nexit 1\n', { mode: 0o755 })
  const demo = await startDemo([], { root: true, env: { PATH: `${bin}:${process.env.PATH}` } })

  const { status, stdout } = await demo.ended

  expect(status).toBe(0)
  expect(stdout).toMatch(/No machine will boot: .*Not on this host[\s\S]*Left out[\s\S]*worker-1 +\w+ +worker/)
})
