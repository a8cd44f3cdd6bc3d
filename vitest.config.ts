import { availableParallelism } from 'node:os'
import { defineConfig, type Plugin } from 'vitest/config'
import { labPool } from './test/lab/pool.ts'

const MINUTE = 60_000

const shellAsText: Plugin = {
  name: 'shell-as-text',
  transform: (text, id) => (id.endsWith('.sh') ? { code: `export default ${JSON.stringify(text)}`, map: null } : null),
}

const project = (name: string, minutes: number, more = {}) => ({
  plugins: [shellAsText],
  test: {
    name,
    include: [`test/${name}/**/*.test.ts`],
    testTimeout: minutes * MINUTE,
    hookTimeout: 10 * MINUTE,
    expect: { poll: { timeout: MINUTE, interval: 200 } },
    ...more,
  },
})

export default defineConfig({
  test: {
    globalSetup: 'test/lab/global-setup.ts',
    // A file spends much of its time waiting for the cluster, so one more than the cores keeps them busy.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    projects: [
      project('unit', 2),
      project('cluster', 5),
      project('machine', 10, { pool: labPool, globalSetup: 'test/lab/machine-setup.ts' }),
    ],
  },
})
