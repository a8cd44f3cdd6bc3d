// A file is read as text throughout, so that `no`, `1.30` and `0123` keep their spelling. The schema then says which
// fields are numbers, booleans or times.
import * as z from 'zod'
import { GRANT_FIELDS } from '../../distributions/grant-spec.ts'
import type { GrantField } from '../../lib/grant-field.ts'
import { isMap } from '../../lib/is-map.ts'
import { asTime } from './spec.ts'

type Schema = z.core.JSONSchema.JSONSchema

const alternatives = (schemas: unknown[]): Schema[] =>
  (schemas.filter(isMap) as Schema[]).flatMap((schema) => [schema, ...alternatives(schema.anyOf ?? schema.oneOf ?? [])])

function scalar(text: string, schemas: Schema[]): unknown {
  const types = schemas.flatMap(({ type }) => type)
  if (schemas.some(({ format }) => format === 'date-time')) return asTime(text)
  if (types.includes('string')) return text
  if (types.includes('boolean') && /^(true|yes|on|false|no|off)$/i.test(text)) return /^(true|yes|on)$/i.test(text)
  // Not 010, which is 8 to kubectl and 10 to others.
  if ((types.includes('integer') || types.includes('number')) && /^-?(0|[1-9]\d*)(\.\d+)?$/.test(text))
    return Number(text)
  return text
}

function typed(value: unknown, given: unknown[]): unknown {
  const schemas = alternatives(given)
  if (schemas.length === 0) return value
  if (typeof value === 'string') return scalar(value, schemas)
  const itemSchemas = schemas.map(({ items }) => items)
  if (Array.isArray(value)) return value.map((item) => typed(item, itemSchemas))
  if (!isMap(value)) return value
  const schemasOf = (key: string) => schemas.map((schema) => schema.properties?.[key] ?? schema.additionalProperties)
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, typed(item, schemasOf(key))]))
}

let schema: Schema | undefined

/** A spec from a file, with its numbers and booleans, and without the fields that were left empty. */
export function typedSpec(spec: unknown): unknown {
  if (!isMap(spec)) return spec
  const fields = new Map(Object.entries<GrantField>(GRANT_FIELDS))
  const types = Object.fromEntries([...fields].map(([name, field]) => [name, field.types ?? field.schema]))
  schema ??= z.toJSONSchema(z.object(types), { io: 'input', unrepresentable: 'any' })
  const isBlank = ([key, value]: [string, unknown]) =>
    value === null && fields.has(key) && fields.get(key)?.whenEmpty !== 'refuse'
  return typed(Object.fromEntries(Object.entries(spec).filter((field) => !isBlank(field))), [schema])
}
