// Turns the form's values into the flags of `grant create` or `grant edit`.
import type { FormFlag } from '../../../../api/grant-form.ts'
import { linesOf, type Values } from '../../parts/form.tsx'
import { config } from '../../service.ts'

type Spec = Record<string, unknown>

export const valueAt = (spec: Spec, path: string): unknown =>
  path.split('.').reduce<unknown>((parent, key) => Object(parent)[key], spec)

/** Where the spec holds a value of this flag, if it does. */
export const placeOf = (flag: FormFlag, spec: Spec) => flag.places.find((path) => valueAt(spec, path) !== undefined)

/** What the flag's control holds when the form opens. */
export function initialOf(flag: FormFlag, spec: Spec): string | undefined {
  const place = placeOf(flag, spec)
  const value = place && valueAt(spec, place)
  if (flag.control === 'switch') return value ? 'on' : undefined
  return flag.control === 'value' && place ? String(value) : undefined
}

/** A control named `nodeName` would hide that property of its form, so a control is named with a prefix. */
export const controlOf = (attribute: string) => `--${attribute}`

/** The name of a box that removes the value at this path. */
export const removerOf = (path: string) => `unset ${path}`

/** Only what the person has changed is sent, so that it can be laid over a grant that has changed meanwhile. */
export function changesIn(values: Values, spec: Spec) {
  const flags: Record<string, string | string[] | true> = {}
  const paths = Object.keys(values).flatMap((name) => /^unset (.*)/.exec(name)?.[1] ?? [])
  for (const flag of config.grantForm.flatMap(({ fields }) => fields.flatMap((field) => field.flags))) {
    const given = values[controlOf(flag.attribute)]
    if (given === initialOf(flag, spec)?.trim()) continue
    if (given === undefined) paths.push(placeOf(flag, spec) ?? '')
    else flags[flag.attribute] = flag.control === 'switch' || (flag.control === 'lines' && linesOf(given)) || given
  }
  const unset = paths.filter((path) => !paths.some((outer) => path.startsWith(`${outer}.`)))
  return { flags, unset: [...new Set(unset)] }
}
