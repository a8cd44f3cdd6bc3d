import { availableParallelism } from 'node:os'
import { defineConfig, type Plugin } from 'vitest/config'
import { labPool } from './test/lab/pool.ts'

import { TIERS } from './test/tiers.ts'

const MINUTE = 60_000

const shellAsText: Plugin = {
  name: 'shell-as-text',
  transform: (text, id) => (id.endsWith('.sh') ? { code: `export default ${JSON.stringify(text)}`, map: null } : null),
}

const project = (name: string, minutes: number, more = {}) => ({
  plugins: [shellAsText],
  test: {
    name,
    ...TIERS[name],
    testTimeout: minutes * MINUTE,
    hookTimeout: 10 * MINUTE,
    expect: { poll: { timeout: MINUTE, interval: 200 } },
    ...more,
  },
})

const BUILT = { globalSetup: ['test/lab/build.ts'] }
const BOOTED = { pool: labPool, globalSetup: [...BUILT.globalSetup, 'test/lab/machine-setup.ts'] }

export default defineConfig({
  test: {
    globalSetup: 'test/lab/global-setup.ts',
    // A file spends much of its time waiting for the cluster, so one more than the cores keeps them busy.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    projects: [
      // Loading the source again for each file would take longer than the tests do.
      project('unit', 2, { isolate: false }),
      project('programs', 2, BUILT),
      project('cluster', 5, BUILT),
      project('machine', 10, BOOTED),
      project('cluster-full', 5, BUILT),
      project('machine-full', 10, BOOTED),
      project('cluster-real', 20, BUILT),
      project('real', 20, { ...BOOTED, globalSetup: [...BOOTED.globalSetup, 'test/lab/real-setup.ts'] }),
      project('vm', 90, { ...BOOTED, globalSetup: [...BOOTED.globalSetup, 'test/vm/setup.ts'] }),
    ],
  },
})
