import { randomBytes } from 'node:crypto'
import type { Context } from '../context.ts'
import { messageOf } from '../problems.ts'
import { oneLine } from '../text.ts'
import { timestamp } from '../time.ts'
import { API_VERSION, NAMESPACE } from './names.ts'

export interface EventSubject {
  kind: string
  name: string
  uid?: string
  /** kubejoin's own group by default. */
  apiVersion?: string
}

/** Records a Kubernetes Event in kubejoin's namespace. It never fails the action that it reports. */
export async function recordEvent(
  ctx: Context,
  subject: EventSubject,
  reason: string,
  message: string,
  type: 'Normal' | 'Warning' = 'Normal',
) {
  const at = timestamp(ctx.now())
  try {
    await ctx.cluster.call({
      method: 'POST',
      path: `/api/v1/namespaces/${NAMESPACE}/events`,
      body: {
        metadata: { name: `${subject.name}.${randomBytes(8).toString('hex')}` },
        involvedObject: { apiVersion: API_VERSION, namespace: NAMESPACE, ...subject },
        source: { component: 'kubejoin' },
        reason,
        message: oneLine(message).slice(0, 1000),
        type,
        count: 1,
        firstTimestamp: at,
        lastTimestamp: at,
      },
    })
  } catch (error) {
    ctx.audit('event.record', 'refused', { reason, detail: messageOf(error) })
  }
}

export const subjectOf = (kind: string, { metadata }: { metadata: { name: string; uid: string } }): EventSubject => ({
  kind,
  name: metadata.name,
  uid: metadata.uid,
})
