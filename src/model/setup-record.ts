// What a join keeps about its machine's set-up, so that it can be compared with the grant later.
import * as z from 'zod'
import { timeField } from '../lib/fields.ts'

export const Digests = z.record(z.string().max(64), z.string().max(64))
export type Digests = z.infer<typeof Digests>

/** By the Secret's name: its uid and resourceVersion. */
export const SecretVersions = z.record(z.string(), z.string())
export type SecretVersions = z.infer<typeof SecretVersions>

const NodeMarks = z.object({
  labels: z.record(z.string(), z.string()).optional(),
  annotations: z.record(z.string(), z.string()).optional(),
  taints: z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() })).optional(),
})
export type NodeMarks = z.infer<typeof NodeMarks>

export const marksOf = ({ labels, annotations, taints }: NodeMarks = {}): NodeMarks => ({ labels, annotations, taints })

export const SetupRecord = z.object({
  fields: Digests.describe('A digest of each field of the grant that was set.'),
  ...NodeMarks.shape,
  version: z.string().describe('The Kubernetes version.'),
  key: z.string().optional().describe('The SHA-256 of a key that the machine keeps, and shows for each update.'),
})
export type SetupRecord = z.infer<typeof SetupRecord>

export const UpdateRecord = z.object({
  id: z.string(),
  at: timeField,
  setup: SetupRecord,
  secretVersions: SecretVersions,
  marksBefore: NodeMarks,
  failure: z.string().optional(),
})
export type UpdateRecord = z.infer<typeof UpdateRecord>

/** What the script says of itself. The grant may have changed since the script was rendered. */
export const ScriptSetup = z
  .strictObject({
    fields: Digests.refine((all) => Object.keys(all).length <= 128, 'must hold at most 128 fields'),
    key: z.string().regex(/^[0-9a-f]{64}$/, 'must be 64 hex digits'),
  })
  .meta({
    id: 'ScriptSetup',
    description: 'For the script: digests of the fields that it applies, and its update key.',
  })
export type ScriptSetup = z.infer<typeof ScriptSetup>
