// Runs functions of the script that only compute, on this host and in a temporary directory.
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { assignments } from '../../../src/lib/shell.ts'
import { LIBRARY } from '../../../src/machine/library.ts'
import { run } from '../../lab/index.ts'

/** The text of these functions alone, so that nothing else of the script can run. */
export const functions = (...names: string[]) =>
  names
    .map((name) => {
      const pattern = new RegExp(`^${name}\\(\\) [{(]\\n.*?^[})]\\n(?=\\n|(?!.))`, 'ms')
      const found = LIBRARY.flatMap(({ text }) => pattern.exec(text) ?? [])
      if (found.length !== 1) throw new Error(`${found.length} modules define ${name}`)
      return found[0]
    })
    .join('\n')

/** What each call prints, or `!` and its status if it fails. Each runs in a subshell, where `KJ_RUN` holds `files`. */
export async function outputsOf(code: string, calls: string[], { files = {}, variables = {}, shell = ['dash'] } = {}) {
  const directory = await mkdtemp(join(tmpdir(), 'pure-'))
  try {
    for (const [name, content] of Object.entries<string>(files)) await writeFile(join(directory, name), content)
    const each = calls.map((call) => `(set -e\n${call}\n); s=$?; [ $s -eq 0 ] || printf '!%s' $s; printf '\\0'`)
    const input = ['set -uf', assignments({ ...variables, KJ_RUN: directory }), code, ...each].join('\n')
    return (await run(shell[0], shell.slice(1), { input, cwd: directory })).split('\0').slice(0, -1)
  } finally {
    await rm(directory, { recursive: true })
  }
}
