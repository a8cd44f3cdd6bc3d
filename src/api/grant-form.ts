// The console's form for a grant, made from the table of a grant's fields, as the command's flags are.
import { FIELDS } from '../grants/flags/apply.ts'
import { READERS } from '../grants/flags/readers.ts'
import { attributeOf, type Flag, GROUPS, nameOf } from '../lib/grant-field.ts'
import { PROOF_KINDS } from '../proofs/table.ts'

export interface FormFlag {
  attribute: string
  label: string
  help: string
  /** `value`: the text is the stored value, and can be shown for editing. `text`: it is not. `lines`: it is repeatable. */
  control: 'switch' | 'value' | 'text' | 'lines'
  placeholder?: string
  takesFile?: boolean
  /** The paths in a spec at which its value can be. A proof's flag has one for each kind of proof that takes it. */
  places: string[]
}

export interface FormField {
  name: string
  flags: FormFlag[]
}

const INITIALS = /\b(aws|ca|cidr|cri|crio|gcp|id|ip|jwks|oidc|sts|tcti|tpm|ttl|url)\b/g

const labelOf = (flag: Flag) =>
  nameOf(flag)
    .slice(2)
    .replaceAll('-', ' ')
    .replace(INITIALS, (word) => word.toUpperCase())
    .replace(/^(?!k0s|kubeadm)./, (first) => first.toUpperCase())

function placesOf(field: string, flag: Flag): string[] {
  // A span of time is stored as the time at which it ends, which another flag shows.
  if (flag.value === 'timeFromNow') return []
  const kinds = Object.entries(PROOF_KINDS).flatMap(([kind, { flags }]) => (flags.includes(flag) ? kind : []))
  const roots =
    field === 'proof' ? (kinds.length > 0 ? kinds : Object.keys(PROOF_KINDS)).map((kind) => `proof.${kind}`) : [field]
  return roots.map((root) => (flag.path ? `${root}.${flag.path}` : root))
}

function formFlag(field: string, flag: Flag): FormFlag {
  const { usage, help, value = 'text' } = flag
  const placeholder = /<(.*)>/.exec(usage)?.[1]
  const { repeatable } = READERS[value]
  const isStored = ['text', 'number', 'time'].includes(value)
  return {
    attribute: attributeOf(flag),
    label: labelOf(flag),
    help: repeatable ? `${help} (one on a line; NAME- removes)` : help,
    control: !placeholder ? 'switch' : repeatable ? 'lines' : isStored ? 'value' : 'text',
    placeholder,
    takesFile: /\bfile$/.test(placeholder ?? '') || undefined,
    places: placesOf(field, flag),
  }
}

export const grantForm = (): { heading: string; fields: FormField[] }[] =>
  Object.entries(GROUPS).map(([group, heading]) => ({
    heading,
    fields: FIELDS.filter(([, field]) => field.group === group).map(([name, { flags }]) => ({
      name,
      flags: flags.map((flag) => formFlag(name, flag)),
    })),
  }))
