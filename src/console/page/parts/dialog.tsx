import type { ComponentChildren } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import type { Api } from '../../../api/client.ts'
import { useConsole } from '../session.ts'
import { Icon } from './icons.tsx'
import { Notice, Outage } from './states.tsx'

/** Whether the open dialog has sent an action, and waits for its result. */
export const awaitsResult = () => document.querySelector('dialog [data-working]') !== null

export interface DialogProps {
  title: string
  /** It holds a long form, which Escape must not discard. */
  long?: boolean
  children?: ComponentChildren
}

/** The browser's own modal dialog, which keeps the focus inside, closes on Escape, and then gives the focus back. */
export function Dialog({ title, long, children }: DialogProps) {
  const { show } = useConsole()
  const element = useRef<HTMLDialogElement>(null)
  const isTypedIn = useRef(false)
  const [wasKept, setWasKept] = useState(false)
  useLayoutEffect(() => {
    const dialog = element.current
    dialog?.showModal()
    return () => dialog?.close()
  }, [])
  const holdsTyping = () => Boolean(long && isTypedIn.current && element.current?.querySelector('form'))
  function stays() {
    setWasKept(holdsTyping())
    return holdsTyping() || awaitsResult()
  }
  return (
    <dialog
      ref={element}
      aria-label={title}
      class={long ? 'long' : undefined}
      onInput={() => {
        isTypedIn.current = true
        setWasKept(false)
      }}
      onCancel={(event) => event.target === element.current && stays() && event.preventDefault()}
      // A browser lets a page refuse Escape only once in a row.
      onClose={({ currentTarget: dialog }) => dialog.isConnected && (stays() ? dialog.showModal() : show())}
    >
      <div class="bar">
        <h2>{title}</h2>
        <button type="button" class="bare" aria-label="Close" onClick={() => show()}>
          <Icon name="close" />
        </button>
      </div>
      <Outage />
      {wasKept && <Notice tone="plain">To discard what you have typed, press Cancel.</Notice>}
      {children}
    </dialog>
  )
}

interface OpenerProps {
  /** The operations that the dialog calls. Whoever may not call them does not see the button. */
  needs: (keyof Api)[]
  /** The grant that it is about. Rights on that grant alone are then enough. */
  grant?: string
  dialog: ComponentChildren
  /** What the button acts on, for whoever cannot see its row. */
  about?: string
  look?: 'primary' | 'danger'
  children: ComponentChildren
}

export function Opener({ needs, grant, dialog, about, look, children }: OpenerProps) {
  const { mayOn, show } = useConsole()
  if (!mayOn(grant, ...needs)) return null
  return (
    <button type="button" class={look} aria-label={about && `${children} ${about}`} onClick={() => show(dialog)}>
      {children}
    </button>
  )
}
