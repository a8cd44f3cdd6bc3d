import { mkdtemp } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { controlPlanePrograms } from '../../../src/lab/control-plane/start.ts'
import { nodesInConsole, startDemo } from '../../lab/demo.ts'
import { findProgram, run } from '../../lab/index.ts'

beforeAll(() => Promise.all(controlPlanePrograms().map(findProgram)))

test('without root the demo registers a Node, says what it left out, and leaves nothing behind', async () => {
  const demo = await startDemo([])

  const { status, stdout, stderr } = await demo.ended

  expect({ status, stderr }).toEqual({ status: 0, stderr: '' })
  expect(stdout).toMatch(/No machine will boot.*\n.*\n.*Left out: cloud-init/)
  expect(stdout).toMatch(/kubectl get nodes\n.*\n +worker-1 +\w+ +worker .*\n$/)
  expect(await demo.files()).toEqual(['kubeconfig', 'tmp'])
})

test('--keep prints commands that work, and Ctrl-C then removes it all', async () => {
  const demo = await startDemo(['--keep'])
  const [, commands] = await demo.says(/try:\n([\s\S]*)Press Ctrl-C/)

  const output = await run('sh', ['-ec', commands], { env: { KUBECONFIG: '/nonexistent' } })
  expect(output).toMatch(/worker-1[\s\S]*multipart\/mixed[\s\S]*kubeadm join[\s\S]*worker-1/)
  expect(await nodesInConsole(output)).toEqual(['worker-1'])

  demo.child.kill('SIGINT')
  expect(await demo.ended).toMatchObject({ status: 0, stderr: '' })
  expect(await demo.files()).toEqual(['kubeconfig', 'tmp'])
  await expect(fetch(`${/https:\S+/.exec(demo.said.stdout)}/healthz`)).rejects.toMatchObject({
    cause: { code: 'ECONNREFUSED' },
  })
})

test('with no way to get the programs, the demo says so and shows what to run instead', async () => {
  const empty = await mkdtemp(join(tmpdir(), 'empty-'))
  const demo = await startDemo([], { env: { PATH: empty, KUBEJOIN_CACHE: empty, KUBEJOIN_DOWNLOADS: 'off' } })

  const { status, stdout, stderr } = await demo.ended

  expect(status).toBe(1)
  expect(stdout).toMatch(/Kubernetes 1\.34: about \d+ MB/)
  expect(stderr).toMatch(/Cannot get kube-apiserver .* install micromamba/)
  expect(stderr).toMatch(/limactl start[\s\S]*kubejoin up[\s\S]*kind create cluster\s+kubejoin up\n$/)
  expect(stderr).not.toMatch(/^\s+at /m)
})
