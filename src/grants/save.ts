import { isDeepStrictEqual } from 'node:util'
import { findGrant, grantNotFound } from '../auth/grants.ts'
import { type Additions, additionsToGrant, authorizeUse, isCoveredBy } from '../auth/use.ts'
import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { missingSecrets } from '../cluster/secrets.ts'
import { particularFieldsOf } from '../distributions/field-support.ts'
import { GrantSpec } from '../distributions/grant-spec.ts'
import { digestsOf } from '../distributions/setup-fields.ts'
import { readGrantTarget } from '../distributions/target.ts'
import { ifAllowed } from '../kube/reads.ts'
import { describeIssues, ignoreProblem, Problem } from '../lib/problems.ts'
import { DAY, hasPassed } from '../lib/time.ts'
import { passwordsInTheClear } from '../model/clear-text.ts'
import { needsMoreThanPass, ROLE_IS_FIXED, type StoredGrant } from '../model/grant.ts'
import { revocationOf } from '../model/grant-copy.ts'
import { applierOf, isForControlPlane } from '../model/lifetime.ts'
import { OURS } from '../model/names.ts'
import { forAdmission, nameOfReference, referencesIn } from '../model/secrets.ts'
import { noProxyOf } from '../model/setup.ts'
import { countBehind } from '../updates/behind.ts'
import { stubChanges } from '../userdata/formats/table.ts'
import { firstAuthors, nextAuthors } from './authors.ts'
import { type Change, changesBetween } from './changes.ts'
import { refreshStatus } from './readiness.ts'

export interface Saved {
  grant: StoredGrant
  warnings: string[]
  changes?: Change[]
  nodesBehind?: number
}

export interface SaveOptions {
  /** Makes every check, the API server's included, and stores nothing. */
  dryRun?: boolean
  /** For a change: only if nobody else has changed the grant since it was read at this version. */
  resourceVersion?: string
  /** The file or tool that the spec comes from. With the user, it makes the author of the checks that the save adds. */
  source?: string
  /** For an edit: the fields that it names, and so may loosen whoever added them. */
  named?: string[]
  /** Loosens other authors' checks too. */
  force?: boolean
}

const authorOf = ({ actor }: Context, { named, source = named ? 'an edit' : 'the API' }: SaveOptions) =>
  `${actor} (${source})`

const writer = ({ cluster }: Context, dryRun?: boolean) => (dryRun ? cluster.grants.dryRun() : cluster.grants)

async function refuseUnsupported(ctx: Context, spec: GrantSpec): Promise<void> {
  if (
    spec.nodeSoftware ||
    spec.servingCertificates ||
    spec.role === 'control-plane' ||
    particularFieldsOf(spec).length > 0
  )
    await readGrantTarget(ctx.cluster, spec)
}

const TWO_YEARS = 731 * DAY

/** What the admin should mend, although the grant can be saved. These need no cluster. */
export function warningsAboutSpec(spec: GrantSpec, now: number): string[] {
  const warnings = [...passwordsInTheClear(spec)]
  if (!needsMoreThanPass(spec) && !hasPassed(spec.expiresAt, now + TWO_YEARS))
    warnings.push(
      'Whoever has the user-data can join a machine for more than two years. Shorten the grant, or add a proof or manual approval.',
    )
  for (const pattern of noProxyOf(spec).filter((one) => one.includes('*')))
    warnings.push(
      `proxy.noProxy: machines would ignore "${pattern}", because curl knows no such wildcard. Write a domain as .example.com, and a range as 10.0.0.0/8.`,
    )
  const references = referencesIn(forAdmission(spec))
  if (!needsMoreThanPass(spec) && references.length > 0)
    warnings.push(
      `Whoever has the user-data can get the value of ${[...new Set(references.map(nameOfReference))].join(', ')}, without joining. To prevent that, add a proof or manual approval.`,
    )
  return warnings
}

async function warningsAbout({ cluster, now }: Context, spec: GrantSpec): Promise<string[]> {
  return [...warningsAboutSpec(spec, now()), ...((await ifAllowed(missingSecrets(cluster, spec))) ?? [])]
}

/** `before` is the grant as it was, because a change takes its fields from the tool that applied them. */
function appliedElsewhere(before: StoredGrant, after: StoredGrant): string[] {
  return Object.entries(Object(before.spec)).flatMap(([field, value]) => {
    const tool = !isDeepStrictEqual(value, Object(after.spec)[field]) && applierOf(before, field)
    return tool
      ? `${tool} applies ${field}. Make the same change in its file, or its next run may fail or undo this.`
      : []
  })
}

