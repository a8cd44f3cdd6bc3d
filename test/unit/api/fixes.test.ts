import { Command } from 'commander'
import { expect, test } from 'vitest'
import { OPERATIONS_OF, operationsIn } from '../../../src/api/fixes.ts'
import { ROUTES } from '../../../src/api/routes/index.ts'
import { COMMANDS } from '../../../src/cli/commands/index.ts'

test('every command that can call the service has its operations', { timeout: 60_000 }, async () => {
  const remote: string[] = []
  for (const { name, load } of COMMANDS) {
    const top = new Command(name)
    ;(await load()).define(top)
    for (const one of top.commands.length > 0 ? top.commands : [top])
      if (one.options.some(({ long }) => long === '--server')) remote.push(one === top ? name : `${name} ${one.name()}`)
  }
  expect(Object.keys(OPERATIONS_OF).sort()).toEqual(remote.sort())
})

test.each([
  ['See: kubejoin node evicted', ['listEvictions']],
  ['Run "kubejoin sweep", or: kubejoin node evict w1. Then kubejoin sweep', ['sweep', 'evictNode']],
  ['kubejoin did not make it. Run: kubejoin install', []],
])('the advice %j names the operations %j', (text, ids) => {
  expect(operationsIn(text, ROUTES).map(({ id }) => id)).toEqual(ids)
})
