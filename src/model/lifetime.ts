// How long a grant lasts when its author does not say.
import { parseDuration, timestamp } from '../lib/time.ts'

export const WORKER_TTL = '30d'
/** A control-plane grant leads to the cluster's keys, so it lasts about as long as the work that it is made for. */
export const CONTROL_PLANE_TTL = '2h'

type Unchecked = { role?: unknown; expiresAt?: unknown } | null | undefined

export const isForControlPlane = (spec: unknown) => (spec as Unchecked)?.role === 'control-plane'

export const usualTtl = (spec: unknown) => (isForControlPlane(spec) ? CONTROL_PLANE_TTL : WORKER_TTL)

export const lacksExpiry = (spec: unknown) => isForControlPlane(spec) && (spec as Unchecked)?.expiresAt === undefined

/**
 * Fills in the expiry that a control-plane spec may leave out. A grant that exists keeps the expiry of its `stored` spec,
 * so that applying the same file again does not open it again.
 */
export function withExpiry(spec: unknown, now: number, stored?: unknown): unknown {
  if (!lacksExpiry(spec)) return spec
  const expiresAt = (stored as Unchecked)?.expiresAt ?? timestamp(now + parseDuration(CONTROL_PLANE_TTL))
  return { ...(spec as object), expiresAt }
}

interface Writer {
  manager?: string
  operation?: string
  fieldsV1?: { 'f:spec'?: object }
}

/** A tool that applies the grant on the server would refuse its next run if another writer had changed the field. */
export function howToExtend({
  metadata,
  spec,
}: {
  metadata: { name: string; managedFields?: Writer[] }
  spec: unknown
}) {
  const owner = metadata.managedFields?.find(
    ({ operation, fieldsV1 }) => operation === 'Apply' && 'f:expiresAt' in (fieldsV1?.['f:spec'] ?? {}),
  )
  return owner
    ? `a later expiresAt in the file that ${owner.manager} applies`
    : `kubejoin grant edit ${metadata.name} --ttl ${usualTtl(spec)}`
}
