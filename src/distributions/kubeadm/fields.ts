// The parts of kubeadm's JoinConfiguration that no other field of a grant sets.
import * as z from 'zod'
import { durationField, pathField } from '../../lib/fields.ts'
import { flag, joinField, type ValuesOf } from '../../lib/grant-field.ts'
import type { GrantSpec } from '../../model/grant.ts'

const timeout = durationField('1s', '1h').optional()

/** The phases that kubeadm join has in any release, also those that its help leaves out. */
const PHASE =
  /^(preflight|check-etcd|etcd-join|kubelet-(start|wait-bootstrap)|wait-control-plane|control-plane-prepare(\/(download-certs|certs|kubeconfig|control-plane))?|control-plane-join(\/(etcd|update-status|mark-control-plane))?)$/

const Options = z.strictObject({
  patches: pathField.optional().describe("A directory of kubeadm's patches. The grant's files can fill it."),
  skipPhases: z
    .array(
      z
        .string()
        .max(64)
        .refine((phase) => PHASE.test(phase), 'must be a phase of kubeadm join, such as preflight')
        .refine((phase) => phase !== 'kubelet-start', 'is what joins the node, and cannot be skipped'),
    )
    .max(16)
    .optional(),
  imagePullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']).optional().describe("For the control plane's images."),
  parallelImagePulls: z.boolean().optional().describe('Sets imagePullSerial to false. From Kubernetes 1.31.'),
  bindPort: z.int().min(1).max(65_535).optional().describe("The new API server's port. By default, the others'."),
  timeouts: z
    .strictObject({
      controlPlaneComponentHealthCheck: timeout,
      kubeletHealthCheck: timeout,
      kubernetesAPICall: timeout,
      etcdAPICall: timeout,
      discovery: timeout,
    })
    .optional()
    .describe('From Kubernetes 1.31. tlsBootstrap follows tokenTtl.'),
})

export const kubeadmFields = {
  ignorePreflightErrors: joinField(
    z
      .array(
        z.string().regex(/^[A-Za-z][\w.:/-]{0,127}$/, "must be the name of one of kubeadm's checks, such as NumCPU"),
      )
      .max(32)
      .optional()
      .describe("kubeadm's checks whose errors are only warnings, or all."),
    flag('--ignore-preflight-error <name>', "one of kubeadm's checks to ignore, or all", { value: 'list' }),
  ),
  kubeadm: joinField(
    Options.optional().describe("More of kubeadm's JoinConfiguration."),
    flag('--kubeadm-patches <directory>', "a directory of kubeadm's patches on the machine", { path: 'patches' }),
    flag('--kubeadm-skip-phase <phase>', 'a phase of kubeadm join to skip', { path: 'skipPhases', value: 'list' }),
    flag('--kubeadm-pull-policy <policy>', 'Always, IfNotPresent or Never', { path: 'imagePullPolicy' }),
    flag('--kubeadm-parallel-pulls', "pull the control plane's images in parallel", { path: 'parallelImagePulls' }),
    flag('--kubeadm-bind-port <port>', "a new API server's port", { path: 'bindPort', value: 'number' }),
    flag('--kubeadm-timeout <name=duration>', "one of kubeadm's timeouts", {
      path: 'timeouts',
      value: 'pairs',
      form: 'NAME=DURATION',
    }),
  ),
}
export type KubeadmSpec = GrantSpec & ValuesOf<typeof kubeadmFields>
