// What a save changes in a grant's spec, in a form that is safe to print in a log.
import { isDeepStrictEqual } from 'node:util'
import * as z from 'zod'
import { isMap } from '../lib/is-map.ts'
import { redact } from '../lib/text.ts'
import { fieldOf, loosenedBy } from './checks.ts'

export const Change = z
  .object({
    field: z.string().describe('Such as `maxNodes`, `labels.pool` or `files[/etc/motd].content`.'),
    action: z.enum(['added', 'removed', 'changed']),
    from: z.string().optional(),
    to: z.string().optional(),
    loosens: z.boolean().optional().describe('The field is a check, and now allows something that it did not.'),
  })
  .describe('Values that could hold a secret, such as commands and the content of files, are left out.')
  .meta({ id: 'GrantChange' })
export type Change = z.infer<typeof Change>

type Fields = Record<string, unknown>

/** The fields whose text is free, so that people put passwords in it. */
const PRIVATE =
  /^(preJoin|postJoin|k0sController\.|env\[.*\]\.value$|files\[.*\]\.content$|(onFailure|providerId)\.command|proof\.oidc\.tokenCommand)/s
const LONGEST_SHOWN = 300

function shown(field: string, value: unknown): string | undefined {
  const text = [value].flat().join(', ')
  if (value === undefined || PRIVATE.test(field) || text.length > LONGEST_SHOWN || text.includes('\n')) return undefined
  // A URL's user part reaches to the last "@", because a password may hold one.
  const withoutUser = redact(text.replace(/(:\/\/)\S*@/g, '$1[redacted]@'))
  // Private mirrors take a token in the path or the query. A proof's URLs are public, and their paths matter.
  return field.startsWith('proof.') ? withoutUser : withoutUser.replace(/(https?:\/\/[^\s/?]*[/?])[^\s,]\S*/g, '$1...')
}

/** The parts of a map, or of a list of maps, by the text that follows the field's name. Undefined for a plain value. */
function partsOf(value: unknown): Fields | undefined {
  if (isMap(value)) return Object.fromEntries(Object.entries(value).map(([key, part]) => [`.${key}`, part]))
  if (!Array.isArray(value) || !value.some(isMap)) return undefined
  return Object.fromEntries(
    value.map(({ path, name, host, key, effect, ...rest }) => [
      `[${path ?? name ?? host ?? `${key}:${effect}`}]`,
      rest,
    ]),
  )
}

function compare(field: string, before: unknown, after: unknown): Change[] {
  if (isDeepStrictEqual(before, after)) return []
  const action = before === undefined ? 'added' : after === undefined ? 'removed' : 'changed'
  const [old, next] = [partsOf(before), partsOf(after)]
  if (old || next) {
    const inner = Object.keys({ ...old, ...next }).flatMap((key) => compare(field + key, old?.[key], next?.[key]))
    return inner.length > 0 ? inner : [{ field, action }]
  }
  if (Array.isArray(before) && Array.isArray(after) && !PRIVATE.test(field)) {
    const items = [
      ...before.filter((item) => !after.includes(item)).flatMap((item) => compare(field, item, undefined)),
      ...after.filter((item) => !before.includes(item)).flatMap((item) => compare(field, undefined, item)),
    ]
    if (items.length > 0) return items
  }
  const [from, to] = [shown(field, before), shown(field, after)]
  return [{ field, action, ...(from !== undefined && { from }), ...(to !== undefined && { to }) }]
}

export function changesBetween(before: Fields, after: Fields): Change[] {
  const loosened = loosenedBy(before, after).map((check) => fieldOf(check, before))
  return Object.keys({ ...before, ...after }).flatMap((field) =>
    compare(field, before[field], after[field]).map((change) => {
      // Taking one value off a list that stays allows nothing new.
      const narrows = change.action === 'removed' && Array.isArray(after[field])
      return loosened.includes(field) && !narrows ? { ...change, loosens: true } : change
    }),
  )
}
