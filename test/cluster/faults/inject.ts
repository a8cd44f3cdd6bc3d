// Breaks one call between an instance of the service and the real API server.
import { once } from 'node:events'
import { expect } from 'vitest'

const reset = () => new Error('connection reset')
const THROTTLED = { status: 429, headers: new Headers({ 'retry-after': '0' }), text: async () => '{"message":"busy"}' }

export const FAULTS = {
  'fails before it takes effect': async () => Promise.reject(reset()),
  'fails after it took effect': async (_call, proceed) => proceed().then(() => Promise.reject(reset())),
  hangs: async ({ signal }) => once(signal, 'abort').then(() => Promise.reject(signal.reason)),
  'is answered 429': async () => THROTTLED,
}

/** Gives the instance's call number `index` the fault. `hit` in the result names that call once it was made. */
export function breakCall(service, index: number, fault: string) {
  const first = service.calls.length
  const outcome: { hit?: string } = {}
  // The client repeats a throttled call three times. All are refused, so that the fault reaches the use case.
  let repeats = fault === 'is answered 429' ? 3 : 0
  service.deadline = () => (fault === 'hangs' && service.calls.length === first + index ? 20 : undefined)
  service.between = (call, proceed) => {
    const name = `${call.method} ${call.path}`
    if (service.calls.length === first + index + 1) outcome.hit = name
    else if (name !== outcome.hit || repeats-- <= 0) return proceed()
    return FAULTS[fault](call, proceed)
  }
  return outcome
}

/** Lets calls through up to number `index`, and none after it, as if the process had been killed there. */
export function dieAfter(service, index: number) {
  const last = service.calls.length + index + 1
  service.between = (_call, proceed) => (service.calls.length > last ? Promise.reject(reset()) : proceed())
}

/** Repeats a request, as the script and an admin would. A fault may only ever show as a 503. */
export async function repeatUntil(request, isDone = (_body) => true) {
  for (let tries = 0; tries < 400; tries++) {
    const { status, body } = await request()
    expect([200, 503], JSON.stringify(body)).toContain(status)
    if (status === 200 && isDone(body)) return body
    await new Promise((resolve) => setTimeout(resolve, 25))
  }
  throw new Error('The request never got there')
}

/** Runs `attempt(index)` for call 0, 1, 2 and on, a few at a time, until one says that there was no such call. */
export async function atEveryCall(attempt: (index: number) => Promise<unknown>, atOnce = 6): Promise<number> {
  for (let from = 0; from < 120; from += atOnce) {
    const hits = await Promise.all(Array.from({ length: atOnce }, (_, offset) => attempt(from + offset)))
    if (!hits.at(-1)) return from + hits.filter(Boolean).length
  }
  throw new Error('The calls have no end')
}
