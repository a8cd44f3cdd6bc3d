import { basename } from 'node:path'
import type { Command } from 'commander'
import type { GrantView } from '../../../api/views.ts'
import { isProblem, Problem } from '../../../lib/problems.ts'
import { hasPassed } from '../../../lib/time.ts'
import type { GrantSpec } from '../../../model/grant.ts'
import { withExpiry } from '../../../model/lifetime.ts'
import { type Api, DRY_RUN_HELP, lacksCluster, ONLY_THE_FILE, openApi } from '../../api.ts'
import { nameOfFile, readText } from '../../io/files.ts'
import { show, warn } from '../../io/output.ts'
import { type ApiOptions, collect, examples, withApi } from '../../options.ts'
import { FORCE_HELP, withChanges } from './changes.ts'
import { type GrantDocument, readGrants } from './manifests.ts'

interface Step extends GrantDocument {
  /** The file's name without its directory, which differs between checkouts. */
  source: string
  existing?: GrantView
}

interface ApplyOptions extends ApiOptions {
  filename: string[]
  dryRun?: true
  force?: true
}

async function readAll(files: string[]): Promise<Step[]> {
  const grants = new Map<string, Step>()
  for (const file of files)
    for (const grant of readGrants(await readText(file), nameOfFile(file))) {
      if (grants.has(grant.name))
        throw new Problem('invalid_request', `Grant "${grant.name}" is given twice. Remove or rename one.`)
      grants.set(grant.name, {
        ...grant,
        source: file === '-' ? nameOfFile(file) : `file ${basename(file).slice(0, 200)}`,
      })
    }
  return [...grants.values()]
}

async function write(
  api: Api,
  { name, spec, source, existing }: Step,
  { dryRun, force }: ApplyOptions,
): Promise<GrantView> {
  try {
    if (existing) return await api.replaceGrant({ name, spec, source, force, dryRun })
    return await api.createGrant({ name, spec, source, dryRun })
  } catch (error) {
    if (!isProblem(error)) throw error
    const left = dryRun ? 'Nothing was applied' : 'The rest were not applied'
    throw new Problem(error.code, `${left}, because of grant "${name}": ${error.message}`)
  }
}

async function check(api: Api, grant: Step, options: ApplyOptions): Promise<Step> {
  const existing = await api.getGrant({ name: grant.name }).catch((error) => {
    if (isProblem(error, 'not_found')) return undefined
    throw error
  })
  await write(api, { ...grant, existing }, { ...options, dryRun: true })
  return { ...grant, existing }
}

/** The files have been validated by now. This adds what the service would say of a spec without asking the cluster. */
async function checkAlone(grants: Step[], options: ApplyOptions): Promise<void> {
  const { warningsAboutSpec } = await import('../../../grants/save.ts')
  const items = grants.map(({ name, spec, warnings }) => {
    const whole = withExpiry(spec, Date.now()) as GrantSpec
    const expired = hasPassed(whole.expiresAt, Date.now()) ? [`expiresAt: ${whole.expiresAt} has passed.`] : []
    return { name, spec, warnings: [...warnings, ...expired, ...warningsAboutSpec(whole, Date.now())] }
  })
  await show(options, { items }, () => items.map(({ name }) => `Grant "${name}" is valid (dry run).`).join('\n'))
  warn([...items.flatMap(({ name, warnings }) => warnings.map((one) => `Grant "${name}": ${one}`)), ONLY_THE_FILE])
}

async function run(options: ApplyOptions): Promise<void> {
  const grants = await readAll(options.filename)
  if (options.dryRun && (await lacksCluster(options))) return checkAlone(grants, options)
  const api = await openApi(options)
  const steps: Step[] = []
  for (const grant of grants) {
    if (grant.revoked) warn([`Grant "${grant.name}" is left out, as this copy says that it was revoked.`])
    else steps.push(await check(api, grant, options))
  }

  const items: GrantView[] = []
  const lines: string[] = []
  try {
    for (const step of steps) {
      const saved = await write(api, step, options)
      items.push(saved)
      const outcome = !step.existing ? 'created' : saved.changes?.length ? 'changed' : 'unchanged'
      lines.push(withChanges(`Grant "${saved.name}" ${outcome}${options.dryRun ? ' (dry run)' : ''}.`, saved))
      warn([...step.warnings, ...(saved.warnings ?? [])])
    }
  } finally {
    // If the cluster fails part way, the caller still has to learn what was written.
    await show(options, { items }, () => lines.join('\n'))
  }
}

export function defineApply(grant: Command): void {
  const command = grant
    .command('apply')
    .description('Create grants, or replace their specs, from YAML or JSON')
    .requiredOption('-f, --filename <file>', 'JoinGrant manifests, or - for standard input (repeatable)', collect)
    .option('--dry-run', DRY_RUN_HELP)
    .option('--force', FORCE_HELP)
  withApi(command).action(run)
  examples(
    command,
    'kubejoin grant apply -f grants.yaml',
    'kubejoin grant list -o yaml --context old | kubejoin grant apply -f - --context new',
  )
}
