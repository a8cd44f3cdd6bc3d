// Making, copying and editing a grant. The service reads the form with the code that reads the command's flags.
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { importEntries, readInventory } from '../../../../api/bulk-import.ts'
import type { InputOf } from '../../../../api/client.ts'
import type { FormFlag } from '../../../../api/grant-form.ts'
import type { GrantView } from '../../../../api/views.ts'
import { describeCreation, describeEdit } from '../../../../api/wording/grants.ts'
import { messageOf } from '../../../../lib/problems.ts'
import { useAction } from '../../live.ts'
import { Steps } from '../../parts/action.tsx'
import { Dialog } from '../../parts/dialog.tsx'
import { Form, type Values } from '../../parts/form.tsx'
import { GrantLink } from '../../parts/links.tsx'
import type { Told } from '../../parts/report.tsx'
import { Setting } from '../../parts/setting.tsx'
import { Notice, Warnings } from '../../parts/states.tsx'
import { counted } from '../../parts/text.tsx'
import { useConsole } from '../../session.ts'
import { UserDataButton } from '../user-data.tsx'
import { Control, Groups } from './fields.tsx'
import { changesIn, controlOf } from './request.ts'

type Spec = GrantView['spec']
type Draft = InputOf<'draftGrant'>

const SOURCE = 'the console'
const NAME: FormFlag = {
  attribute: 'name',
  label: 'Name',
  help: 'Lower-case letters, digits and dashes.',
  control: 'value',
  places: [],
}

interface Props<Plan> {
  title: string
  verb: string
  /** What the form starts from. */
  spec: Record<string, unknown>
  isNew?: boolean
  plan(draft: Draft): Promise<Plan>
  act(plan: Plan): Promise<Told>
}

/** The form, and then its dry run. The form is only hidden meanwhile, so that Back finds it as it was. */
function GrantForm<Plan extends Told>({ title, verb, spec, isNew, plan, act }: Props<Plan>) {
  const { api, show } = useConsole()
  const files = useRef<Record<string, string>>({}).current
  const root = useRef<HTMLDivElement>(null)
  const [reviewed, setReviewed] = useState<Draft>()
  const [isDone, setDone] = useState(false)
  const check = useAction(async (values: Values) => {
    const draft = {
      ...changesIn(values, spec),
      spec,
      files,
      name: isNew ? (values[controlOf(NAME.attribute)] ?? '') : undefined,
    }
    const { faults } = await api.draftGrant(draft)
    if (faults.length === 0) setReviewed(draft)
    return faults
  })
  const faults = check.result ?? []
  useLayoutEffect(() => {
    const wrong = [...(root.current?.querySelectorAll<HTMLElement>('[aria-invalid=true]') ?? [])]
    for (const control of wrong) control.closest('details')?.setAttribute('open', '')
    wrong[0]?.focus()
  }, [check.result])
  // The button that had the focus is hidden when the step changes.
  useLayoutEffect(() => {
    if (check.result) root.current?.parentElement?.querySelector<HTMLElement>('.bare')?.focus()
  }, [reviewed])
  const shared = { spec, faults, files }
  return (
    <Dialog title={title} long>
      {!isDone && (
        <div ref={root} hidden={Boolean(reviewed)}>
          <Form onSubmit={check.run}>
            {isNew && <Control flag={NAME} {...shared} />}
            <Groups {...shared} />
            <div class="foot">
              <Warnings tone="bad" of={faults.flatMap(({ flag, detail }) => (flag ? [] : detail))} />
              {check.fault ? <Notice tone="bad">{messageOf(check.fault)}</Notice> : null}
              <div class="buttons">
                <span class="failing" role="status">
                  {faults.length > 0 && `${counted(faults.length, 'fault')} to correct.`}
                </span>
                <button type="button" onClick={() => show()}>
                  Cancel
                </button>
                <button type="submit" class="primary" aria-disabled={check.busy}>
                  {check.busy ? 'Checking…' : 'Review'}
                </button>
              </div>
            </div>
          </Form>
        </div>
      )}
      {reviewed && (
        <Steps
          verb={verb}
          plan={() => plan(reviewed)}
          act={(_, planned) => act(planned)}
          back={() => setReviewed(undefined)}
          onDone={() => setDone(true)}
        />
      )}
    </Dialog>
  )
}

function useDrafting() {
  const { api } = useConsole()
  return async (draft: Draft) => {
    const { spec, named, faults } = await api.draftGrant(draft)
    if (!spec) throw new Error(faults.map(({ detail }) => detail).join(' '))
    return { spec: spec as Spec, named }
  }
}

/** With `like`, it starts from that grant's settings and takes its inventory. */
export function NewGrant({ like }: { like?: GrantView }) {
  const { api } = useConsole()
  const specOf = useDrafting()
  const { expiresAt: _, ...model } = like?.spec ?? {}
  async function plan(draft: Draft) {
    const [name, { spec }] = [draft.name ?? '', await specOf(draft)]
    const inventory = spec.inventory || spec.proof?.tpm
    const copy = like && inventory ? await readInventory(api, like.name, spec) : { entries: [], warnings: [] }
    const { warnings = [] } = await api.createGrant({ name, spec, source: SOURCE, dryRun: true })
    const machines =
      copy.entries.length > 0 && `It will have the ${counted(copy.entries.length, 'machine')} of "${like?.name}".`
    return {
      name,
      spec,
      copy,
      report: [`This will create grant "${name}".`, machines],
      warnings: [...warnings, ...copy.warnings],
      more: <Setting value={spec} />,
    }
  }
  async function act({ name, spec, copy }: Awaited<ReturnType<typeof plan>>): Promise<Told> {
    const grant = await api.createGrant({ name, spec, source: SOURCE })
    const { entries } = copy
    const lacking = (error: unknown) => ({
      isLacking: true,
      warnings: [`The grant lacks its inventory. ${messageOf(error)} Import the machines on its page.`],
    })
    const imported = entries.length > 0 ? await importEntries(api, name, entries).catch(lacking) : { warnings: [] }
    const copied = like && !('isLacking' in imported) ? { like: like.name, machines: entries.length } : undefined
    return {
      report: describeCreation(grant, copied),
      warnings: [...(grant.warnings ?? []), ...copy.warnings, ...imported.warnings],
      more: (
        <div class="bar">
          <span>
            Its page: <GrantLink name={name} />
          </span>
          <UserDataButton name={name} look="primary" />
        </div>
      ),
    }
  }
  const title = like ? `New grant like ${like.name}` : 'New grant'
  return <GrantForm title={title} verb="Create grant" spec={model} isNew plan={plan} act={act} />
}

export function EditGrant(opened: GrantView) {
  const { api } = useConsole()
  const specOf = useDrafting()
  const { name } = opened
  async function save(request: InputOf<'replaceGrant'>, dryRun?: true) {
    const saved = await api.replaceGrant({ ...request, dryRun })
    return { request, report: describeEdit(saved, dryRun), warnings: saved.warnings ?? [] }
  }
  async function plan(draft: Draft) {
    const { uid, spec, resourceVersion } = await api.getGrant({ name })
    const planned = await save({ name, ...(await specOf({ ...draft, spec })), resourceVersion, source: SOURCE }, true)
    if (uid !== opened.uid || JSON.stringify(spec) !== JSON.stringify(opened.spec))
      planned.warnings.unshift(
        'Someone changed this grant after you opened the form. Your changes are laid over theirs.',
      )
    return planned
  }
  return (
    <GrantForm
      title={`Edit grant ${name}`}
      verb="Save"
      spec={opened.spec}
      plan={plan}
      act={({ request }) => save(request)}
    />
  )
}
