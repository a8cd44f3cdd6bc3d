import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { ANONYMOUS } from '../../../src/api/options.ts'
import { AT_ONCE, createQueue, LINGER_MS, PACE_MS } from '../../../src/runtimes/node/queue.ts'

const CAPACITY = 160
const NEVER = () => new Promise(() => {})
let queue, shed

beforeEach(() => {
  vi.useFakeTimers()
  shed = 0
  queue = createQueue(CAPACITY, () => shed++)
})
afterEach(() => void vi.useRealTimers())

const settle = (ms = 0) => vi.advanceTimersByTimeAsync(ms)

async function send(name: string, count = 1, read: () => Promise<unknown> = async () => {}) {
  const requests = []
  while (requests.length < count) {
    const ticket = queue.ticket()
    const request = { state: 'held', end: () => Object.assign(request, { state: 'done' }) && ticket.leave() }
    ticket.takeTurn({ name, isGrant: name.startsWith('grant') }, read).then(
      () => (request.state = 'running'),
      (error) => (request.state = error.code),
    )
    requests.push(request)
    await settle()
  }
  return requests
}
const those = (state: string, requests) => requests.filter((request) => request.state === state)

async function endAll(requests) {
  for (const request of requests) request.end()
  await settle()
}

test("a burst runs in order, leaves room for another grant's machine, and takes the room back afterwards", async () => {
  const burst = await send('grant-a', 150)
  expect(those('running', burst)).toEqual(burst.slice(0, AT_ONCE.alone))

  const other = await send('grant-b')
  expect(other[0].state).toBe('running')
  await endAll([...other, ...those('running', burst)])
  expect(those('running', burst)).toEqual(burst.slice(AT_ONCE.alone, AT_ONCE.alone + AT_ONCE.sharing))

  vi.setSystemTime(Date.now() + LINGER_MS)
  await endAll(those('running', burst))
  expect([those('running', burst).length, shed]).toEqual([AT_ONCE.alone, 0])
})

test('neither admins nor strangers slow a grant down', async () => {
  await send('admins')
  expect(those('running', await send(ANONYMOUS, 50))).toHaveLength(AT_ONCE.anonymous)
  expect(those('running', await send('grant-a', 50))).toHaveLength(AT_ONCE.alone)
})

test('requests that hang do not stop the others of their grant, and slow bodies do not count as running', async () => {
  await send('grant-a', 40, NEVER)
  const requests = await send('grant-a', AT_ONCE.alone + 10)
  await settle(4 * PACE_MS)
  expect(those('running', requests)).toHaveLength(AT_ONCE.alone + 4)
})

test('slow callers with no credential keep an eighth of the places, and the oldest give way to a prompt one', async () => {
  const slow = await send(ANONYMOUS, 800, NEVER)
  expect(those('held', slow)).toEqual(slow.slice(-CAPACITY / 8))
  expect(those('running', await send(ANONYMOUS))).toHaveLength(1)
  expect(those('overloaded', await send('grant-a', (CAPACITY * 7) / 8))).toEqual([])
})

test('two grants that each want every place end with half, and nothing that runs is turned away', async () => {
  const first = await send('grant-a', CAPACITY + 5)
  expect(those('overloaded', first)).toEqual(first.slice(CAPACITY))
  const second = await send('grant-b', CAPACITY)
  expect([first, second].map((all) => all.length - those('overloaded', all).length)).toEqual([80, 80])
  expect([those('running', first).length, queue.size(), shed]).toEqual([AT_ONCE.alone, CAPACITY, CAPACITY + 5])

  await endAll([...first, ...second])
  expect(queue.size()).toBe(0)
})

test('a request holds one place when it moves to another party, and its own error is passed on', async () => {
  const ticket = queue.ticket()
  await ticket.takeTurn({ name: ANONYMOUS }, async () => {})
  await expect(ticket.takeTurn({ name: 'admins' }, () => Promise.reject(new Error('bad')))).rejects.toThrow('bad')
  expect(queue.size()).toBe(1)
  ticket.leave()
  expect(queue.size()).toBe(0)
})
