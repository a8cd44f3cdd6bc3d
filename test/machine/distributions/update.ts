// One node's updates on k0s, k3s or RKE2. test/real runs it against the stand-ins and against the real k0s.
import { expect } from 'vitest'
import { succeeded, waitForReady } from '../../lab/index.ts'
import { SLOWLY } from '../host/updates.ts'
import { applyGrant, bootWithGrant, expectNodeOptions, NODE_OPTIONS } from '../stand-ins/joining.ts'
import type { Subject } from './life-cycle.ts'

const MIRRORS = { registryMirrors: { 'docker.io': ['https://mirror.example.com'] } }

/** Gives the machine, and a function that updates it to a spec with these fields and gives what the script printed. */
export async function liveThroughUpdates({ software, plane, kubejoin, files, spec: own }: Subject, options = {}) {
  const name = `${software}-u`
  const kubeletArgs = { ...NODE_OPTIONS.kubeletArgs, ...own.kubeletArgs }
  const spec = { ...NODE_OPTIONS, ...own, kubeletArgs }
  const node = () => succeeded(plane.api('GET', `/api/v1/nodes/${name}`))
  const mirrored = async () => (await machine.exec('grep -rl mirror.example.com /etc/k0s /etc/rancher')).stdout !== ''
  async function update(fields: object, ...flags: string[]) {
    await applyGrant(kubejoin, name, { ...spec, ...fields })
    const input = await kubejoin.cli(['script', name, '--action', 'update', ...flags])
    return (await machine.exec('sh 2>&1', { input, timeout: 600_000 })).stdout
  }
  const machine = await bootWithGrant(kubejoin, name, spec, { files, ...options })
  expect(await machine.finished()).toContain(`Node ${name} has joined`)
  const { uid } = (await waitForReady(plane, name, SLOWLY)).metadata

  expect(await update({ ...MIRRORS, kubeletArgs: { ...kubeletArgs, 'max-pods': '44' } })).toContain('is updated')
  await expect.poll(async () => (await node()).status.capacity.pods, SLOWLY).toBe('44')
  expect(await mirrored()).toBe(true)

  const failure = await update({ kubeletArgs: { ...kubeletArgs, 'no-such-flag': '1' } })
  expect(failure).toMatch(/unknown flag: --no-such-flag.*The earlier settings are back\./s)
  expect(await mirrored()).toBe(true)

  expect(await update({})).toContain('is updated')
  await expect.poll(async () => (await node()).status.capacity.pods, SLOWLY).toBe('33')
  expectNodeOptions(await node())
  expect([await mirrored(), (await node()).metadata.uid]).toEqual([false, uid])
  return { machine, update }
}
