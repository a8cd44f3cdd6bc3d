// How a field of a grant is described. One entry gives its validation, its CRD and OpenAPI schema, its flags, and how it
// is read from a file. The entries are plain data, so the service carries no code of the command line.
import type * as z from 'zod'

/**
 * How the text of a flag becomes a value. `grants/flags/readers.ts` has the code for each. The plural kinds make a
 * flag repeatable: it adds to what the field holds, and `NAME-` removes.
 */
export type FlagValue =
  | 'text'
  | 'number'
  | 'time'
  | 'timeFromNow'
  | 'file'
  | 'keySetFile'
  | 'words'
  | 'commands'
  | 'list'
  | 'files'
  | 'certificates'
  | 'present'
  | 'ranges'
  | 'families'
  | 'pairs'
  | 'kubeletArgs'
  | 'kubeletConfig'
  | 'kubeletConfigFile'
  | 'valuesByKey'
  | 'certificatesByKey'
  | 'hostFiles'
  | 'secretRef'
  | 'secretFiles'
  | 'variables'
  | 'secretVariables'
  | 'logins'
  | 'labels'
  | 'taints'

export interface Flag {
  /** As commander takes it, such as `--runtime <name>`. A flag that takes no value sets `true`. */
  usage: string
  help: string
  /** Where the value goes inside the field, such as `storeProxy.url`. By default it is the whole field. */
  path?: string
  /** By default, `text`. */
  value?: FlagValue
  /** How a `KEY=VALUE` flag is written, for its error message. */
  form?: string
  /** The key beside `path` that this value takes the place of. */
  replaces?: string
  /** The keys beside `path` mean nothing without this one, so removing it removes them too. */
  essential?: boolean
  /** The attribute name of a flag that cannot be given with this one. */
  conflicts?: string
}

/** Such as `--max-nodes`. */
export const nameOf = ({ usage }: Flag) => usage.replace(/ .*/, '')

/** Such as `maxNodes`, as commander names the flag's value. */
export const attributeOf = (flag: Flag) =>
  nameOf(flag)
    .slice(2)
    .replace(/-(.)/g, (_, letter) => letter.toUpperCase())

/** The headings of the flags, in `--help` and in the console's form. */
export const GROUPS = {
  general: 'Options',
  who: 'Who may join',
  nodes: 'Their Nodes',
  proof: 'Proving who a machine is',
  setup: 'Setting up machines',
}

export interface GrantField<Schema extends z.ZodType = z.ZodType> {
  schema: Schema
  /** Says which values of a file are numbers and booleans, where `schema` shows only a map. */
  types?: z.ZodType
  /**
   * What an empty value does. It is often an unset variable of a shell or a template, so it must never lift a limit.
   * `refuse`: validation refuses it. `remove`: the field is left out. `refuse-flag`: only a file may leave it empty.
   */
  whenEmpty: 'refuse' | 'remove' | 'refuse-flag'
  group: keyof typeof GROUPS
  flags: Flag[]
  /** A field that rules this one out, and which its flags therefore remove. */
  replaces?: string
  /** Its keys are alternatives, so a flag replaces the whole field. */
  oneOf?: boolean
  /** The error for flags that leave one of its keys unset. */
  incomplete?: string
  /**
   * What a change means for nodes that have joined, in the groups `setup` and `nodes`. By default an update applies it on
   * the machine. `node`: it changes only the Node object. `rejoin`: only a new join applies it. `ignored`: it matters
   * only during a join or an installation, or only to the service.
   */
  onUpdate?: 'node' | 'rejoin' | 'ignored'
  /** It maps the kubelet's settings to their values, and some of those decide which pods may run. */
  setsKubelet?: boolean
}

export const flag = (usage: string, help: string, more?: Partial<Flag>): Flag => ({ usage, help, ...more })

/** A field that says how machines are set up. It limits nothing, so an empty value removes it. */
export const setupField = <Schema extends z.ZodType>(schema: Schema, ...flags: Flag[]): GrantField<Schema> => ({
  schema,
  whenEmpty: 'remove',
  group: 'setup',
  flags,
})

/** A set-up field that joined nodes do not depend on. */
export const joinField: typeof setupField = (...given) => ({ ...setupField(...given), onUpdate: 'ignored' })

/** A set-up field that a node keeps for life. */
export const rejoinField: typeof setupField = (...given) => ({ ...setupField(...given), onUpdate: 'rejoin' })

type Shape<Fields extends Record<string, GrantField>> = { [Name in keyof Fields]: Fields[Name]['schema'] }
export type ValuesOf<Fields extends Record<string, GrantField>> = z.infer<z.ZodObject<Shape<Fields>>>

export const shapeOf = <Fields extends Record<string, GrantField>>(fields: Fields) =>
  Object.fromEntries(Object.entries(fields).map(([name, { schema }]) => [name, schema])) as Shape<Fields>
