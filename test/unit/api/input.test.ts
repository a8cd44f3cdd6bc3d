import { expect, test } from 'vitest'
import { refuseUndecoded } from '../../../src/api/input.ts'

const nested = (text: string) => JSON.parse(`{"spec":{"taints":${'['.repeat(120_000)}"${text}"${']'.repeat(120_000)}}}`)

test('text that was not UTF-8 is found in a key or a value, however deep', () => {
  expect(() => refuseUndecoded(nested('café'))).not.toThrow()
  expect(() => refuseUndecoded(nested('caf\uFFFD'))).toThrow(/^taints: .*not Unicode/)
  expect(() => refuseUndecoded({ labels: { 'caf\uFFFD': '' } })).toThrow(/not Unicode/)
})
