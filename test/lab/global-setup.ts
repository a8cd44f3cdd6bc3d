import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { run } from '../../src/demo/processes.ts'
import { condaTool } from '../../src/demo/programs/conda.ts'

export default async function setup() {
  // With conda at hand, a failed install is a fault to report, not a reason to look elsewhere.
  if (condaTool()) process.env.KUBEJOIN_DOWNLOADS ??= 'off'
  await run(process.execPath, ['scripts/build.mjs'])

  // One directory for the run's temporary files, so that even a crashed test leaves none.
  const scratch = await mkdtemp(join(tmpdir(), 'kubejoin-test-'))
  process.env.TMPDIR = scratch
  return () => rm(scratch, { recursive: true, force: true })
}
