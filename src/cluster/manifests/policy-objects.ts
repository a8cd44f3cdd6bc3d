import { SERVICE_USER } from '../names.ts'
import type { Manifest } from '../objects.ts'

const apiVersion = 'admissionregistration.k8s.io/v1'

/** The minor version of Kubernetes that brought admission policies. */
export const FIRST_WITH_POLICIES = 30

export interface Confinement {
  name: string
  resources: string[]
  operations: ('CREATE' | 'UPDATE' | 'DELETE')[]
  /** A CEL condition that narrows which of the service's requests are checked. */
  when?: string
  /** CEL expressions that must all hold. */
  validations: { expression: string; message: string }[]
}

/** An admission policy, with its binding, that confines what the service may do to some core resources. */
export function confineService({ name, resources, operations, when, validations }: Confinement): Manifest[] {
  const matchConditions = [
    { name: 'service', expression: `request.userInfo.username == ${JSON.stringify(SERVICE_USER)}` },
    ...(when ? [{ name: 'scope', expression: when }] : []),
  ]
  return [
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata: { name },
      spec: {
        failurePolicy: 'Fail',
        matchConstraints: { resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations, resources }] },
        matchConditions,
        validations: validations.map((validation) => ({ ...validation, reason: 'Forbidden' })),
      },
    },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name },
      spec: { policyName: name, validationActions: ['Deny'] },
    },
  ]
}
