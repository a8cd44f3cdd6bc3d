// A grant's whole spec. It is put together here, and not in model/, because distributions add fields of their own.
import * as z from 'zod'
import { shapeOf, type ValuesOf } from '../lib/grant-field.ts'
import { NEVER } from '../lib/time.ts'
import { commonFields, needsMoreThanPass, usesInventory } from '../model/grant.ts'
import { letters, lettersOfFlag } from '../model/kubelet-config.ts'
import { splitLabels } from '../model/labels.ts'
import { namesMachines } from '../proofs/table.ts'
import { k0sFields } from './k0s/controller/config.ts'
import { serverFields } from './k3s/server/index.ts'
import { kubeadmFields } from './kubeadm/fields.ts'
import { microk8sFields } from './microk8s/fields.ts'
import { releaseFields } from './releases.ts'

export const GRANT_FIELDS = {
  ...commonFields,
  ...kubeadmFields,
  ...releaseFields,
  ...microk8sFields,
  ...k0sFields,
  ...serverFields,
}

/** The fields that do not go with the grant's role, each with the reason. */
function roleFaults(spec: ValuesOf<typeof GRANT_FIELDS>): Record<string, string | false | undefined> {
  if (spec.role !== 'control-plane') {
    const misplaced = 'is only for a grant whose role is control-plane'
    return {
      k0sController: spec.k0sController && misplaced,
      serverTokenFrom: spec.serverTokenFrom && misplaced,
      kubeadm: spec.kubeadm?.bindPort !== undefined && `bindPort ${misplaced}`,
    }
  }
  const [label] = Object.keys(splitLabels(spec.labels).byService)
  const namesThem = Object.values(spec.proof ?? {}).some(Boolean) && spec.proof && namesMachines(spec.proof)
  return {
    role:
      !(spec.singleUse || spec.approval === 'manual' || namesThem) &&
      "control-plane gives away the cluster's keys, so it needs singleUse (--single-use), manual approval (--approval manual) or a proof that names its machines",
    labels: label && `only an admin can put ${label} on a control-plane Node. Remove it, and use kubectl label`,
    annotations:
      spec.annotations && 'only an admin can annotate a control-plane Node. Remove it, and use kubectl annotate',
    onFailure: spec.onFailure?.powerOff && 'powerOff could cost the control plane its quorum. Remove it',
    deadNodes: spec.deadNodes && 'kubejoin never deletes a control-plane Node. Remove it',
    requirePinned: spec.requirePinned && "a machine that has the CA's key cannot be held to one name. Remove it",
  }
}

export const GrantSpec = z
  .strictObject(shapeOf(GRANT_FIELDS))
  .refine((spec) => !(spec.nodeName && spec.nodeNamePattern), {
    path: ['nodeNamePattern'],
    message: 'cannot be combined with nodeName. Remove one of them',
  })
  .refine((spec) => spec.approval !== 'unlisted' || usesInventory(spec), {
    path: ['approval'],
    message: 'can be unlisted only with an inventory or a TPM proof. Add one, or make it manual',
  })
  .refine((spec) => spec.expiresAt !== NEVER || needsMoreThanPass(spec), {
    path: ['expiresAt'],
    message: 'can be never only with a proof or manual approval. Add one, or give a time',
  })
  .superRefine((spec, check) => {
    const refuse = (path: string[], message: string) => check.addIssue({ code: 'custom', path, message })
    for (const key of Object.keys(spec.labelsFrom ?? {}))
      if (Object.hasOwn(spec.labels ?? {}, key)) refuse(['labelsFrom', key], 'is in labels too. Keep one of them')
    for (const setting of Object.keys(spec.kubeletConfig ?? {})) {
      const twin = Object.keys(spec.kubeletArgs ?? {}).find((name) => letters(name) === lettersOfFlag(setting))
      if (twin) refuse(['kubeletConfig', setting], `would be overridden by ${twin} in kubeletArgs. Keep one of them`)
    }
    for (const [field, message] of Object.entries(roleFaults(spec))) if (message) refuse([field], message)
  })
  .describe(
    'Who may join and how their nodes are set up. Whoever holds the pass can read all of it, and whoever can write it is root on its future machines, and on its nodes once they are updated.',
  )
export type GrantSpec = z.infer<typeof GrantSpec>
