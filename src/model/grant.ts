import * as z from 'zod'
import type { Stored } from '../kube/collection.ts'
import { Act, durationField, expiryField, nameField, rangeField, textField, timeField } from '../lib/fields.ts'
import { flag, type GrantField, type ValuesOf } from '../lib/grant-field.ts'
import { hasPassed } from '../lib/time.ts'
import { VENDORDATA_FLAGS, VendordataRule } from '../proofs/keystone.ts'
import { PROOF_FLAGS, ProofRule } from '../proofs/table.ts'
import { Annotations, Labels, LabelTemplates, Taints } from './labels.ts'
import { setupFields } from './setup.ts'

/** The fields of a grant that every distribution reads. `distributions/grant-spec.ts` adds the rest, and has the schema. */
export const commonFields = {
  expiresAt: {
    schema: expiryField.describe(
      'When the grant and its passes stop working. It can be moved without changing user-data. With a proof or manual approval it may be never.',
    ),
    whenEmpty: 'refuse-flag',
    group: 'who',
    flags: [
      flag('--ttl <duration>', 'how long from now the grant lasts', { value: 'timeFromNow' }),
      flag('--expires-at <time>', 'when it ends, as a date (UTC), a time with a zone, or never', {
        value: 'time',
        conflicts: 'ttl',
      }),
    ],
  },
  description: {
    schema: textField(1024).optional(),
    whenEmpty: 'remove',
    group: 'general',
    flags: [flag('--description <text>', 'what the grant is for')],
  },
  role: {
    schema: z
      .enum(['worker', 'control-plane'])
      .optional()
      .describe("With control-plane, each machine is given the cluster's keys. It cannot be changed later."),
    whenEmpty: 'refuse',
    group: 'general',
    flags: [flag('--role <role>', "worker (default), or control-plane: machines get the cluster's keys")],
  },
  maxNodes: {
    schema: z.int().min(1).max(100_000).optional().describe('How many machines may hold a place at once.'),
    whenEmpty: 'refuse',
    group: 'who',
    flags: [flag('--max-nodes <n>', 'how many machines may hold a place at once', { value: 'number' })],
  },
  singleUse: {
    schema: z.boolean().optional().describe('The first machine spends the grant for good.'),
    whenEmpty: 'refuse',
    group: 'who',
    flags: [flag('--single-use', 'the first machine spends the grant for good')],
  },
  nodeName: {
    schema: nameField.optional().describe("The one name that a machine joins under, whatever its host's name."),
    whenEmpty: 'refuse',
    group: 'who',
    flags: [flag('--node-name <name>', 'the one name that a machine joins under')],
    replaces: 'nodeNamePattern',
  },
  nodeNamePattern: {
    schema: z
      .string()
      .max(128)
      .regex(/^[-a-z0-9.*?]+$/, 'must be a node name in which * stands for any characters and ? for one')
      .optional()
      .describe('The names that machines may take. * stands for any characters and ? for one.'),
    whenEmpty: 'refuse',
    group: 'who',
    flags: [flag('--node-name-pattern <pattern>', 'the names that machines may take, with * and ?')],
    replaces: 'nodeName',
  },
  tokenTtl: {
    schema: durationField('1m', '1h').default('15m').describe('How long each token lives.'),
    whenEmpty: 'refuse-flag',
    group: 'who',
    flags: [flag('--token-ttl <duration>', 'how long each token lives, 1m to 1h (default: 15m)')],
  },
  requirePinned: {
    schema: z.boolean().optional().describe('Refuse to mint a token that could join under another name.'),
    whenEmpty: 'refuse',
    group: 'who',
    flags: [flag('--require-pinned', 'refuse to mint a token that could join under another name')],
  },
  allowedSources: {
    schema: z.array(rangeField).min(1).max(64).optional().describe('The CIDR ranges that machines may call from.'),
    whenEmpty: 'refuse',
    group: 'who',
    flags: [
      flag('--allowed-source <range>', 'an address or CIDR range that machines may call from', { value: 'ranges' }),
    ],
  },
  approval: {
    schema: z
      .enum(['automatic', 'manual', 'unlisted'])
      .optional()
      .describe('With manual, each machine waits for an admin. With unlisted, only those that the inventory lacks do.'),
    whenEmpty: 'refuse',
    group: 'who',
    flags: [
      flag(
        '--approval <mode>',
        'automatic (default); or manual or unlisted: all or unlisted machines wait for an admin',
      ),
    ],
  },
  inventory: {
    schema: z.boolean().optional().describe('Admit only the machines that are listed for this grant, as JoinMachines.'),
    whenEmpty: 'refuse',
    group: 'who',
    flags: [flag('--inventory', 'admit only the machines that kubejoin machine lists')],
  },
  proof: {
    schema: ProofRule.optional(),
    whenEmpty: 'refuse',
    group: 'proof',
    flags: PROOF_FLAGS,
  },
  vendordata: {
    schema: VendordataRule.optional(),
    whenEmpty: 'refuse-flag',
    group: 'proof',
    flags: VENDORDATA_FLAGS,
  },
  deadNodes: {
    schema: z
      .strictObject({
        after: durationField('1m', '365d').describe('How long a Node must have been not ready.'),
        action: z
          .enum(['replace', 'remove'])
          .describe('replace: a namesake takes over. remove: the sweep also deletes it.'),
      })
      .optional()
      .describe("What becomes of this grant's own dead Nodes. By default, nothing."),
    whenEmpty: 'refuse-flag',
    group: 'nodes',
    onUpdate: 'ignored',
    flags: [
      flag('--dead-nodes <action>', 'replace: a namesake takes over a dead Node; remove: the sweep also deletes it', {
        path: 'action',
      }),
      flag('--dead-after <duration>', 'how long a Node must have been not ready to count as dead', { path: 'after' }),
    ],
    incomplete: '--dead-nodes and --dead-after go together, as in: --dead-nodes replace --dead-after 10m',
  },
  labels: {
    schema: Labels.optional().describe('Labels for each Node. They are set-up, not a boundary.'),
    whenEmpty: 'refuse-flag',
    group: 'nodes',
    onUpdate: 'node',
    flags: [flag('--label <key=value>', 'add a label', { value: 'labels' })],
  },
  labelsFrom: {
    schema: LabelTemplates.optional().describe(
      'Labels in whose values each {KEY} is replaced by the output of `cloud-init query KEY`.',
    ),
    whenEmpty: 'refuse-flag',
    group: 'nodes',
    flags: [
      flag('--label-from <key=template>', "add a label with {KEY}s of cloud-init's instance data", {
        value: 'pairs',
        form: 'KEY=TEMPLATE',
      }),
    ],
    // A kubelet sets labels only when it registers, and only the machine knows their values.
    onUpdate: 'rejoin',
  },
  annotations: {
    schema: Annotations.optional().describe('Annotations that the service puts on each Node when it has registered.'),
    whenEmpty: 'refuse-flag',
    group: 'nodes',
    flags: [flag('--annotation <key=value>', 'add an annotation', { value: 'pairs', form: 'KEY=VALUE' })],
    onUpdate: 'node',
  },
  taints: {
    schema: Taints.optional().describe('Taints that each Node registers with.'),
    whenEmpty: 'refuse-flag',
    group: 'nodes',
    onUpdate: 'node',
    flags: [flag('--taint <key[=value]:effect>', 'add a taint', { value: 'taints' })],
  },
  servingCertificates: {
    schema: z.boolean().optional().describe('Have kubelets ask for serving certificates, and approve those.'),
    whenEmpty: 'refuse-flag',
    group: 'nodes',
    flags: [flag('--serving-certificates', 'have kubelets ask for serving certificates, and approve those')],
  },
  servingRanges: {
    schema: z.array(rangeField).max(64).optional().describe('More addresses that a serving certificate may have.'),
    whenEmpty: 'refuse-flag',
    group: 'nodes',
    onUpdate: 'ignored',
    flags: [flag('--serving-range <range>', 'more addresses that a serving certificate may have', { value: 'ranges' })],
  },
  servingNames: {
    schema: z
      .array(
        z
          .string()
          .regex(/^[-a-z0-9.*?]{1,253}$/, 'must be a DNS name in which * stands for any characters and ? for one'),
      )
      .max(64)
      .optional()
      .describe('More DNS names that a serving certificate may have, with * and ?.'),
    whenEmpty: 'refuse-flag',
    group: 'nodes',
    onUpdate: 'ignored',
    flags: [flag('--serving-name <pattern>', 'more DNS names that it may have, with * and ?', { value: 'list' })],
  },
  ...setupFields,
} satisfies Record<string, GrantField>
export type GrantSpec = ValuesOf<typeof commonFields>

