// What auth/use.ts asks of the API's callers, for those who write grants and inventories with kubectl.
import type { V1JSONSchemaProps } from '@kubernetes/client-node'
import type * as z from 'zod'
import type { Manifest } from '../kube/objects.ts'
import { TRUSTED_LABEL, TRUSTED_PREFIX } from '../model/labels.ts'
import { describeRight, placeOf, USE_ANY_SECRET, USE_SECRET, USE_TRUSTED_LABELS } from '../model/rights.ts'
import { callerMay, confineAuthors } from './builders.ts'
import { schemaOf } from './crds.ts'

const cel = JSON.stringify

/** A question to the authorizer costs 350,000. An expression may cost a million, and a whole policy ten million. */
const QUESTIONS_IN_A_POLICY = 28

/** CEL for the list of the `secretKeyRef`s in a value with this schema, and how long that list can be. */
function referencesOf(schema: V1JSONSchemaProps, value: string): { list: string; most: number } {
  const { properties = {}, maxItems = Number.NaN } = schema
  if (properties.secretKeyRef) return { list: `[${value}.secretKeyRef]`, most: 1 }
  const inItems = Object.entries((schema.items as V1JSONSchemaProps | undefined)?.properties ?? {}).flatMap(
    ([name, field]) =>
      field.properties?.secretKeyRef
        ? { list: `${value}.filter(one, has(one.${name})).map(one, one.${name}.secretKeyRef)`, most: maxItems }
        : [],
  )
  const inFields = Object.entries(properties).flatMap(([name, field]) => {
    const { list, most } = referencesOf(field, `${value}.${name}`)
    return list ? { list: `(has(${value}.${name}) ? ${list} : [])`, most } : []
  })
  const all = [...inItems, ...inFields]
  return { list: all.map(({ list }) => list).join(' + '), most: all.reduce((sum, { most }) => sum + most, 0) }
}

/** Each validation asks about one added reference, and it takes several policies to cover all that a grant can hold. */
function secretPolicies(grantSpec: z.ZodType): Manifest[] {
  const schema = schemaOf(grantSpec) as V1JSONSchemaProps
  const { list, most } = referencesOf(schema, 'object.spec')
  const text = 'ref.name + "/" + ref.key'
  const variables = [
    {
      name: 'had',
      expression: `request.operation == "CREATE" ? [] : (${referencesOf(schema, 'oldObject.spec').list}).map(ref, ${text})`,
    },
    { name: 'added', expression: `(${list}).filter(ref, !(${text} in variables.had)).map(ref, string(ref.name))` },
  ]
  const message = `Adding a reference to a Secret needs ${describeRight(USE_SECRET, ['NAME'])} ${placeOf(USE_SECRET)}`
  const validations = Array.from({ length: most }, (_, index) => {
    const name = `variables.added[${index}]`
    return {
      expression: `size(variables.added) <= ${index} || ${callerMay(USE_SECRET, name)}`,
      message,
      messageExpression: message
        .split('NAME')
        .map((part) => cel(part))
        .join(` + ${name} + `),
    }
  })
  return Array.from({ length: Math.ceil(most / QUESTIONS_IN_A_POLICY) }, (_, index) =>
    confineAuthors(
      {
        name: `kubejoin-secret-use-${index + 1}`,
        resources: ['joingrants'],
        variables,
        validations: validations.slice(index * QUESTIONS_IN_A_POLICY, (index + 1) * QUESTIONS_IN_A_POLICY),
      },
      `!${callerMay(USE_ANY_SECRET)}`,
    ),
  ).flat()
}

/** An entry that moves to another grant or name gives its labels to another node, so they all count as added. */
const IS_SAME_NODE =
  'request.resource.resource == "joingrants" || (dyn(object.spec).grant == dyn(oldObject.spec).grant && dyn(object.spec).nodeName == dyn(oldObject.spec).nodeName)'
const IS_KEPT = `request.operation == "UPDATE" && (${IS_SAME_NODE}) && has(oldObject.spec.labels) && key in oldObject.spec.labels && oldObject.spec.labels[key] == object.spec.labels[key]`

const labelPolicies = () =>
  confineAuthors({
    name: 'kubejoin-trusted-labels',
    resources: ['joingrants', 'joinmachines'],
    validations: [
      {
        expression: `!has(object.spec.labels) || object.spec.labels.all(key, !key.matches(${cel(TRUSTED_LABEL)}) || (${IS_KEPT})) || ${callerMay(USE_TRUSTED_LABELS)}`,
        message: `Setting a label under ${TRUSTED_PREFIX} needs ${describeRight(USE_TRUSTED_LABELS)} ${placeOf(USE_TRUSTED_LABELS)}`,
      },
    ],
  })

export const usePolicies = (grantSpec: z.ZodType): Manifest[] => [...secretPolicies(grantSpec), ...labelPolicies()]
