import { isDeepStrictEqual } from 'node:util'
import type { Command } from 'commander'
import type { GrantView } from '../../../api/views.ts'
import { describeEdit } from '../../../api/wording/grants.ts'
import { validSpec } from '../../../grants/flags/spec.ts'
import { isProblem, Problem } from '../../../lib/problems.ts'
import { type Api, openApi } from '../../api.ts'
import { addGrantFlags, applyFlags, fieldsNamedBy, type GrantFlags } from '../../grant-flags.ts'
import { editText } from '../../io/editor.ts'
import { plain } from '../../io/layout.ts'
import { show, toYaml, warn } from '../../io/output.ts'
import { type ApiOptions, examples, withApi } from '../../options.ts'
import { FORCE_HELP } from './changes.ts'
import { manifestOf, readGrants } from './manifests.ts'

const TRIES = 5

type EditOptions = ApiOptions & GrantFlags & { force?: true; dryRun?: true }

/** A new spec, with the fields that the person has named. */
interface Edit {
  spec: unknown
  named: string[]
  force?: true
  dryRun?: true
}

/** Saves a change to the newest version, so that it never undoes someone else's. */
async function change(
  api: Api,
  name: string,
  editOf: (current: GrantView) => Edit | Promise<Edit>,
): Promise<GrantView> {
  for (let tries = 1; ; tries++) {
    const current = await api.getGrant({ name })
    const { spec, ...intent } = await editOf(current)
    const request = { name, spec: validSpec(spec), resourceVersion: current.resourceVersion, source: 'grant edit' }
    try {
      return await api.replaceGrant({ ...request, ...intent })
    } catch (error) {
      if (!isProblem(error, 'conflict') || tries === TRIES) throw error
    }
  }
}

async function inEditor(api: Api, opened: GrantView, dryRun?: true): Promise<GrantView | undefined> {
  const { name } = opened
  return editText(name, await toYaml(manifestOf(name, opened.spec)), (text) => {
    const [edited, ...others] = readGrants(text, 'The edited file')
    if (edited?.name !== name || others.length > 0)
      throw new Problem('invalid_request', `The edited file must hold grant "${name}" and no other.`)
    warn(edited.warnings)
    return change(api, name, (current) => {
      // The person had the present spec before them, so each difference is meant.
      if (current.uid === opened.uid && isDeepStrictEqual(current.spec, opened.spec))
        return { spec: edited.spec, named: Object.keys({ ...opened.spec, ...edited.spec }), dryRun }
      throw new Problem('conflict', `Grant "${name}" changed meanwhile. Compare with: kubejoin grant show ${name}`)
    })
  })
}

async function run(name: string, options: EditOptions, byFlags: boolean): Promise<void> {
  const api = await openApi(options)
  const before = await api.getGrant({ name })
  const withFlags = async (current: GrantView) => {
    const spec = await applyFlags(current.spec, options)
    return { spec, named: fieldsNamedBy(options, current.spec, spec), force: options.force, dryRun: options.dryRun }
  }
  const saved = await (byFlags ? change(api, name, withFlags) : inEditor(api, before, options.dryRun))
  const grant = saved ?? before
  await show(options, grant, () => plain(describeEdit(grant, options.dryRun)))
  warn(grant.warnings)
}

export function defineEdit(grant: Command): void {
  const command = grant
    .command('edit')
    .description('Change a grant, with flags or else in your editor; its pass stays the same')
    .argument('<name>', "the grant's name")
  const fields = addGrantFlags(command).options.map((option) => option.attributeName())
  const byFlags = () => fields.some((field) => command.getOptionValueSource(field) === 'cli')
  command.option('--dry-run', 'check the change and show it, but do not save it')
  withApi(command.option('--force', FORCE_HELP)).action((name, options) => run(name, options, byFlags()))
  examples(
    command,
    'kubejoin grant edit workers --ttl 90d',
    'kubejoin grant edit workers --label pool=batch --label old- --unset maxNodes',
    'EDITOR=nano kubejoin grant edit workers',
  )
}
