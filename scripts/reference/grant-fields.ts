import * as z from 'zod'
import { GRANT_FIELDS } from '../../src/distributions/grant-spec.ts'
import type { Flag, GrantField } from '../../src/lib/grant-field.ts'
import { SHARED_FLAGS } from '../../src/proofs/rules.ts'
import { PROOF_KINDS } from '../../src/proofs/table.ts'
import { code, paragraphs, prose, table } from './markdown.ts'

type Schema = z.core.JSONSchema.JSONSchema

const HEADINGS: Record<GrantField['group'], string> = {
  general: 'The grant itself',
  who: 'Who may join',
  nodes: 'Their Nodes',
  proof: 'Proofs',
  setup: 'Setting up machines',
}

const TYPES: Record<string, string> = { integer: 'number', boolean: 'true or false', array: 'list', object: 'map' }

function typeOf(schema: Schema): string {
  if (schema.properties?.secretKeyRef) return code('secretKeyRef: {name, key}')
  return schema.enum?.map((value) => code(String(value))).join(', ') ?? TYPES[String(schema.type)] ?? 'text'
}

/** Each flag with the path of the field that it sets. A flag of `proof` sets a field of each kind that takes the flag. */
function flagsByPath(name: string, { flags }: GrantField): [string, Flag][] {
  const under = (parent: string, some: Flag[]) =>
    some.map((flag): [string, Flag] => [flag.path ? `${parent}.${flag.path}` : parent, flag])
  if (name !== 'proof') return under(name, flags)
  return Object.entries(PROOF_KINDS).flatMap(([kind, one]) => under(`proof.${kind}`, [...one.flags, ...SHARED_FLAGS]))
}

/** One row for the field, followed by the rows of the fields inside it. */
function rowsOf(path: string, schema: Schema, isRequired: boolean, allFlags: [string, Flag][]): string[][] {
  const flags = allFlags.filter(([target]) => target === path).map(([, flag]) => flag)
  const byDefault = schema.default === undefined ? '' : ` (default ${code(String(schema.default))})`
  const help = flags[0]?.help.replace(/^./, (first) => first.toUpperCase())
  const row = [
    code(path),
    `${typeOf(schema)}${isRequired ? ' (required)' : byDefault}`,
    flags.map(({ usage }) => code(usage)).join(', '),
    prose(schema.description ?? (help ? `${help}.` : '')),
  ]
  const [prefix, inner] = schema.items ? [`${path}[]`, schema.items as Schema] : [path, schema]
  const children = Object.entries(inner.properties ?? {}).filter(([key]) => key !== 'secretKeyRef')
  return [
    row,
    ...children.flatMap(([key, child]) =>
      rowsOf(`${prefix}.${key}`, child as Schema, inner.required?.includes(key) ?? false, allFlags),
    ),
  ]
}

export function grantFieldsSection(): string {
  const rowsIn = (group: string) =>
    Object.entries<GrantField>(GRANT_FIELDS)
      .filter(([, field]) => field.group === group)
      .flatMap(([name, field]) => {
        const isRequired = !field.schema.safeParse(undefined).success
        return rowsOf(name, z.toJSONSchema(field.schema, { io: 'input' }), isRequired, flagsByPath(name, field))
      })
  return paragraphs(
    '## Grant fields',
    "These are the fields of a [grant](grants.md)'s `spec`, with their flags on `grant create` and `grant edit`. An inner field that is required is needed only if the outer one is there.",
    ...Object.entries(HEADINGS).flatMap(([group, heading]) => [
      `### ${heading}`,
      table(['field', 'value', 'flag', 'meaning'], rowsIn(group)),
    ]),
  )
}
