// The flags of `grant create` and `grant edit`. All but `--unset` come from the table of a grant's fields.
import { type Command, Option } from 'commander'
import * as flags from '../grants/flags/apply.ts'
import { READERS } from '../grants/flags/readers.ts'
import type { Spec } from '../grants/flags/spec.ts'
import { type Flag, GROUPS } from '../lib/grant-field.ts'
import { readBytes } from './io/files.ts'
import { collect, parserOf } from './options.ts'

export { fieldsNamedBy, type GrantFlags } from '../grants/flags/apply.ts'

function optionOf({ usage, help, value = 'text', conflicts = '' }: Flag): Option {
  const { repeatable, check } = READERS[value]
  const option = new Option(usage, repeatable ? `${help} (repeatable; NAME- removes)` : help)
  if (conflicts) option.conflicts(conflicts)
  if (repeatable) return option.argParser(collect)
  return check ? option.argParser(parserOf(check)) : option
}

export function addGrantFlags(command: Command): Command {
  for (const [group, heading] of Object.entries(GROUPS)) {
    const own = flags.FIELDS.flatMap(([, field]) => (field.group === group ? field.flags : []))
    for (const flag of own) command.addOption(optionOf(flag).helpGroup(`${heading}:`))
  }
  const help = 'remove a field of the spec, such as maxNodes or proxy.noProxy (repeatable)'
  return command.option('--unset <field>', help, collect)
}

const FROM_DISK = { readFile: readBytes }

export const applyFlags = (original: Spec, given: flags.GrantFlags) => flags.applyFlags(original, given, FROM_DISK)
