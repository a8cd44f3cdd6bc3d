// What the API shows of stored objects. Each view names its fields, so a new stored field is private until it is added here.

import * as z from 'zod'
import { stateOf } from '../auth/grants.ts'
import { GrantSpec } from '../distributions/grant-spec.ts'
import type { Credential, Target } from '../distributions/types.ts'
import { Change } from '../grants/changes.ts'
import { Readiness } from '../grants/readiness.ts'
import { timeField } from '../lib/fields.ts'
import { GRANT_STATES, GrantStatus, type StoredGrant } from '../model/grant.ts'
import { revocationOf } from '../model/grant-copy.ts'
import { isTrusted, type Join, JoinSpec, JoinStatus } from '../model/join.ts'
import { CONTROL_PLANE_TTL, withExpiry } from '../model/lifetime.ts'
import { outcomeOf } from '../model/outcome.ts'
import { NodeHealth } from '../nodes/health.ts'

export const warningsField = z.array(z.string()).describe('What the admin should know.')

/** A page of `Grant` is called `GrantList`. */
export const pageOf = <T extends z.ZodType>(item: T) =>
  z
    .object({
      items: z.array(item),
      next: z.string().optional().describe('Present while there may be more, even after a short page.'),
    })
    .meta({ id: item.meta()?.id && `${item.meta()?.id}List` })

/** The fields of `stored` that `view` has. */
function pick<View extends z.ZodObject>(view: View, stored: z.infer<View>): z.infer<View> {
  return Object.fromEntries(Object.entries(stored).filter(([key]) => key in view.shape)) as z.infer<View>
}

export const Spec = GrantSpec.meta({ ...GrantSpec.meta(), id: 'GrantSpec' })

const ControlPlaneDraft = z.looseObject({ role: z.literal('control-plane') }).meta({
  id: 'ControlPlaneGrantDraft',
  description: `A control-plane GrantSpec that leaves out expiresAt. A new grant lasts ${CONTROL_PLANE_TTL}, and one that exists keeps its expiry.`,
})

/** A spec as it is sent. It is first checked as a whole `Spec`, because a union's own error names no field. */
export const SpecDraft = z.preprocess(
  (draft: z.input<typeof Spec | typeof ControlPlaneDraft>, check) => {
    for (const issue of Spec.safeParse(withExpiry(draft, Date.now())).error?.issues ?? []) check.addIssue({ ...issue })
    return draft
  },
  z.union([Spec, ControlPlaneDraft]),
)

const GrantStatusView = GrantStatus.pick({
  passes: true,
  revoked: true,
  rotated: true,
  paused: true,
  spent: true,
  observedGeneration: true,
  conditions: true,
})

export const GrantView = z
  .object({
    name: z.string(),
    uid: z.string(),
    resourceVersion: z.string(),
    createdAt: timeField,
    state: z.enum(GRANT_STATES),
    problem: z.string().optional().describe('Why the state is `invalid` or `copied`.'),
    readiness: Readiness.optional(),
    spec: Spec,
    status: GrantStatusView,
    warnings: warningsField.optional(),
    changes: z.array(Change).optional().describe('In the answer to a PUT or PATCH: what that changed.'),
    nodesBehind: z.int().optional().describe('With a change of set-up: how many Nodes now need an update.'),
  })
  .meta({ id: 'Grant' })
/** The spec is shown as it was stored, so a field that has a default may be missing. */
export type GrantView = z.input<typeof GrantView>

export function grantView(grant: StoredGrant, now: number): GrantView {
  // A grant from a dry run has no resourceVersion.
  const { name, uid, resourceVersion = '', creationTimestamp: createdAt } = grant.metadata
  return {
    name,
    uid,
    resourceVersion,
    createdAt,
    ...stateOf(grant, now),
    // The CRD has the same schema, so the API server has checked the type of each field.
    spec: grant.spec as GrantView['spec'],
    status: pick(GrantStatusView, { ...grant.status, revoked: revocationOf(grant) }),
  }
}

const JoinSpecView = JoinSpec.pick({
  grant: true,
  grantUid: true,
  nodeName: true,
  role: true,
  passId: true,
  keyId: true,
  source: true,
  userData: true,
  serial: true,
  uuid: true,
  macs: true,
  tpmKey: true,
  identity: true,
  replaces: true,
})

const JoinStatusView = JoinStatus.pick({
  state: true,
  step: true,
  failure: true,
  check: true,
  warnings: true,
  passRefused: true,
  token: true,
  pinned: true,
  code: true,
  admitted: true,
  secrets: true,
  trustedAt: true,
  csr: true,
  certificateSerial: true,
  certificates: true,
  clash: true,
  nodeUid: true,
  adopted: true,
  revoked: true,
  released: true,
  timeline: true,
})

export const JoinView = z
  .object({
    id: z.string(),
    createdAt: timeField,
    trusted: z.boolean().describe('The machine may hold a certificate, and keeps its name and place.'),
    ...JoinSpecView.shape,
    ...JoinStatusView.shape,
    node: NodeHealth.optional().describe('Only when one join is read: how its Node is doing now.'),
  })
  .meta({ id: 'Join' })
export type JoinView = z.infer<typeof JoinView>

export const joinView = (join: Join): JoinView => ({
  id: join.metadata.name,
  createdAt: join.metadata.creationTimestamp,
  trusted: isTrusted(join),
  ...pick(JoinSpecView, join.spec),
  ...pick(JoinStatusView, { ...join.status, ...outcomeOf(join.status) }),
})

/** The fields that come with a token, whether it is a join's or a classic one. */
export const CredentialFields = z.object({
  distribution: z.string(),
  endpoint: z.string().describe('`https://host:port`, as nodes reach the cluster.'),
  token: z.string().describe('In the form that the node software takes.'),
  expiresAt: timeField,
  caCertificate: z.string().describe("The cluster's CA bundle, in PEM."),
  caCertHashes: z.array(z.string()).describe("The SHA-256 of each CA certificate's public key, as kubeadm takes it."),
  kubernetesVersion: z.string(),
})

export const credentialFields = (
  { endpoint, token }: Credential,
  expiresAt: string,
  { distribution, facts }: Target,
): z.infer<typeof CredentialFields> => ({
  distribution: distribution.name,
  endpoint,
  token,
  expiresAt,
  caCertificate: facts.caCertificate,
  caCertHashes: facts.caCertHashes,
  kubernetesVersion: facts.kubernetesVersion,
})
