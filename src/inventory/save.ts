import { isDeepStrictEqual } from 'node:util'
import * as z from 'zod'
import { findGrant, validGrant } from '../auth/grants.ts'
import { authorizeUse, trustedLabelsAdded } from '../auth/use.ts'
import type { Context } from '../cluster/context.ts'
import { workThrough } from '../lib/call-limit.ts'
import { sha256Hex } from '../lib/certificates.ts'
import type { Act } from '../lib/fields.ts'
import { matchesGlob } from '../lib/glob.ts'
import { Problem } from '../lib/problems.ts'
import type { GrantSpec } from '../model/grant.ts'
import type { Join } from '../model/join.ts'
import { type Entry, MAX_MACHINES, type MachineSpec, type StoredMachine } from '../model/machine.ts'
import { OURS } from '../model/names.ts'
import { findClashes, refuseFaults } from './clashes.ts'
import { fits } from './compare.ts'
import { updateIndex } from './index-leases.ts'
import { entriesOf } from './list.ts'
import { outdatedKeys } from './tpm-keys.ts'

const AT_ONCE = 8

export const Import = z
  .object({
    added: z.int(),
    changed: z.int(),
    unchanged: z.int(),
    remaining: z.int().describe('How many this call had no time to write. Send the same request until it is 0.'),
    warnings: z.array(z.string()),
  })
  .meta({ id: 'MachineImport' })
export type Import = z.infer<typeof Import>

/** `source` says where the admin wrote the entry, such as "line 7". Only who may approve joins may give `accepted`. */
export type SourcedEntry = Entry & { source?: string; accepted?: Act }

async function write({ cluster }: Context, spec: MachineSpec, stored?: StoredMachine): Promise<void> {
  // Both names may hold "-", so only the hash keeps two pairs apart.
  const name = `${spec.nodeName}-${sha256Hex(`${spec.grant}/${spec.nodeName}`).slice(0, 8)}`
  const saved = stored
    ? await cluster.machines.replace({ ...stored, spec })
    : await cluster.machines.create({ metadata: { name, labels: OURS }, spec })
  if (!saved)
    throw new Problem('conflict', `Someone else changed machine "${spec.nodeName}" meanwhile. Run this again.`)
}

/** A spreadsheet that was made before a TPM key was known must not take that key away. `kept` is the entry that has it. */
function specOf(grant: string, { source: _, ...entry }: SourcedEntry, kept?: MachineSpec): MachineSpec {
  const { tpmKey = kept?.tpmKey } = entry
  const { accepted = tpmKey === kept?.tpmKey ? kept?.accepted : undefined } = entry
  return { grant, ...entry, ...(tpmKey && { tpmKey }), ...(accepted && { accepted }) }
}

const keyIsDropped = ({ nodeName, tpmKey }: MachineSpec) =>
  `Machine "${nodeName}" now describes another board, so its entry loses the old one's TPM key. If the board is the same, give that key again: ${tpmKey}`

function warningsAbout(name: string, { inventory, proof }: GrantSpec, entries: Entry[]): string[] {
  const warnings = []
  if (!inventory && !proof?.tpm)
    warnings.push(`Grant "${name}" does not use its inventory yet. Run: kubejoin grant edit ${name} --inventory`)
  if (!proof?.tpm && entries.some(({ tpmKey }) => tpmKey))
    warnings.push(
      `Machines with a TPM key cannot join until the grant asks for it. Run: kubejoin grant edit ${name} --tpm`,
    )
  return warnings
}

/** Adds entries to a grant's inventory, or replaces those with the same node name. It checks all before it writes any. */
export async function saveMachines(
  ctx: Context,
  grant: string,
  entries: SourcedEntry[],
  dryRun = false,
): Promise<Import> {
  const { cluster } = ctx
  const { spec: rules } = validGrant(await findGrant(cluster, grant))
  const stored = new Map((await entriesOf(cluster, grant)).map((one) => [one.spec.nodeName, one]))
  const given = new Set(entries.map(({ nodeName }) => nodeName))
  const others = [...stored.values()].map(({ spec }) => spec).filter(({ nodeName }) => !given.has(nodeName))
  if (others.length + given.size > MAX_MACHINES)
    throw new Problem('too_large', `A grant's inventory holds at most ${MAX_MACHINES} machines. Use several grants.`)
  const allowed = rules.nodeName ?? rules.nodeNamePattern ?? '*'
  refuseFaults([
    ...findClashes([
      ...others.map((one) => ({ ...one, source: `machine "${one.nodeName}" of the inventory` })),
      ...entries,
    ]),
    ...entries
      .filter(({ nodeName }) => !matchesGlob(allowed, nodeName))
      .map(
        ({ nodeName, source = nodeName }) => `${source}: the grant takes only names like ${allowed}, not "${nodeName}"`,
      ),
  ])

  const outdated = new Set(await outdatedKeys(cluster, grant, entries, stored))
  const due = entries
    .map((entry) => ({ entry, before: stored.get(entry.nodeName) }))
    .map(({ entry, before }) => ({
      spec: specOf(grant, entry, before && !outdated.has(before.spec) ? before.spec : undefined),
      before,
    }))
    .filter(({ spec, before }) => !isDeepStrictEqual(spec, before?.spec))
  const labels = due.flatMap(({ spec, before }) => trustedLabelsAdded(before?.spec, spec))
  await authorizeUse(ctx, { labels, secrets: [] })
  const tried = dryRun ? due : due.slice(0, ctx.batchSize)
  const postponed = dryRun ? [] : await workThrough(tried, AT_ONCE, ({ spec, before }) => write(ctx, spec, before))
  const batch = tried.filter((one) => !postponed.includes(one))
  const indexWarnings = !dryRun && batch.length === due.length ? await updateIndex(cluster) : []
  const changed = batch.filter(({ before }) => before).length
  return {
    added: batch.length - changed,
    changed,
    unchanged: entries.length - due.length,
    remaining: due.length - batch.length,
    warnings: [...warningsAbout(grant, rules, entries), ...[...outdated].map(keyIsDropped), ...indexWarnings],
  }
}

/** Remembers the TPM key of a machine that an admin has approved, under the name that was approved. */
export async function acceptKey(ctx: Context, join: Join, accepted: Act): Promise<void> {
  const { grant, nodeName, tpmKey } = join.spec
  const before = (await entriesOf(ctx.cluster, grant)).find(({ spec }) => spec.nodeName === nodeName)
  if (before && !fits(before.spec, join.spec))
    throw new Problem(
      'conflict',
      `Nothing was approved, because grant "${grant}" lists another machine as "${nodeName}", and that one would lose its name. If this machine replaces it, first run: kubejoin machine add ${nodeName} --from-join ${join.metadata.name}`,
    )
  await write(ctx, { ...before?.spec, grant, nodeName, tpmKey, accepted }, before)
}

/** Takes a machine out of a grant's inventory. Its Node, if it has one, stays. */
export async function removeMachine({ cluster }: Context, grant: string, nodeName: string): Promise<void> {
  const found = (await entriesOf(cluster, grant)).filter(({ spec }) => spec.nodeName === nodeName)
  if (found.length === 0)
    throw new Problem(
      'not_found',
      `Grant "${grant}" lists no machine "${nodeName}". See its machines with: kubejoin machine list --grant ${grant}`,
    )
  for (const { metadata } of found) await cluster.machines.delete(metadata.name)
}
