import { useState } from 'preact/hooks'
import type { FormatOption } from '../../../api/console-page.ts'
import { SECOND } from '../../../lib/time.ts'
import { useLive, useSettled } from '../live.ts'
import { Copy } from '../parts/copy.tsx'
import { Dialog, Opener } from '../parts/dialog.tsx'
import { Field, Tick, valuesOf } from '../parts/form.tsx'
import { Loaded, Warnings } from '../parts/states.tsx'
import { config } from '../service.ts'
import { useConsole } from '../session.ts'

/** The service's refusals name an option as its flag, so the form does too. */
const flagOf = (name: string) => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`

function Option({ name, type, enum: choices, description = '' }: FormatOption) {
  const hint = description.replace(/^[\w, -]+: (.)/, (_, first) => first.toUpperCase())
  if (type === 'boolean') return <Tick name={name}>{`${hint} (${flagOf(name)})`}</Tick>
  const control = choices ? (
    <select name={name}>
      {['', ...choices].map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  ) : type === 'array' ? (
    <textarea name={name} rows={3} spellcheck={false} />
  ) : (
    <input name={name} autocomplete="off" />
  )
  return (
    <Field label={flagOf(name)} hint={hint}>
      {control}
    </Field>
  )
}

const typed = ({ type }: FormatOption, text?: string) =>
  text && (type === 'boolean' ? true : type === 'array' ? [`${text}\n`] : text)

function UserData({ name }: { name: string }) {
  const { api, mayOn } = useConsole()
  const [values, setValues] = useState<Record<string, string>>({})
  const { format = config.defaultFormat } = values
  const options = config.formatOptions.filter(({ formats }) => formats.includes(format))
  const request = {
    ...Object.fromEntries(options.map((one) => [one.name, typed(one, values[one.name])])),
    name,
    format,
  }
  const [settled] = useSettled(request)
  // Each rendering is in the audit log. So the grant is watched, and the text is rendered again when that changes.
  const grant = useLive(async () => (mayOn(name, 'getGrant') ? api.getGrant({ name }) : undefined), [], 3 * SECOND)
  const version = [grant.data?.resourceVersion, grant.data?.state]
  const rendered = useLive(() => api.renderUserData(settled), [settled, version])
  return (
    <Dialog title={`User-data of ${name}`}>
      <p>Give this to new machines. Keep it secret: whoever has it can ask to join until the grant ends.</p>
      <form onInput={(event) => setValues(valuesOf(event.currentTarget))} onSubmit={(event) => event.preventDefault()}>
        <Field label="Format">
          <select name="format" value={format}>
            {config.formats.map((one) => (
              <option key={one}>{one}</option>
            ))}
          </select>
        </Field>
        {options.map((one) => (
          <Option key={one.name} {...one} />
        ))}
      </form>
      <div class="rendered">
        <Loaded live={rendered} what="the user-data">
          {({ warnings, userData }) => (
            <>
              <Warnings of={warnings} />
              <textarea aria-label="User-data" readOnly rows={9} value={userData} />
            </>
          )}
        </Loaded>
      </div>
      <Copy
        read={async () => (await api.renderUserData(request)).userData}
        fileName={`${name}.${format}`}
        version={JSON.stringify([request, grant.data?.status.rotated])}
      />
    </Dialog>
  )
}

export const UserDataButton = ({ name, look }: { name: string; look?: 'primary' }) => (
  <Opener needs={['renderUserData']} grant={name} look={look} about={`of ${name}`} dialog={<UserData name={name} />}>
    User-data
  </Opener>
)
