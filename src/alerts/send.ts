// Sends each alert once, and at most one message of a kind in a minute, however many instances are running. What has
// been sent is kept in one Lease for each kind.
import type { Cluster } from '../cluster/cluster.ts'
import type { Context } from '../cluster/context.ts'
import type { Lease } from '../kube/objects.ts'
import { sha256Hex } from '../lib/certificates.ts'
import { isProblem, messageOf } from '../lib/problems.ts'
import { parseJson } from '../lib/text.ts'
import { hasPassed, MINUTE, timestamp } from '../lib/time.ts'
import { alertLease, GROUP, OURS, WEBHOOK_SECRET } from '../model/names.ts'
import { MOST_ALERTS } from './bodies.ts'
import type { AlertKind, Found } from './kind.ts'
import { post, readWebhook, type Webhook } from './webhook.ts'

const MEMORY = `${GROUP}/alerts`

interface Memory {
  quietUntil?: string
  /** The revision that was last delivered, for each subject that still has an alert. */
  sent?: [subject: string, revision: string][]
  /** Why the last message was not delivered. */
  fault?: string
  /** Part of a message's id, which stays the same until a message has been delivered. */
  salt?: string
}

const memoryIn = (lease: Lease | undefined) => (parseJson(lease?.metadata.annotations?.[MEMORY] ?? '') ?? {}) as Memory

export async function readFaults(cluster: Cluster, { types }: Webhook): Promise<string[]> {
  const leases = await Promise.all(types.map((type) => cluster.claims.get(alertLease(type))))
  return [...new Set(leases.flatMap((lease) => memoryIn(lease).fault ?? []))]
}

const keyOf = ({ series, subject }: Found) => series ?? subject

async function sendKind(ctx: Context, webhook: Webhook, { type, find, lookEvery }: AlertKind): Promise<void> {
  const { claims } = ctx.cluster
  const name = alertLease(type)
  let lease = await claims.get(name)
  /** False if another instance has written the Lease since it was read. */
  async function remember(quietFor: number, memory: Memory): Promise<boolean> {
    const annotations = { [MEMORY]: JSON.stringify({ ...memory, quietUntil: timestamp(ctx.now() + quietFor) }) }
    lease = await (lease
      ? claims.replace({ ...lease, metadata: { ...lease.metadata, annotations } })
      : claims.create({ metadata: { name, labels: OURS, annotations }, spec: { holderIdentity: 'kubejoin' } }))
    return lease !== undefined
  }

  const { quietUntil, sent = [], fault, salt = crypto.randomUUID() } = memoryIn(lease)
  if (quietUntil && !hasPassed(quietUntil, ctx.now())) return
  const open = new Set<string>()
  const found = await find(ctx, (isUnknown) => {
    for (const [subject] of sent) if (isUnknown(subject)) open.add(subject)
  })
  const revisions = new Map(sent)
  const unsent = found.filter((one) => one.revision > (revisions.get(keyOf(one)) ?? ''))
  // Events that do not fit go with the next message.
  const news = unsent[0]?.series ? unsent.slice(0, MOST_ALERTS) : unsent
  // A subject that has recovered is forgotten, so that its next fault is news again.
  const kept = sent.filter(([subject]) => open.has(subject) || found.some((alert) => keyOf(alert) === subject))
  if (news.length === 0) {
    if (lookEvery || fault || kept.length < sent.length) await remember(lookEvery ?? 0, { sent: kept })
    return
  }

  // Whoever wins this write sends. The news is recorded only after delivery, so a failed message is tried again.
  if (!(await remember(MINUTE, { sent: kept, fault, salt }))) return
  const id = sha256Hex(JSON.stringify([salt, news.map((one) => [keyOf(one), one.revision])])).slice(0, 32)
  const alerts = news.map(({ revision, series, ...alert }) => alert)
  await post(ctx, webhook, id, type, alerts).catch(async (error) => {
    await remember(MINUTE, { sent: kept, fault: messageOf(error), salt })
    throw error
  })
  const delivered = new Map([...kept, ...news.map((one) => [keyOf(one), one.revision] as const)])
  await remember(lookEvery ?? MINUTE, { sent: [...delivered] })
  ctx.audit('alert.send', 'allowed', { detail: type })
}

/** Tells the cluster's webhook, if it has one, what is new. Faults are logged, and never thrown. */
export async function sendAlerts(ctx: Context, kinds: AlertKind[]): Promise<void> {
  const logFault = (error: unknown) => void ctx.audit('alert.send', 'failed', { detail: messageOf(error) })
  const webhook = await readWebhook(ctx.cluster).catch(logFault)
  if (!webhook) return
  // When a whole rack fails at once, its requests share one look.
  const send = (kind: AlertKind) => ctx.cluster.shared(`alert/${kind.type}`, () => sendKind(ctx, webhook, kind))
  await Promise.all(kinds.filter(({ type }) => webhook.types.includes(type)).map((kind) => send(kind).catch(logFault)))
}

export async function sendTest(ctx: Context): Promise<{ delivered: boolean; detail: string }> {
  try {
    // The admin may have set the Secret a moment ago.
    ctx.cluster.cache.clear()
    const webhook = await readWebhook(ctx.cluster)
    if (!webhook)
      return { delivered: false, detail: `No webhook is set. Make Secret kubejoin/${WEBHOOK_SECRET} first.` }
    await post(ctx, webhook, crypto.randomUUID(), 'test', [
      { subject: 'test', text: `A test message from ${ctx.actor}.` },
    ])
    return { delivered: true, detail: 'The webhook took the message.' }
  } catch (error) {
    if (!isProblem(error, 'service_misconfigured')) throw error
    return { delivered: false, detail: error.message }
  }
}
