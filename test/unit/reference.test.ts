import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { ADVICE } from '../../scripts/reference/errors.ts'
import { renderReference } from '../../scripts/reference/page.ts'
import { GRANT_FIELDS } from '../../src/distributions/grant-spec.ts'
import { PROBLEMS } from '../../src/lib/problems.ts'

const PAGE = readFileSync('docs/reference.md', 'utf8')

test('the reference is current (if not, run: npm run generate)', { timeout: 60_000 }, async () => {
  expect(PAGE).toBe(await renderReference())
})

test('the reference has every flag of a grant', () => {
  const flags = Object.values(GRANT_FIELDS).flatMap((field) => field.flags.map(({ usage }) => usage))
  expect(flags.filter((usage) => !PAGE.includes(`\`${usage}\``))).toEqual([])
})

test('every error code has a cause and a fix in scripts/reference/errors.ts', () => {
  expect(Object.keys(ADVICE).sort()).toEqual(Object.keys(PROBLEMS).sort())
})
