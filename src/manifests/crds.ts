import * as z from 'zod'
import type { Manifest } from '../kube/objects.ts'
import { GrantStatus, ROLE_IS_FIXED } from '../model/grant.ts'
import { JoinSpec, JoinStatus } from '../model/join.ts'
import { MachineSpec } from '../model/machine.ts'
import { GROUP, VERSION } from '../model/names.ts'
import { ClassicTokenSpec, ClassicTokenStatus } from '../model/token.ts'

type JsonSchema = Record<string, unknown>

const KEPT = [
  'type',
  'description',
  'enum',
  'required',
  'minimum',
  'maximum',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
]

/** The part of a JSON Schema that Kubernetes takes as structural. The service checks the rest when it reads. */
function structural(schema: JsonSchema): JsonSchema {
  const { properties, items, additionalProperties: values, pattern, format } = schema
  const result = Object.fromEntries(Object.entries(schema).filter(([key]) => KEPT.includes(key)))
  // A field's ordinary default is the service's to apply, so that the stored spec stays as it was written.
  if (schema.storedDefault) result.default = schema.storedDefault
  if ('const' in schema) result.enum = [schema.const]
  if (format === 'date-time') result.format = format
  // Go's regular expressions have no look-around, and spell Unicode classes differently.
  else if (typeof pattern === 'string' && !/\(\?<?[=!]|\\[pu]/.test(pattern)) result.pattern = pattern
  // Kubernetes wants the type beside the alternatives, and not in them.
  const alternatives = schema.anyOf as JsonSchema[] | undefined
  if (alternatives?.every(({ type }) => type === 'string')) {
    result.type = 'string'
    result.anyOf = alternatives.map(structural).map(({ type, ...rule }) => rule)
  }
  if (items) result.items = structural(items as JsonSchema)
  if (properties)
    result.properties = Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, structural(field)]))
  else if (typeof values === 'object' && values) result.additionalProperties = structural(values as JsonSchema)
  return result.type ? result : { ...result, 'x-kubernetes-preserve-unknown-fields': true }
}

export const schemaOf = (type: z.ZodType) => structural(z.toJSONSchema(type, { io: 'input' }))

/** Otherwise an edit would give the cluster's keys to whoever has a worker's old user-data. */
const ROLE_STAYS = {
  rule: '(has(self.role) && self.role == "control-plane") == (has(oldSelf.role) && oldSelf.role == "control-plane")',
  message: ROLE_IS_FIXED,
}

type Column = [name: string, jsonPath: string, type?: string]

function crd(
  kind: string,
  spec: z.ZodType,
  status: z.ZodType | undefined,
  columns: Column[],
  subresources?: object,
): Manifest {
  const singular = kind.toLowerCase()
  // Only kubejoin writes joins and tokens, so their fields need no managedFields, which would nearly double their size.
  const ownership = subresources || !status ? {} : { 'x-kubernetes-map-type': 'atomic' }
  const rules = kind === 'JoinGrant' && { 'x-kubernetes-validations': [ROLE_STAYS] }
  const openAPIV3Schema = {
    type: 'object',
    // A record without its status would stop every freeze and sweep that lists it.
    required: subresources || !status ? ['spec'] : ['spec', 'status'],
    properties: {
      spec: { ...schemaOf(spec), ...ownership, ...rules },
      ...(status && { status: { ...schemaOf(status), ...ownership } }),
    },
  }
  const allColumns: Column[] = [...columns, ['Age', '.metadata.creationTimestamp', 'date']]
  const additionalPrinterColumns = allColumns.map(([name, jsonPath, type = 'string']) => ({ name, jsonPath, type }))
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${singular}s.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind, singular, plural: `${singular}s`, categories: ['kubejoin'] },
      versions: [
        {
          name: VERSION,
          served: true,
          storage: true,
          schema: { openAPIV3Schema },
          additionalPrinterColumns,
          ...(subresources && { subresources }),
        },
      ],
    },
  }
}

export const customResourceDefinitions = (grantSpec: z.ZodType): Manifest[] => [
  // A grant's status is a subresource, so that applying its manifest again cannot undo a revocation.
  crd(
    'JoinGrant',
    grantSpec,
    // Flux and Helm take an object with no status for a healthy one. With this default they wait for the real status.
    GrantStatus.meta({ storedDefault: { observedGeneration: -1 } }),
    [
      ['Expires', '.spec.expiresAt'],
      ['Max nodes', '.spec.maxNodes', 'integer'],
      ['Revoked', '.status.revoked.at'],
      ['State', '.status.state'],
      ['Ready', '.status.conditions[?(@.type=="Ready")].status'],
    ],
    { status: {} },
  ),
  // Joins and tokens have no status subresource, so that a single write creates both spec and status.
  crd('NodeJoin', JoinSpec, JoinStatus, [
    ['Node', '.spec.nodeName'],
    ['Grant', '.spec.grant'],
    ['State', '.status.state'],
    ['Step', '.status.step'],
    ['Source', '.spec.source'],
  ]),
  crd('JoinMachine', MachineSpec, undefined, [
    ['Node', '.spec.nodeName'],
    ['Grant', '.spec.grant'],
    ['Serial', '.spec.serial'],
    ['Address', '.spec.address'],
  ]),
  crd('JoinToken', ClassicTokenSpec, ClassicTokenStatus, [
    ['By', '.spec.created.by'],
    ['Expires', '.status.token.expiresAt'],
    ['Deleted', '.status.token.deletedAt'],
  ]),
]
