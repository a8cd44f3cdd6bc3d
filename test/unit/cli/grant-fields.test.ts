import { Command } from 'commander'
import { expect, test } from 'vitest'
import { addGrantFlags, applyFlags } from '../../../src/cli/grant-flags.ts'
import { GRANT_FIELDS, GrantSpec } from '../../../src/distributions/grant-spec.ts'
import { typedSpec } from '../../../src/grants/flags/from-file.ts'

const expiresAt = '2030-01-01T00:00:00Z'
const fields = Object.entries<any>(GRANT_FIELDS)

test('every field of a grant has an entry with a flag', () => {
  expect(fields.filter(([, { flags }]) => flags.length > 0).map(([name]) => name)).toEqual(Object.keys(GrantSpec.shape))
})

test('an empty value lifts no limit on who may join, in a file or in a flag', async () => {
  const limits = fields.filter(([, { group, schema }]) => group === 'who' && schema.type === 'optional')
  expect(limits.map(([name]) => name)).toContain('maxNodes')
  for (const [name, { flags }] of limits) {
    expect(GrantSpec.safeParse(typedSpec({ expiresAt, [name]: null })).success, name).toBe(false)
    for (const [flag] of flags.map(({ usage }) => usage.split(' ')).filter((words) => words.length > 1)) {
      const command = addGrantFlags(new Command().exitOverride().configureOutput({ writeErr() {} }))
      const apply = async () => applyFlags({ expiresAt }, command.parse([flag, ''], { from: 'user' }).opts())
      await expect(apply().then(GrantSpec.parse), flag).rejects.toThrow()
    }
  }
})
