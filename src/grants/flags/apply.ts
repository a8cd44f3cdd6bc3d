// Lays the flags of `grant create` and `grant edit`, or the console's form, over a grant's spec.
import { GRANT_FIELDS } from '../../distributions/grant-spec.ts'
import type { ReadFile } from '../../lib/given-files.ts'
import { attributeOf, type Flag, type GrantField, nameOf } from '../../lib/grant-field.ts'
import { isMap } from '../../lib/is-map.ts'
import { UsageError } from '../../lib/problems.ts'
import { PROOF_KINDS } from '../../proofs/table.ts'
import { READERS } from './readers.ts'
import type { Spec } from './spec.ts'

export interface GrantFlags {
  ttl?: string
  unset?: string[]
  [other: string]: unknown
}

export interface Reading {
  readFile: ReadFile
  /** Hears of each flag that cannot be read, and the others are still read. Without it, the first fault is thrown. */
  onFault?(flag: Flag, error: unknown): void
}

export const FIELDS = Object.entries<GrantField>(GRANT_FIELDS)

/** A copy of `parent` with `value` at the path. A map that is left empty is removed. */
function withValue(parent: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value
  const fields = { ...(isMap(parent) && parent) }
  fields[key] = withValue(fields[key], rest, value)
  if (fields[key] === undefined) delete fields[key]
  return Object.keys(fields).length ? fields : undefined
}

const givenFor = (flag: Flag, options: Spec) => options[attributeOf(flag)] as string | string[] | true

const faultOf =
  (flag: Flag, { onFault }: Reading) =>
  (error: unknown) => {
    if (!onFault) throw error
    onFault(flag, error)
  }

async function readFlag(flag: Flag, { whenEmpty }: GrantField, options: Spec, current: unknown, { readFile }: Reading) {
  const given = givenFor(flag, options)
  const name = nameOf(flag)
  const context = { name, usage: `${name} ${flag.form}`, current, isLimit: whenEmpty === 'refuse', readFile }
  if (given === true) return flag.value ? READERS[flag.value].read([], context) : true
  const texts = [given].flat().filter((text) => text || whenEmpty !== 'remove')
  const { check = String, read } = READERS[flag.value ?? 'text']
  return texts.length > 0
    ? read(
        texts.map((text) => check(text)),
        context,
      )
    : undefined
}

async function withFlags(
  before: unknown,
  field: GrantField,
  flags: Flag[],
  options: Spec,
  reading: Reading,
): Promise<unknown> {
  let result = flags.reduce((left, { replaces }) => (replaces ? withValue(left, [replaces], undefined) : left), before)
  for (const flag of flags) {
    const path = flag.path?.split('.') ?? []
    const held = path.reduce((parent, key) => (isMap(parent) ? parent[key] : undefined), result)
    const value = await readFlag(flag, field, options, held, reading).catch(faultOf(flag, reading))
    result = withValue(result, value === undefined && flag.essential ? path.slice(0, -1) : path, value)
  }
  const rule = isMap(result) ? result : {}
  if (field.incomplete && field.flags.some(({ path = '' }) => !rule[path])) throw new UsageError(field.incomplete)
  return result
}

/** The kind of proof that flags are for. Where several kinds have them all, the grant keeps the kind that it has. */
function proofKindOf(flags: Flag[], current: Spec): string {
  const kinds = Object.entries(PROOF_KINDS)
  const having = (flag: Flag) => kinds.filter(([, kind]) => kind.flags.includes(flag)).map(([name]) => name)
  const choices = flags.map(having).filter((names) => names.length > 0)
  const [own] = Object.keys(current)
  const fitting: (string | undefined)[] = choices[0]?.filter((name) =>
    choices.every((names) => names.includes(name)),
  ) ?? [own]
  if (fitting.length === 0) {
    const [one, other] = [...new Set(choices.map((names) => names.at(-1)))].sort()
    throw new UsageError(`A grant takes one kind of proof, not ${one} and ${other}. Make a grant for each.`)
  }
  const kind = fitting.includes(own) ? own : fitting[0]
  if (kind) return kind
  const starters = kinds.flatMap(([, one]) => one.flags.slice(0, 1).map(nameOf))
  throw new UsageError(
    `${flags.map(nameOf)[0]} goes with a kind of proof. Add ${starters.slice(0, -1).join(', ')} or ${starters.at(-1)}.`,
  )
}

/** The top-level fields that the flags change, each whole and not yet validated. A removed field is `undefined`. */
export async function changesFromFlags(options: Spec, current: Spec, reading: Reading): Promise<Spec> {
  const changes: Spec = {}
  for (const [name, field] of FIELDS) {
    const flags = field.flags.filter((flag) => givenFor(flag, options) !== undefined)
    if (!flags[0]) continue
    try {
      if (name === 'proof') {
        const rules = isMap(current.proof) ? current.proof : {}
        const kind = proofKindOf(flags, rules)
        changes.proof = { [kind]: await withFlags(rules[kind], field, flags, options, reading) }
      } else changes[name] = await withFlags(field.oneOf ? undefined : current[name], field, flags, options, reading)
    } catch (error) {
      faultOf(flags[0], reading)(error)
    }
    // If the flags set both fields, both stay, and validation refuses the pair.
    if (field.replaces && changes[name]) changes[field.replaces] ??= undefined
  }
  return changes
}

function without(parent: unknown, [key = '', ...rest]: string[]): Spec | undefined {
  if (!isMap(parent)) return undefined
  // A label's key has dots of its own.
  const whole = [key, ...rest].join('.')
  const { [whole]: _, ...others } = parent
  const left = rest.length && isMap(parent[key]) ? { ...others, [key]: without(parent[key], rest) } : others
  return Object.values(left).some((value) => value !== undefined) ? left : undefined
}

const proofKindIn = ({ proof }: Spec) => Object.keys(proof ?? {}).join()

function unset(spec: Spec, field: string): Spec {
  const path = field.split('.')
  const left = without(spec, path) ?? {}
  // A proof whose rule is empty is still a check, so removing the rule's last key must not remove the proof.
  if (path[0] === 'proof' && path.length > 2 && spec.proof) left.proof ??= { [proofKindIn(spec)]: {} }
  if (JSON.stringify(left) !== JSON.stringify(spec)) return left
  throw new UsageError(`--unset ${field}: the grant has no such field. It has ${Object.keys(spec).join(', ')}.`)
}

/** A spec with the flags laid over it. It is not validated. */
export async function applyFlags(original: Spec, flags: GrantFlags, reading: Reading): Promise<Spec> {
  const spec = (flags.unset ?? []).reduce(unset, original)
  return { ...spec, ...(await changesFromFlags(flags, spec, reading)) }
}

/** The fields that the flags speak of. A field that another rules out is not one, nor is a proof that gives way to another kind. */
export function fieldsNamedBy(flags: GrantFlags, before: Spec, after: Spec): string[] {
  const set = FIELDS.filter(([, field]) => field.flags.some((flag) => givenFor(flag, flags) !== undefined))
    .map(([name]) => name)
    .filter((name) => name !== 'proof' || proofKindIn(before) === proofKindIn(after))
  return [...new Set([...set, ...(flags.unset ?? []).map((path) => path.replace(/\..*/s, ''))])]
}
