// Velero and `kubectl apply` make a saved grant again with a new uid and without its status, which holds its passes and
// its revocation. Such a copy keeps its annotations, so one of them says what the original was. Anyone who may edit the
// grant can write that annotation, so it is believed only to the grant's disadvantage.
import * as z from 'zod'
import { Act } from '../lib/fields.ts'
import { parseJson } from '../lib/text.ts'
import { grantIdOf, type StoredGrant } from './grant.ts'
import { GROUP } from './names.ts'

const MARK = `${GROUP}/original`
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration'
const VELERO_LABEL = 'velero.io/restore-name'

const Original = z.object({
  name: z.string(),
  id: z.string().optional(),
  rotatedAt: z.string().optional(),
  revoked: Act.optional(),
})
type Original = z.infer<typeof Original>

const Applied = z.object({
  metadata: z.object({ name: z.string() }),
  status: z.object({ passes: z.array(z.unknown()).optional(), revoked: Act.optional() }),
})

/** Earlier releases wrote no annotation. But kubectl keeps all that it applied, and Velero labels what it restores. */
function unmarkedOriginal({ metadata: { name, labels, annotations } }: StoredGrant): Original | undefined {
  const applied = Applied.safeParse(parseJson(annotations?.[LAST_APPLIED] ?? '')).data
  if (applied?.status.passes || applied?.status.revoked)
    return { name: applied.metadata.name, revoked: applied.status.revoked }
  return labels?.[VELERO_LABEL] ? { name } : undefined
}

/** What this grant is a copy of. Undefined for an original, and for a copy that has since been given passes of its own. */
export function originalOf(grant: StoredGrant): Original | undefined {
  const { metadata, status } = grant
  if (status?.identity?.uid === metadata.uid) return undefined
  const marked = Original.safeParse(parseJson(metadata.annotations?.[MARK] ?? '')).data
  const original = marked ?? (status?.passes ? undefined : unmarkedOriginal(grant))
  // Under another name, a saved grant is only the pattern for a new one.
  return original?.name === metadata.name && original.id !== metadata.uid ? original : undefined
}

/** The grant's own revocation, or that of the grant that it is a copy of. */
export const revocationOf = (grant: StoredGrant) => grant.status?.revoked ?? originalOf(grant)?.revoked

/** For the status of a grant that is given a pass. It shows that the passes are this object's own. */
export const identityOf = (grant: StoredGrant, id = grantIdOf(grant)) => ({ id, uid: grant.metadata.uid })

/** The grant with its annotation brought up to date. Undefined if there is nothing to change. */
export function withMark(grant: StoredGrant): StoredGrant | undefined {
  const { metadata, status } = grant
  const revoked = revocationOf(grant)
  if (!status?.passes && !revoked) return undefined
  const { name, id, rotatedAt } = originalOf(grant) ?? {
    name: metadata.name,
    id: grantIdOf(grant),
    rotatedAt: status?.rotated?.at,
  }
  const mark = JSON.stringify({ name, id, rotatedAt, revoked })
  if (metadata.annotations?.[MARK] === mark) return undefined
  return { ...grant, metadata: { ...metadata, annotations: { ...metadata.annotations, [MARK]: mark } } }
}

export const COPY_HAS_NO_PASSES =
  'was made again from a saved object, as by Velero or kubectl apply, so none of its passes work'

export const howToMendCopy = (name: string) =>
  `Get them back from a kubejoin backup with: kubejoin restore --file FILE. Without one, check that the grant was not revoked after it was saved, and give it new user-data with: kubejoin grant rotate ${name}`
