// The Worker under the limit of Cloudflare's free plan, which workerd does not enforce: an invocation's 51st call throws.
import { AsyncLocalStorage } from 'node:async_hooks'
import worker from '../../../src/runtimes/workers/worker.ts'

const LIMIT = 50
const invocation = new AsyncLocalStorage<string[]>()
const send = globalThis.fetch

globalThis.fetch = async (url, init) => {
  if (invocation.getStore().push(`${init?.method} ${url}`) > LIMIT) throw new Error('Too many subrequests.')
  return send(url, init)
}

/** A copy of `env` starts a new instance. The answer has the calls that were tried, the refused ones included. */
async function cold(request, env, context) {
  const tick = request.headers.get('test-tick')
  const background = []
  const answer = await (tick
    ? worker.scheduled(JSON.parse(tick), { ...env }).then(
        () => Response.json({}),
        (error) => Response.json({ detail: error.message }, { status: 500 }),
      )
    : worker.fetch(request, { ...env }, { ...context, waitUntil: (work) => background.push(work) }))
  await Promise.all(background)
  return Response.json({ status: answer.status, text: await answer.text(), calls: invocation.getStore() })
}

export default {
  fetch: (request, env, context) =>
    invocation.run([], () => (request.headers.has('test-cold') ? cold : worker.fetch)(request, env, context)),
  scheduled: (event, env) => invocation.run([], () => worker.scheduled(event, env)),
}
