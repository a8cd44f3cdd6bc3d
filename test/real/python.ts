import { join } from 'node:path'
import { run } from '../../src/lab/processes.ts'
import { cached } from '../../src/lab/programs/cache.ts'

/** The bin directory of a Python environment that has this package. */
export async function pythonBin(requirement: string) {
  const environment = await cached(`python-${requirement}`, async (directory) => {
    await run('python3', ['-m', 'venv', directory])
    await run(join(directory, 'bin/pip'), ['install', '--quiet', requirement])
  })
  return join(environment, 'bin')
}
