// The fields of a grant that describe a joined node. They come from the table of fields, so a new one counts by itself.
import { sha256Hex } from '../lib/certificates.ts'
import type { GrantField } from '../lib/grant-field.ts'
import type { GrantSpec } from '../model/grant.ts'
import { keepsSwap } from '../model/kubelet-config.ts'
import { layOver, type Marks } from '../model/labels.ts'
import type { Digests, ScriptSetup, SetupRecord } from '../model/setup-record.ts'
import { GRANT_FIELDS } from './grant-spec.ts'

const FIELDS = Object.entries<GrantField>(GRANT_FIELDS).filter(
  ([, { group, onUpdate }]) => (group === 'setup' || group === 'nodes') && onUpdate !== 'ignored',
)
const named = (onUpdate: GrantField['onUpdate']) =>
  FIELDS.filter(([, field]) => field.onUpdate === onUpdate).map(([name]) => name)

export const MACHINE_FIELDS = named(undefined)
export const REJOIN_FIELDS = named('rejoin')

/** Among the digests, that of the kubelet's settings by which it rejects or evicts running pods. */
export const POD_LIMITS = 'podLimits'
/** Likewise, the setting that the container runtime must agree with. */
export const CGROUP_DRIVER = 'cgroupDriver'

const KUBELET_PARTS = {
  [POD_LIMITS]: /pods|reserved|eviction|cgroup|manager|allocatable|sysctl|swap|feature-?gates|root-?dir/i,
  [CGROUP_DRIVER]: /^cgroup-?driver$/i,
}

const isMap = (value: unknown): value is object => typeof value === 'object' && value !== null && !Array.isArray(value)
const isSet = (value: unknown) => (typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : Boolean(value))

const sorted = (_: string, value: unknown) =>
  isMap(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value
const digestOf = (value: unknown) => sha256Hex(JSON.stringify(value, sorted)).slice(0, 12)

/** The part of a spec that an update looks at. */
export const setupOf = (spec: GrantSpec): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(spec).filter(([name, value]) => isSet(value) && FIELDS.some(([one]) => one === name)),
  )

export function digestsOf(spec: GrantSpec): Digests {
  const setup = setupOf({ ...spec, keepSwap: keepsSwap(spec) })
  const settings = FIELDS.flatMap(([name, field]) => (field.setsKubelet ? Object.entries(setup[name] ?? {}) : []))
  const parts = Object.entries(KUBELET_PARTS).map(
    ([name, pattern]) => [name, Object.fromEntries(settings.filter(([setting]) => pattern.test(setting)))] as const,
  )
  const all = [...Object.entries(setup), ...parts.filter(([, part]) => isSet(part))]
  return Object.fromEntries(all.map(([name, value]) => [name, digestOf(value)]))
}

/** The record of a machine that applies this spec. A script that was rendered before the last edit says what it has instead. */
export function setupRecord(
  spec: GrantSpec,
  entry: Marks | undefined,
  version: string,
  script?: ScriptSetup,
): SetupRecord {
  const present = digestsOf(spec)
  const { fields = present, key } = script ?? {}
  const marks = Object.entries(layOver(spec, entry)).filter(([name]) => fields[name] === present[name])
  return { fields, ...Object.fromEntries(marks), version, key }
}
