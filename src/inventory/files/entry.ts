// Turns a machine as people write it, in a file or in flags, into an entry that is spelt in one way.

import { isMap } from '../../lib/is-map.ts'
import { describeIssues, Problem } from '../../lib/problems.ts'
import { Taint } from '../../model/labels.ts'
import { canonicalMac, Entry, MAX_MACHINES, macField } from '../../model/machine.ts'

/** A machine that has not been checked. `source` says where it was written. */
export interface Written {
  source: string
  /** The grant that it says it is for, if it says so. */
  grant?: unknown
  fields: Partial<Record<keyof Entry, unknown>>
}

// By a header or key in lower case, without its spaces and punctuation.
const SPELLINGS: Record<keyof Entry, RegExp> = {
  nodeName: /^((node|host|machine|server)?name|node|host)$/,
  serial: /^((system|product)?serial(number|num|no|nr)?|sn|servicetag)$/,
  uuid: /^(system|product|hardware|smbios)?uuid$/,
  macs: /^((eth|eno|nic)\d*|pxe|boot)?macs?(addr|address|addresses)?\d*$/,
  tpmKey: /^tpm(key)?$/,
  labels: /^(node)?labels?$/,
  taints: /^(node)?taints?$/,
  address: /^((node|primary)?ip(v[46])?(addr|address)?|address)$/,
}

export const FIELD_NAMES = Object.keys(SPELLINGS) as (keyof Entry)[]
export const IDENTIFIERS = ['serial', 'uuid', 'macs', 'tpmKey']

export const tooManyMachines = (origin: string) =>
  new Problem('too_large', `${origin} has more than ${MAX_MACHINES} machines. Split them between grants.`)

export const wordOf = (header: string) => header.toLowerCase().replace(/[^a-z0-9]/g, '')

export const fieldNamed = (header: string) => FIELD_NAMES.find((field) => SPELLINGS[field].test(wordOf(header)))

export const namesGrant = (header: string) => /^(join)?grant(name)?$/.test(wordOf(header))

const words = (text: string) => text.split(/[\s,;|]+/).filter(Boolean)
const listOf = (value: unknown) => [value].flat().flatMap((item) => (typeof item === 'string' ? words(item) : [item]))

function macsOf(value: unknown): unknown[] {
  const joined = [value]
    .flat()
    .map((one) => (typeof one === 'string' ? one.replace(/\b(\w\w) (?=\w\w\b(?![:.-]))/g, '$1') : one))
  const macs = listOf(joined).map((mac) => (macField.safeParse(mac).success ? canonicalMac(String(mac)) : mac))
  return [...new Set(macs)]
}

function taintOf(text: unknown): unknown {
  if (typeof text !== 'string') return text
  const [, key, value, effect = ''] = /^([^=:]*)(?:=([^:]*))?(?::(.*))?$/s.exec(text) ?? []
  const known = Taint.shape.effect.options.find((one) => one.toLowerCase() === effect.toLowerCase())
  return { key, ...(value && { value }), effect: known ?? effect }
}

export function labelsOf(value: unknown): unknown {
  if (isMap(value)) return Object.fromEntries(Object.entries(value).map(([key, text]) => [key, text ?? '']))
  // A label without "=" gets false, which `readEntry` refuses.
  return Object.fromEntries(
    listOf(value).map(
      (pair) =>
        /^([^=]*)(?:=(.*))?$/s
          .exec(String(pair))
          ?.slice(1, 3)
          .map((part) => part ?? false) ?? [],
    ),
  )
}

const text = (tidy: (text: string) => string) => (value: unknown) =>
  typeof value === 'string' ? tidy(value.trim()) : value

const TIDY: Record<keyof Entry, (value: unknown) => unknown> = {
  nodeName: text((name) => name.toLowerCase()),
  serial: text((serial) => serial.replace(/\s+/g, ' ').toUpperCase()),
  uuid: text((uuid) =>
    uuid.toLowerCase().replace(/^\{?(\w{8})-?(\w{4})-?(\w{4})-?(\w{4})-?(\w{12})\}?$/, '$1-$2-$3-$4-$5'),
  ),
  macs: macsOf,
  tpmKey: text((key) => key.toLowerCase().replace(/^(?=[0-9a-f]{64}$)/, 'sha256:')),
  labels: labelsOf,
  taints: (value) => listOf(value).map(taintOf),
  address: text((address) => address.toLowerCase().replace(/\/\d{1,3}$/, '')),
}

export const isBlank = (value: unknown) =>
  value === null ||
  value === undefined ||
  value === '' ||
  (typeof value === 'object' && Object.keys(value).length === 0)

/** The entry, or sentences that say what is wrong with it. */
export function readEntry({ source, fields }: Written): { entry?: Entry & { source: string }; faults: string[] } {
  const tidied = FIELD_NAMES.map((field) => [field, isBlank(fields[field]) ? undefined : TIDY[field](fields[field])])
  const given = Object.fromEntries(tidied.filter(([, value]) => !isBlank(value)))
  const parsed = Entry.safeParse(given)
  if (parsed.success) return { entry: { ...parsed.data, source }, faults: [] }
  const faults = []
  for (const issue of parsed.error.issues) {
    const value = issue.path.reduce<unknown>((inner, key) => Object(inner)[key], given)
    const isBareLabel = value === false && issue.path[0] === 'labels'
    const message = isBareLabel ? 'must be written as KEY=VALUE, or as KEY= for an empty value' : issue.message
    faults.push(
      `${describeIssues([{ ...issue, message }])}${typeof value === 'string' ? ` (it is "${value.slice(0, 80)}")` : ''}`,
    )
  }
  return { faults: faults.map((fault) => `${source}: ${fault}`) }
}