/** Whether machines are looked up in the grant's inventory. That is also where accepted TPM keys are. */
export const usesInventory = ({ inventory, proof }: GrantSpec) => Boolean(inventory || proof?.tpm)

/** An inventory is no such check, because a machine reports its own serial number. */
export const needsMoreThanPass = ({ proof, approval }: GrantSpec) => Boolean(proof) || approval === 'manual'

export const ROLE_IS_FIXED = "A grant's role cannot be changed. Make a new grant."

export const PassRecord = z.object({
  id: z.string(),
  kid: z.string().describe('The key that signs it.'),
  notAfter: timeField.optional().describe('When the overlap after a rotation ends. The current pass has none.'),
})
export type PassRecord = z.infer<typeof PassRecord>

export const isRotatedOut = ({ notAfter }: PassRecord, now: number) => Boolean(notAfter && hasPassed(notAfter, now))

export const GRANT_STATES = ['active', 'paused', 'spent', 'expired', 'revoked', 'invalid', 'copied'] as const

const ReadyCondition = z.object({
  type: z.string(),
  status: z.enum(['True', 'False']),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.int().optional(),
  lastTransitionTime: timeField,
})

export const GrantStatus = z.object({
  identity: z
    .object({ id: z.string(), uid: z.string() })
    .optional()
    .describe(
      'The id that its passes name, and the uid of the object that has that id. Without it, the id is the uid.',
    ),
  passes: z.array(PassRecord).optional().describe('The passes that work, the current one first.'),
  revoked: Act.optional(),
  rotated: Act.optional(),
  paused: Act.optional(),
  state: z.enum(GRANT_STATES).optional().describe('As it was when kubejoin last read the grant.'),
  observedGeneration: z.int().optional().describe('The generation of the spec that state and conditions are about.'),
  conditions: z.array(ReadyCondition).optional().describe('`Ready` says whether machines can join.'),
  spent: z.object({ at: timeField, join: z.string(), nodeName: z.string() }).optional(),
  placesGeneration: z
    .int()
    .optional()
    .describe('The generation of the spec whose maxNodes the places agree with. Below zero, it asks for a new count.'),
  heldBack: z
    .object({ since: timeField, nodes: z.int() })
    .optional()
    .describe('How many dead Nodes the last sweep kept because many stopped reporting together, and since when.'),
  forgotten: z
    .object({ machines: z.int(), at: timeField })
    .optional()
    .describe("How many records of machines that were given Secrets' values have been dropped, and when the last was."),
  stalled: z.boolean().optional().describe('Too many machines took a certificate and never registered.'),
})
export type GrantStatus = z.infer<typeof GrantStatus>

/** A grant as the cluster holds it. Anyone with kubectl may have written the spec. */
export interface StoredGrant extends Stored {
  spec: unknown
  status?: GrantStatus
}

/**
 * The id by which passes, joins and claims name a grant. It is the grant's uid, unless a restore has carried an earlier id
 * over. Only the status can say so, and only of this very object, so neither a manifest nor a copy revives a pass.
 */
export const grantIdOf = ({ metadata, status }: Pick<StoredGrant, 'metadata' | 'status'>) =>
  status?.identity?.uid === metadata.uid ? status.identity.id : metadata.uid

export interface Grant extends StoredGrant {
  spec: GrantSpec
}

/** The names of the grants that a caller's right is limited to. Undefined if it has no such limit. */
export type Within = string[] | undefined

export const isWithin = (within: Within, grant: string | undefined) =>
  !within || (grant !== undefined && within.includes(grant))
