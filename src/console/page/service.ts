// How the page reaches the service that served it.
import { type Api, createClient, parseAnswer, type Send } from '../../api/client.ts'
import type { PageConfig } from '../../api/console-page.ts'
import { Problem } from '../../lib/problems.ts'
import { MINUTE } from '../../lib/time.ts'

export const config: PageConfig = JSON.parse(document.getElementById('config')?.textContent ?? '')

/** The page's own address. A proxy may have put a prefix before `/console`. */
export const PAGE_URL = location.origin + location.pathname
const SERVICE_URL = PAGE_URL.replace(/\/console$/, '')

function unreachable(what: string): Problem {
  const fix = config.local ? 'that kubejoin console is still running' : 'your connection, and that the service is up'
  return new Problem('cluster_unavailable', `${what}. Check ${fix}.`)
}

let reads = new AbortController()

/** A browser has few connections to one host, and reads that hang would keep them all. */
export function abandonReads(): void {
  reads.abort()
  reads = new AbortController()
}

const sendWith =
  (token?: string): Send =>
  async (method, target, body) => {
    const lost = () => Promise.reject(unreachable('The service does not answer'))
    const response = await fetch(SERVICE_URL + target, {
      method,
      body,
      headers: { accept: 'application/json', ...(token && { authorization: `Bearer ${token}` }) },
      redirect: 'error',
      signal: AbortSignal.any([AbortSignal.timeout(2 * MINUTE), ...(method === 'GET' ? [reads.signal] : [])]),
    }).catch(lost)
    if (!response.headers.get('content-type')?.includes('json'))
      throw unreachable(`Something other than kubejoin answered, with HTTP ${response.status}`)
    return { status: response.status, text: await response.text().catch(lost) }
  }

/** Calls one of the routes that come before a session. */
export const ask = async <T>(method: string, target: string, body?: object, token?: string) =>
  parseAnswer(await sendWith(token)(method, target, body && JSON.stringify(body))) as T

/** The admin API. `onRefused` hears when the token no longer works, whichever call finds that out. */
export function adminApi(token: string, cluster: string, onRefused: (detail: string) => void): Api {
  const send: Send = async (...request) => {
    const answer = await sendWith(token)(...request)
    if (answer.status === 401) onRefused(JSON.parse(answer.text).detail)
    return answer
  }
  return createClient(config.endpoints, send, cluster)
}
