import { doubling, poll } from '../lib/poll.ts'
import { causeOf, Problem } from '../lib/problems.ts'
import { explainStoppedWorker } from '../lib/stopped-worker.ts'
import { parseJson } from '../lib/text.ts'
import { SECOND } from '../lib/time.ts'
import { createTransport } from '../runtimes/node/transport.ts'

interface Service {
  url: string
  /** PEM. Absent when the certificate is publicly trusted. */
  ca?: string
  /** The uids of the Secret or the pods that the new tokens are bound to. Any of them will do. */
  credentials: string[]
}

// Longer than the service's own deadline for a call, so that its explanation arrives.
const ANSWER_WITHIN = 25 * SECOND

const CHALLENGED =
  "Cloudflare answers with a challenge, as it will to machines. Turn off the zone's Bot Fight Mode, or exempt their addresses with an IP Access rule."

/** Waits until the service reaches the cluster with the new token. An old instance, or another cluster, does not count. */
export async function waitUntilReady({ url, ca, credentials }: Service, within: number, advice: string): Promise<void> {
  const send = createTransport({ context: url, server: url, ca, actAs: {} })
  let last = ''
  async function isReadyWith(credential: string) {
    try {
      const response = await send(`${url}/readyz?credential=${credential}`, {
        method: 'GET',
        headers: { accept: 'application/json' },
        signal: AbortSignal.timeout(ANSWER_WITHIN),
        redirect: 'manual',
      })
      const text = await response.text()
      const body = parseJson(text) as { status?: unknown; detail?: string } | undefined
      last = explainStoppedWorker(text) ?? `It answers: ${body?.detail ?? `HTTP ${response.status}.`}`
      if (response.headers.get('cf-mitigated')) last = CHALLENGED
      return body?.status === 'ok'
    } catch (error) {
      last = `It cannot be reached from here (${causeOf(error)}).`
      return false
    }
  }
  const isReady = async () => (await Promise.all(credentials.map(isReadyWith))).includes(true)
  if (await poll(isReady, { within, pause: doubling(200, 3 * SECOND) })) return
  throw new Problem(
    'cluster_unavailable',
    `${url} was not ready within ${within / SECOND} s. ${last} ${advice} Then run this again.`,
  )
}
