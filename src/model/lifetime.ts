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

interface Written {
  metadata: { name: string; managedFields?: Writer[] }
  spec: unknown
}

/** The tool that applies this field on the server. It would refuse its next run if another writer had changed the field. */
export const applierOf = ({ metadata }: Written, field: string) =>
  metadata.managedFields?.find(
    ({ operation, fieldsV1 }) => operation === 'Apply' && `f:${field}` in (fieldsV1?.['f:spec'] ?? {}),
  )?.manager

export function howToExtend(grant: Written) {
  const tool = applierOf(grant, 'expiresAt')
  return tool
    ? `a later expiresAt in the file that ${tool} applies`
    : `kubejoin grant edit ${grant.metadata.name} --ttl ${usualTtl(grant.spec)}`
}
