// The course of every action: its options, the service's dry run of them, the button, and the result.
import type { ComponentChildren } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { isProblem, messageOf } from '../../../lib/problems.ts'
import { useAction, useLive, useSettled } from '../live.ts'
import { useConsole } from '../session.ts'
import { Dialog, type DialogProps } from './dialog.tsx'
import { Field, type Values, valuesOf } from './form.tsx'
import { Telling, type Told } from './report.tsx'
import { Loaded, Notice } from './states.tsx'
import { Advice } from './text.tsx'

interface StepsProps<Plan> {
  /** The text of the button that does it. */
  verb: string
  danger?: boolean
  asksReason?: boolean
  /** An explanation, and the fields of the options. */
  children?: ComponentChildren
  /** Options that are not in a field. The action waits while this is false. */
  given?: Values | false
  /** A dry run. The button works only while the one on the screen is of the present options. */
  plan?(options: Values): Promise<Plan>
  act(options: Values, plan: Plan): Promise<Told>
  /** Returns to an earlier step. */
  back?(): void
  /** Hears that the action has a result. */
  onDone?(): void
}

function Fault({ of }: { of: unknown }) {
  if (!of) return null
  const isInDoubt = isProblem(of, 'cluster_unavailable', 'service_misconfigured', 'internal_error')
  return (
    <Notice tone="bad">
      <span>
        <Advice text={messageOf(of)} />
        {isInDoubt && <strong>Some or all of it may have been done. Look before you repeat it.</strong>}
      </span>
    </Notice>
  )
}

interface FootProps {
  action: { busy?: boolean; fault?: unknown }
  children: ComponentChildren
}

/** Why the last try failed, and the buttons. It stays in sight while the dialog scrolls. */
const Foot = ({ action: { busy, fault }, children }: FootProps) => (
  <div class="foot" data-working={busy || undefined}>
    <Fault of={fault} />
    <div class="buttons">
      <span class="dim" role="status">
        {busy && 'It is sent, and cannot be called back. The result will be shown here.'}
      </span>
      {children}
    </div>
  </div>
)

export function Steps<Plan extends Told>(props: StepsProps<Plan>) {
  const { verb, plan, given, back } = props
  const { show } = useConsole()
  const form = useRef<HTMLFormElement>(null)
  const done = useRef<HTMLButtonElement>(null)
  const [typed, setTyped] = useState<Values>()
  function readForm() {
    if (!form.current) return
    const { reason: _, ...values } = valuesOf(form.current)
    setTyped(form.current.checkValidity() ? values : undefined)
  }
  const [options, isSettled] = useSettled(typed && given !== false ? { ...typed, ...given } : undefined)
  const action = useAction(async (request: { values: Values; planned: Plan }) => {
    const told = await props.act(request.values, request.planned)
    props.onDone?.()
    return { request, told }
  })
  // A refusal may mean that the dry run is out of date, so it is made again.
  const preview = useLive<Told | undefined>(async () => options && plan?.(options), [options, action.failures])
  const { busy, result } = action
  const isReady = !busy && given !== false && (!plan || (isSettled && Boolean(preview.data) && !preview.error))
  const look = props.danger ? 'danger solid' : 'primary'
  useLayoutEffect(readForm, [])
  useLayoutEffect(() => done.current?.focus(), [result])

  if (result) {
    const isComplete = result.told.complete !== false
    const finding = isComplete ? result.told.finding : 'This is not finished.'
    return (
      <>
        <section class="result" aria-label="Result">
          <Notice tone={finding ? 'bad' : 'good'}>{finding || 'Done.'}</Notice>
          <Telling {...result.told} />
        </section>
        <Foot action={action}>
          {!isComplete && (
            <button type="button" class={look} aria-disabled={busy} onClick={() => action.run(result.request)}>
              Try again
            </button>
          )}
          <button type="button" ref={done} aria-disabled={busy} onClick={() => show()}>
            Done
          </button>
        </Foot>
      </>
    )
  }
  return (
    <form
      ref={form}
      onInput={readForm}
      onSubmit={(event) => {
        event.preventDefault()
        const values = { ...valuesOf(event.currentTarget), ...given }
        if (isReady) action.run({ values, planned: preview.data as Plan })
      }}
    >
      {props.children}
      {plan && options && (
        <Loaded live={preview} what="the dry run">
          {(data) => (
            <section class="plan" aria-label="Dry run">
              <h3>Dry run: what would happen</h3>
              <Telling {...data} />
            </section>
          )}
        </Loaded>
      )}
      {props.asksReason && (
        <Field label="Reason" hint="Optional. It is kept with your name.">
          <input name="reason" maxLength={512} autocomplete="off" />
        </Field>
      )}
      <Foot action={action}>
        {back && (
          <button type="button" aria-disabled={busy} onClick={() => busy || back()}>
            Back
          </button>
        )}
        <button type="button" aria-disabled={busy} onClick={() => show()}>
          Cancel
        </button>
        <button type="submit" class={look} aria-disabled={!isReady}>
          {busy ? 'Working…' : verb}
        </button>
      </Foot>
    </form>
  )
}

export const Action = <Plan extends Told>({ title, long, ...steps }: StepsProps<Plan> & DialogProps) => (
  // One dialog may lead straight to another, which must start afresh.
  <Dialog key={title} title={title} long={long}>
    <Steps {...steps} />
  </Dialog>
)

/** For an action whose dry run is the same call. It also asks for a reason. */
export const previewed = (call: (options: Values, dryRun?: true) => Promise<Told>) => ({
  asksReason: true,
  plan: (options: Values) => call(options, true),
  act: (options: Values) => call(options),
})