export async function createGrant(
  ctx: Context,
  name: string,
  spec: GrantSpec,
  options: SaveOptions = {},
): Promise<Saved> {
  const { dryRun } = options
  if (hasPassed(spec.expiresAt, ctx.now()))
    throw new Problem('invalid_request', `expiresAt: ${spec.expiresAt} has passed. Give a later time.`)
  await authorizeUse(ctx, additionsToGrant(undefined, spec))
  await refuseUnsupported(ctx, spec)
  const annotations = firstAuthors(spec, authorOf(ctx, options))
  const grant = await writer(ctx, dryRun).create({ metadata: { name, labels: OURS, annotations }, spec })
  if (!grant)
    throw new Problem(
      'already_exists',
      `Grant "${name}" exists. Choose another name, or change it with: kubejoin grant edit ${name}`,
    )
  if (!dryRun) await recordEvent(ctx, subjectOf('JoinGrant', grant), 'Created', `Created by ${ctx.actor}`)
  return { grant: dryRun ? grant : await refreshStatus(ctx, grant), warnings: await warningsAbout(ctx, spec) }
}

export async function changeGrant(
  ctx: Context,
  name: string,
  change: (spec: unknown) => unknown,
  options: SaveOptions = {},
): Promise<Saved> {
  const { dryRun, resourceVersion, named, force } = options
  // After a lost race the change is made again, so this is the spec that the last attempt replaced.
  let replaced: unknown
  let allowed: Additions | undefined
  const outdated = () =>
    new Problem('conflict', `Grant "${name}" changed after you read it. Read it again and repeat the change.`)
  const changed = (grant: StoredGrant) => {
    if (resourceVersion && resourceVersion !== grant.metadata.resourceVersion) throw outdated()
    const parsed = GrantSpec.safeParse(change(grant.spec))
    if (!parsed.success) throw new Problem('invalid_request', describeIssues(parsed.error.issues))
    if (isForControlPlane(grant.spec) !== isForControlPlane(parsed.data))
      throw new Problem('invalid_request', ROLE_IS_FIXED)
    // The caller's rights were checked against the spec as it was read. Someone may have taken a reference out since.
    if (allowed && !isCoveredBy(allowed, additionsToGrant(grant.spec, parsed.data))) throw outdated()
    const authors = nextAuthors(grant, parsed.data, { author: authorOf(ctx, options), named, force })
    replaced = grant.spec
    const metadata = { ...grant.metadata, annotations: { ...grant.metadata.annotations, ...authors } }
    return { ...grant, metadata, spec: parsed.data }
  }
  const before = await findGrant(ctx.cluster, name)
  const { spec } = changed(before)
  allowed = additionsToGrant(before.spec, spec)
  await authorizeUse(ctx, allowed)
  await refuseUnsupported(ctx, spec)
  const grant = await writer(ctx, dryRun).update(before, changed)
  if (!grant) throw grantNotFound(name)
  const earlier = GrantSpec.safeParse(replaced).data
  const changes = changesBetween(earlier ?? Object(replaced), Object(grant.spec))
  if (!dryRun && changes.length > 0) {
    const fields = new Set(changes.map(({ field, loosens }) => (loosens ? `${field} (loosened)` : field)))
    await recordEvent(
      ctx,
      subjectOf('JoinGrant', grant),
      'Changed',
      `Changed by ${ctx.actor}: ${[...fields].join(', ')}`,
    )
  }

  const warnings = [...(await warningsAbout(ctx, spec)), ...appliedElsewhere(before, grant)]
  if (revocationOf(grant))
    warnings.push(`Grant "${name}" stays revoked. Make a new one with: kubejoin grant create NEW --like ${name}`)
  else if (earlier && grant.status?.passes && stubChanges(earlier, spec))
    warnings.push(`This changes the grant's user-data. Render it again with: kubejoin user-data ${name}`)
  const isNewSetup = !earlier || !isDeepStrictEqual(digestsOf(earlier), digestsOf(spec))
  // The grant is saved by now, so a failure to count must not fail the call.
  const nodesBehind = isNewSetup ? await countBehind(ctx.cluster, grant).catch(ignoreProblem) : undefined
  return { grant: dryRun ? grant : await refreshStatus(ctx, grant), warnings, changes, nodesBehind }
}
