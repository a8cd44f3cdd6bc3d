// Who added or tightened each of a grant's checks. An annotation on the grant records that, so that a stale copy of the
// spec cannot silently undo what someone else did, such as the answer to a leak.
import * as z from 'zod'
import { sha256Hex } from '../lib/certificates.ts'
import { Problem } from '../lib/problems.ts'
import { parseJson } from '../lib/text.ts'
import type { StoredGrant } from '../model/grant.ts'
import { GROUP } from '../model/names.ts'
import { CHECK_NAMES, type Check, fieldOf, loosenedBy, readCheck } from './checks.ts'

type Fields = Record<string, unknown>

const ANNOTATION = `${GROUP}/check-authors`
const ANOTHER_TOOL = 'kubectl or another tool'
const UNRECORDED = 'an earlier release or kubectl'
/** Two different authors are enough to refuse either, so the rest only make the message more complete. */
const MAX_AUTHORS = 4

/** The hash is of the value that kubejoin last saved. It shows whether something else has written the field since. */
const Authors = z.record(z.string(), z.object({ hash: z.string().optional(), by: z.array(z.string()).optional() }))

export interface Save {
  /** The user, with the file or command that the spec came from. */
  author: string
  /** The fields that an edit names, and so may loosen. A save of a whole spec has none. */
  named?: string[]
  force?: boolean
}

const inKeyOrder = (_: string, value: unknown) =>
  value?.constructor === Object ? Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)) : value

function hashOf(check: Check, spec: Fields): string | undefined {
  const { value } = readCheck(check, spec)
  return value === undefined ? undefined : sha256Hex(JSON.stringify(value, inKeyOrder)).slice(0, 12)
}

/** The checks that a spec adds to the least that a grant can say. Every grant has an expiry, so that is not among them. */
const addedBy = (spec: Fields) => loosenedBy(spec, { expiresAt: spec.expiresAt })

function authorsOf({ metadata, spec }: StoredGrant, check: Check): string[] {
  const record = Authors.safeParse(parseJson(metadata.annotations?.[ANNOTATION] ?? '')).data
  // Only a grant that has been changed can have had its expiry shortened, or a permission withdrawn.
  if (!record) return metadata.generation !== 1 || addedBy(spec as Fields).includes(check) ? [UNRECORDED] : []
  return record[check]?.hash === hashOf(check, spec as Fields) ? (record[check]?.by ?? []) : [ANOTHER_TOOL]
}

function annotationOf(spec: Fields, authors: (check: Check) => string[]): Record<string, string> {
  const entries = CHECK_NAMES.flatMap((check) => {
    const [hash, by] = [hashOf(check, spec), [...new Set(authors(check))].slice(-MAX_AUTHORS)]
    return hash || by.length > 0 ? [[check, { hash, ...(by.length > 0 && { by }) }]] : []
  })
  return { [ANNOTATION]: JSON.stringify(Object.fromEntries(entries)) }
}

/** The annotation for a new grant. */
export function firstAuthors(spec: Fields, author: string): Record<string, string> {
  const added = addedBy(spec)
  return annotationOf(spec, (check) => (added.includes(check) ? [author] : []))
}

/** The annotation for a grant's next spec. It throws if that loosens someone else's check without being asked to. */
export function nextAuthors(grant: StoredGrant, after: Fields, { author, named, force }: Save): Record<string, string> {
  const before = grant.spec as Fields
  const [loosened, tightened] = [loosenedBy(before, after), loosenedBy(after, before)]
  const [hadAdded, added] = [addedBy(before), addedBy(after)]
  const othersOf = (check: Check) => authorsOf(grant, check).filter((one) => one !== author)
  const overruled = loosened.filter((check) => !named?.includes(fieldOf(check, before)) && othersOf(check).length > 0)
  if (overruled.length > 0 && !force) {
    const list = overruled.map((check) => `${fieldOf(check, before)}, set by ${othersOf(check).join(' and ')}`)
    throw new Problem(
      'check_loosened',
      `This would remove or loosen checks that someone else added: ${list.join('; ')}. Keep them as they are in: kubejoin grant show ${grant.metadata.name}. To overrule them, add --force (force in the API).`,
    )
  }

  return annotationOf(after, (check) => {
    const own = added.includes(check) ? [author] : []
    const isLifted = loosened.includes(check) && hadAdded.includes(check) && !added.includes(check)
    if (isLifted || overruled.includes(check)) return own
    const earlier = authorsOf(grant, check)
    if (tightened.includes(check)) return [...earlier, author]
    // A whole spec that repeats a check of unknown origin is taken to be where that check came from.
    return named ? earlier : earlier.flatMap((one) => (one === UNRECORDED ? own : one))
  })
}
