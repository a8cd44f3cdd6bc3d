import { expect, test } from 'vitest'
import { rotateFully } from '../../../src/api/client.ts'
import { Problem } from '../../../src/lib/problems.ts'

const answer = (keyId: string, deleted: string[], remaining: number) => ({
  keyId,
  revocation: { complete: remaining === 0, deleted, failed: [], remaining, unpinned: 0 },
})

const inTurn =
  (...answers) =>
  async () => {
    const next = answers.shift()
    if (next instanceof Error) throw next
    return next
  }

test('a rotation is repeated until no token is left, and gives the last key with every deleted token', async () => {
  const { first, total } = await rotateFully(inTurn(answer('k1', ['a'], 1), answer('k2', ['b'], 0)))
  expect(first.keyId).toBe('k1')
  expect(total).toEqual(answer('k2', ['a', 'b'], 0))
})

test('a repeat that fails leaves the earlier answer, as partial', async () => {
  const { total } = await rotateFully(inTurn(answer('k1', ['a'], 1), new Problem('cluster_unavailable', 'It is down.')))
  expect(total).toMatchObject({ keyId: 'k1', revocation: { complete: false, failed: [{ detail: 'It is down.' }] } })
})

test('a rotation that revokes nothing is made once', async () => {
  expect((await rotateFully(inTurn({ keyId: 'k1' }, { keyId: 'k2' }))).total).toEqual({ keyId: 'k1' })
})
