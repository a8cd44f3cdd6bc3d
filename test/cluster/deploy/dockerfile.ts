// No test may assume a Docker engine. This carries out a Dockerfile's COPY and RUN lines in plain directories instead,
// with this machine's Node in place of the base image.
import { cpSync, mkdirSync, mkdtempSync, readFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join, resolve } from 'node:path'
import { run } from '../../lab/index.ts'

const linesOf = (file) =>
  readFileSync(file, 'utf8')
    .split('\n')
    .filter((line) => line && !line.startsWith('#'))

/** The last stage: its `root` directory, and the rest of its instructions by name. */
export async function replayDockerfile(context: string, env) {
  const allowed = linesOf(join(context, '.dockerignore'))
  const stages = {}
  let stage
  for (const line of linesOf(join(context, 'Dockerfile'))) {
    const [instruction, ...words] = line.split(' ')
    const within = (path) => join(stage.root, resolve(stage.WORKDIR, path))
    if (instruction === 'FROM') {
      stage = { root: mkdtempSync(join(tmpdir(), 'stage-')), WORKDIR: '/' }
      stages[words[2]] = stage
    } else if (instruction === 'COPY') {
      const from = words[0].startsWith('--from=') && stages[words.shift().slice('--from='.length)].root
      const target = words.pop()
      for (const source of words) {
        if (!from && !allowed.includes(`!${source}`)) throw new Error(`.dockerignore leaves out ${source}`)
        const to = within(target.endsWith('/') ? target + basename(source) : target)
        cpSync(join(from || context, source), to, { recursive: true, verbatimSymlinks: true })
      }
    } else if (instruction === 'RUN') {
      mkdirSync(within('.'), { recursive: true })
      await run('sh', ['-c', words.join(' ')], { cwd: within('.'), env })
    } else if (stage) stage[instruction] = words.join(' ')
  }
  return stage
}
