import { globSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { interfaceOf } from '../fixtures/interface.ts'
import { PAGES, readPage } from '../manual.ts'

// The reference is generated from the code, so it cannot disagree with it.
const manual = ['README.md', ...PAGES.filter((page) => page !== 'docs/reference.md')].map(readPage).join('\n')
const words = new Set(manual.match(/[\w-]+/g))

function isDocumented(line: string): boolean {
  const [kind, ...names] = line.split(' ')
  if (kind === 'command') return manual.includes(names.join(' '))
  if (kind === 'flag') return new RegExp(`${names.slice(1, -1).join(' ')} [^\`\n]*${names.at(-1)}\\b`).test(manual)
  return ['code', 'variable', 'export'].includes(kind) && words.has(names[0])
}

test('each released command, flag, error code, variable and export that the manual names still exists', async () => {
  const today = new Set(await interfaceOf('.'))
  const documented = globSync('test/fixtures/*-interface.txt')
    .flatMap((file) => readFileSync(file, 'utf8').trim().split('\n'))
    .filter(isDocumented)
  expect(documented).toContain('flag kubejoin grant revoke --evict-nodes')
  expect(documented.filter((line) => !today.has(line))).toEqual([])
})
