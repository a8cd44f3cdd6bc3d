import * as fc from 'fast-check'
import { quote } from 'shlex'
import { beforeAll, describe, expect, test } from 'vitest'
import toml from '../../../src/machine/runtime/toml.sh'
import { findProgram } from '../../lab/index.ts'
import { SEED } from '../../texts.ts'
import { anyToml, NAMES, parsed, valuesByLibrary, valuesIn } from '../../toml.ts'
import { outputsOf } from './pure.ts'

const numbered = (texts: string[]) => Object.fromEntries(texts.entries())

describe.each([
  ['mawk', []],
  ['busybox', ['awk']],
])('with the awk of %s', (name, args) => {
  let code
  beforeAll(async () => {
    code = `awk() { ${[await findProgram({ name, debian: name }), ...args].join(' ')} "$@"; }\n${toml}`
  })

  test('the reader finds the values that a TOML library finds', async () => {
    const files = await fc.sample(anyToml, { seed: SEED, numRuns: 300 })
    const calls = files.map((_, index) => `toml_flatten <${index}`)

    const printed = await outputsOf(code, calls, { files: numbered(files) })

    expect(files.filter((file) => Object.keys(valuesByLibrary(file)).length > 5).length).toBeGreaterThan(50)
    for (const [index, file] of files.entries()) expect(valuesIn(printed[index]), file).toEqual(valuesByLibrary(file))
  })

  test('an edit sets one value, and the library finds all else as it was', async () => {
    const anyPath = fc.array(fc.constantFrom(...NAMES), { minLength: 1, maxLength: 4 })
    const samples = await fc.sample(fc.tuple(anyToml, anyPath, fc.nat()), { seed: SEED, numRuns: 400 })
    const cases = samples.flatMap(([file, path, choice]) => {
      // Most edits are of a key that the file has, or beside one.
      const known = Object.keys(valuesByLibrary(file)).filter((key) => !key.startsWith('list|'))
      const near = known[choice % known.length]?.split('|') ?? path
      const keys = [path, near, [...near.slice(0, -1), ...path]][choice % 3]
      const expected = parsed(file)
      let table = expected
      for (const key of keys.slice(0, -1)) {
        if (!isTable(table)) return []
        table[key] ??= {}
        table = table[key]
      }
      if (!isTable(table) || isTable(table[keys.at(-1)])) return []
      table[keys.at(-1)] = ['new & \\1']
      return [{ file, key: keys.join('|'), expected }]
    })
    const calls = cases.map(({ key }, index) => `toml_with ${quote(key)} '["new & \\\\1"]' <${index}`)

    const edited = await outputsOf(code, calls, { files: numbered(cases.map(({ file }) => file)) })

    expect(cases.length).toBeGreaterThan(250)
    for (const [index, { file, key, expected }] of cases.entries()) {
      const told = `${key} in:\n${file}\ngave:\n${edited[index]}`
      expect(() => parsed(edited[index]), told).not.toThrow()
      expect(parsed(edited[index]), told).toEqual(expected)
    }
  })

  test.each(['a = ', 'a = "open', 'a = """open', 'a = [1, 2', 'a = { b = 1', 'a b', '= 1', '[a'])(
    'it refuses %j',
    async (file) => {
      expect(() => parsed(file)).toThrow()
      expect(await outputsOf(code, ['toml_flatten <0 >/dev/null', 'toml_with b 1 <0'], { files: { 0: file } })).toEqual(
        ['!1', '!1'],
      )
    },
  )
})

const isTable = (value) => typeof value === 'object' && !Array.isArray(value) && !(value instanceof Date)
