// Delivers a message, signed as standardwebhooks.com describes.
import { createHmac } from 'node:crypto'
import type { Cluster } from '../cluster/cluster.ts'
import type { Context } from '../cluster/context.ts'
import { ifAllowed } from '../kube/reads.ts'
import { isLoopback } from '../lib/addresses.ts'
import { causeOf, Problem } from '../lib/problems.ts'
import { SECOND, timestamp } from '../lib/time.ts'
import { ALERT_TYPES, type AlertType, NODE_EVENT_TYPES, WEBHOOK_SECRET } from '../model/names.ts'
import { type Alert, messageOf, requestFor } from './bodies.ts'

export interface Webhook {
  /** For Slack and others, the address is itself a credential. It must never reach a log or a message. */
  url: string
  key: Buffer
  /** The types of message that it gets. */
  types: AlertType[]
}

const TIMEOUT = 5 * SECOND
const MIN_KEY_BYTES = 24

function isSafeAddress(text: string): boolean {
  if (!URL.canParse(text)) return false
  const { protocol, hostname, username, password } = new URL(text)
  return !username && !password && (protocol === 'https:' || (protocol === 'http:' && isLoopback(hostname)))
}

const misconfigured = (fault: string) =>
  new Problem('service_misconfigured', `Secret kubejoin/${WEBHOOK_SECRET} needs ${fault}.`)

/** Undefined if the admin has set no webhook. */
export async function readWebhook(cluster: Cluster): Promise<Webhook | undefined> {
  const { secret } = await cluster.cache.get('webhook', async () => ({
    secret: await ifAllowed(cluster.secrets.get(WEBHOOK_SECRET)),
  }))
  if (!secret) return undefined
  const bytesOf = (entry: string) => Buffer.from(secret.data?.[entry] ?? '', 'base64')
  const textOf = (entry: string) => bytesOf(entry).toString().trim()
  const [url, nodeEvents] = [textOf('url'), textOf('nodeEvents')]
  // Standard Webhooks writes a key as this prefix and base64.
  const key = textOf('key').startsWith('whsec_') ? Buffer.from(textOf('key').slice(6), 'base64') : bytesOf('key')
  if (!['', 'true', 'false'].includes(nodeEvents)) throw misconfigured('"true" or "false" in its entry "nodeEvents"')
  if (!isSafeAddress(url)) throw misconfigured('an entry "url" that holds an https address with no user name')
  if (key.length < MIN_KEY_BYTES)
    throw misconfigured(`an entry "key" that holds at least ${MIN_KEY_BYTES} random bytes`)
  return { url, key, types: [...ALERT_TYPES, ...(nodeEvents === 'true' ? NODE_EVENT_TYPES : [])] }
}

/** Posts one message, and throws unless the receiver takes it. A message that is sent again keeps its `id`. */
export async function post(ctx: Context, webhook: Webhook, id: string, type: string, alerts: Alert[]): Promise<void> {
  const { key } = webhook
  const request = requestFor(webhook.url, messageOf(type, timestamp(ctx.now()), ctx.cluster.name, alerts))
  const [url, body] = [request.url, JSON.stringify(request.body)]
  const sentAt = String(Math.floor(ctx.now() / SECOND))
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': sentAt,
    'webhook-signature': `v1,${createHmac('sha256', key).update(`${id}.${sentAt}.${body}`).digest('base64')}`,
  }
  const undelivered = (fault: string) =>
    new Problem('service_misconfigured', `The webhook ${fault}. Check "url" in Secret kubejoin/${WEBHOOK_SECRET}.`)
  const call = new AbortController()
  const signal = AbortSignal.any([call.signal, AbortSignal.timeout(TIMEOUT)])
  const { status } = await ctx
    .fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' })
    .catch((error) => {
      throw undelivered(`cannot be reached (${causeOf(error).replaceAll(url, '[redacted]')})`)
    })
  // Nobody reads the answer's body, so let its connection go.
  call.abort()
  if (status < 200 || status > 299) throw undelivered(`answered HTTP ${status}`)
}
