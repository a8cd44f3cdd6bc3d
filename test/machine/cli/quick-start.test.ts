import { mkdir, mkdtemp, readFile, stat, symlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { attempt, boot, CLI, isReady, run, startControlPlane, startDaemon, waitFor } from '../../lab/index.ts'
import { examplesOf } from '../../manual.ts'

const commandsUnder = (heading: string) => examplesOf('quick-start', heading)[0]

/** A directory and a PATH like the reader's. Its ssh only keeps what it is sent. */
async function openTerminal(plane) {
  const cwd = await mkdtemp(join(tmpdir(), 'reader-'))
  const bin = join(cwd, 'bin')
  await mkdir(bin)
  const programs = { kubejoin: CLI, kubectl: plane.pathOf('kubectl'), node: process.execPath }
  for (const [name, path] of Object.entries(programs)) await symlink(path, join(bin, name))
  await writeFile(join(bin, 'ssh'), '#!/bin/sh\ncat >sent\n', { mode: 0o755 })
  return { cwd, env: { PATH: `${bin}:${process.env.PATH}`, HOME: cwd, KUBECONFIG: plane.kubeconfig } }
}

test("the quick start's own commands lead from a plain cluster to a Ready node, and back", async () => {
  const plane = await startControlPlane()
  onTestFinished(plane.stop)
  const terminal = await openTerminal(plane)
  const here = (name: string) => join(terminal.cwd, name)
  const follow = (heading: string) => run('sh', ['-ec', commandsUnder(heading)], terminal)

  const serving = commandsUnder('2. Start the service').replace(/^kubejoin/m, 'exec $&')
  const up = startDaemon('sh', ['-ec', serving], { ...terminal, log: here('up.log') })
  onTestFinished(up.stop)
  const said = () => readFile(here('up.log'), 'utf8')
  await waitFor('up', async () => (await said()).includes('Machines can join'), { guard: up.assertRunning })
  for (const part of examplesOf('quick-start', '2. Start the service', 'text')[0].trim().split('...'))
    expect(await said()).toContain(part)
  expect((await stat(here('user-data.txt'))).mode & 0o077).toBe(0)

  const machine = await boot({ name: 'worker-1', userData: await readFile(here('user-data.txt')) })
  onTestFinished(machine.stop)
  expect(await follow('4. Watch it join')).toMatch(/condition met[\s\S]*worker-1 .*joined/)
  await machine.waitForCloudInit()
  await follow('3. Boot a machine')
  expect(await machine.run('sh', { input: await readFile(here('sent')) })).toContain('already joined')

  expect(await follow('5. Make a grant of your own')).toMatch(/trusted[\s\S]*worker-1/i)
  expect(await readFile(here('workers.txt'), 'utf8')).toMatch(/^Content-Type: multipart\/mixed;/)

  process.kill(up.pid, 'SIGINT')
  await up.exited
  await follow('Removing it')
  expect((await attempt('kubectl', ['get', 'joingrants', '-A'], terminal)).status).toBe(1)
  expect(isReady((await plane.api('GET', '/api/v1/nodes/worker-1')).body)).toBe(true)
})
