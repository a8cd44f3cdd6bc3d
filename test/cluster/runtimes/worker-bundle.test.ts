import { beforeAll, expect, test } from 'vitest'
import { bundleWorker, startUpCpuMs } from './workerd.ts'

let bundle
beforeAll(async () => {
  bundle = await bundleWorker()
})

test('the Worker would deploy, with its brake, in under 800 KiB gzipped', () => {
  expect(bundle.output).toContain('KUBEJOIN_BRAKE')
  expect(Number(/gzip: ([\d.]+) KiB/.exec(bundle.output)[1])).toBeLessThan(800)
})

test('the Worker starts in under 200 ms of CPU, on a core that starts an empty one in 35', async () => {
  // Busy neighbours slow a core down, so each side's best run is the one to go by.
  const starts = []
  const best = (side) => Math.min(...starts.map((start) => start[side]))
  const cost = () => (best('bundle') - best('empty')) / Math.max(1, best('empty') / 35)
  while (starts.length < 5 || (starts.length < 20 && cost() >= 200)) starts.push(await startUpCpuMs(bundle.dir))
  expect(cost()).toBeLessThan(200)
})
