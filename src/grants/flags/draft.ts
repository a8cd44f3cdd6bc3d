// Reads the console's form with the code that reads the command's flags, and says which flag each fault belongs to.
import { GrantSpec } from '../../distributions/grant-spec.ts'
import { nameField } from '../../lib/fields.ts'
import type { ReadFile } from '../../lib/given-files.ts'
import { attributeOf, type Flag } from '../../lib/grant-field.ts'
import { describeIssues, isProblem, messageOf, Problem, UsageError } from '../../lib/problems.ts'
import { hasPassed, parseDuration, timestamp } from '../../lib/time.ts'
import { usualTtl } from '../../model/lifetime.ts'
import { applyFlags, FIELDS, fieldsNamedBy } from './apply.ts'
import type { Spec } from './spec.ts'

export interface Form {
  /** Only for a new grant. */
  name?: string
  spec?: Spec
  flags?: Record<string, string | string[] | true>
  unset?: string[]
  files?: Record<string, string>
}

interface Fault {
  flag?: string
  detail: string
}

const FLAGS = new Map(FIELDS.flatMap(([, { flags }]) => flags.map((flag) => [attributeOf(flag), flag])))

const readerOf =
  (files: Record<string, string>): ReadFile =>
  async (path, limit = Number.POSITIVE_INFINITY) => {
    if (!Object.hasOwn(files, path)) throw new UsageError(`The file "${path}" is not attached. Choose it first.`)
    const bytes = Buffer.from(files[path] ?? '', 'base64')
    if (bytes.length > limit) throw new UsageError(`${path} is larger than ${limit / 1024} KiB. Give a smaller file.`)
    return bytes
  }

/** The flag that sets the value at a path of the spec, and what is left of the path. One that was given goes first. */
function flagAt([name, ...inner]: string[], given: Spec): { flag?: Flag; rest: string[] } {
  const { flags = [] } = FIELDS.find(([field]) => field === name)?.[1] ?? {}
  // A proof's flags set the keys of its kind's rule.
  const path = name === 'proof' ? inner.slice(1) : inner
  const stepsOf = (flag: Flag) => flag.path?.split('.') ?? []
  const fitting = flags.filter((flag) => stepsOf(flag).every((step, index) => step === path[index]))
  const isGiven = (flag: Flag) => attributeOf(flag) in given
  const flag = fitting.find(isGiven) ?? fitting.at(-1)
  if (flag) return { flag, rest: path.slice(stepsOf(flag).length).filter((step) => !/^\d+$/.test(step)) }
  const near = flags.find(isGiven)
  return { flag: near, rest: near ? path : [name ?? '', ...inner].filter(Boolean) }
}

/** A key that `KEY=VALUE` lines give twice. In a form, that is a slip and not a correction. */
function repeatedKey({ value }: Flag, given: string | string[] | true): string | undefined {
  if (value !== 'labels' && value !== 'pairs') return undefined
  const pairs = [given].flat().flatMap((line) => (value === 'labels' ? String(line).split(',') : String(line)))
  const keys = [...new Set(pairs)].flatMap((pair) => /^([^=]+)=/.exec(pair)?.[1] ?? [])
  const seen = new Set<string>()
  return keys.find((key) => seen.size === seen.add(key).size)
}

function misuses(given: NonNullable<Form['flags']>): Fault[] {
  return Object.entries(given).flatMap(([attribute, value]) => {
    const flag = FLAGS.get(attribute)
    if (!flag) return { detail: `A grant has no flag "${attribute.slice(0, 64)}". Check the spelling.` }
    if (flag.usage.includes(' ') === (value === true))
      return { flag: attribute, detail: value === true ? 'Give a value.' : 'Give true, or leave it out.' }
    const twice = repeatedKey(flag, value)
    if (twice) return { flag: attribute, detail: `"${twice.slice(0, 64)}" has two values. Give one.` }
    const other = FLAGS.get(flag.conflicts ?? '')
    return other && attributeOf(other) in given
      ? { flag: attribute, detail: `Give this or ${other.usage}, not both.` }
      : []
  })
}

/** The spec that a form describes, or all that is wrong with the form. */
export async function draftGrant(form: Form, now: number): Promise<{ spec?: Spec; named: string[]; faults: Fault[] }> {
  const { name, flags = {}, unset, files = {} } = form
  const faults = misuses(flags)
  const usable = Object.entries(flags).filter(([one]) => FLAGS.has(one) && !faults.some(({ flag }) => flag === one))
  const onFault = (flag: Flag, error: unknown) => {
    if (!(error instanceof UsageError || isProblem(error))) throw error
    faults.push({ flag: attributeOf(flag), detail: messageOf(error) })
  }
  const reading = { readFile: readerOf(files), onFault }
  const spec = await applyFlags(form.spec ?? {}, { ...Object.fromEntries(usable), unset }, reading).catch((error) => {
    throw error instanceof UsageError ? new Problem('invalid_request', error.message) : error
  })
  if (name !== undefined) {
    spec.expiresAt ??= timestamp(now + parseDuration(usualTtl(spec)))
    const issues = nameField.safeParse(name).error?.issues.slice(0, 1)
    if (issues) faults.push({ flag: 'name', detail: describeIssues(issues) })
    if (hasPassed(String(spec.expiresAt), now))
      faults.push({ flag: 'ttl' in flags ? 'ttl' : 'expiresAt', detail: 'That time has passed. Give a later one.' })
  }
  for (const issue of GrantSpec.safeParse(spec).error?.issues ?? []) {
    const { flag, rest } = flagAt(issue.path.map(String), flags)
    const attribute = flag && attributeOf(flag)
    if (!attribute || !faults.some((known) => known.flag === attribute))
      faults.push({ flag: attribute, detail: describeIssues([{ ...issue, path: rest }]) })
  }
  const named = fieldsNamedBy({ ...flags, unset }, form.spec ?? {}, spec)
  return { spec: faults.length === 0 ? spec : undefined, named, faults }
}
