import { useState } from 'preact/hooks'
import type { FormatOption } from '../../../api/console-page.ts'
import { useAction, useLive } from '../live.ts'
import { Dialog } from '../parts/dialog.tsx'
import { Field, Tick, valuesOf } from '../parts/form.tsx'
import { Loaded, Notice, Warnings } from '../parts/states.tsx'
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

function Rendered({ fileName, userData }: { fileName: string; userData: string }) {
  const copy = useAction(() => navigator.clipboard.writeText(userData).then(() => true))
  function download() {
    const href = URL.createObjectURL(new Blob([userData], { type: 'application/octet-stream' }))
    Object.assign(document.createElement('a'), { href, download: fileName }).click()
    URL.revokeObjectURL(href)
  }
  return (
    <>
      <textarea aria-label="User-data" readOnly rows={9} value={userData} />
      {copy.error && <Notice tone="bad">The browser did not allow copying. Select the text, or download it.</Notice>}
      <div class="buttons">
        <span class="dim" role="status">
          {copy.result && 'Copied.'}
        </span>
        <button type="button" onClick={download}>
          Download
        </button>
        <button type="button" class="primary" onClick={copy.run}>
          Copy
        </button>
      </div>
    </>
  )
}

/** `warnings` are those that came with making the grant. */
export function UserData({ name, warnings }: { name: string; warnings?: string[] }) {
  const { api } = useConsole()
  const [values, setValues] = useState<Record<string, string>>({})
  const { format = config.defaultFormat } = values
  const options = config.formatOptions.filter(({ formats }) => formats.includes(format))
  const request = {
    ...Object.fromEntries(options.map((one) => [one.name, typed(one, values[one.name])])),
    name,
    format,
  }
  const rendered = useLive(() => api.renderUserData(request), [request])
  return (
    <Dialog title={`User-data of ${name}`}>
      <p>Give this to new machines. Keep it secret: whoever has it can ask to join until the grant ends.</p>
      <Warnings of={warnings} />
      <form onChange={(event) => setValues(valuesOf(event.currentTarget))} onSubmit={(event) => event.preventDefault()}>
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
      <Loaded live={rendered} what="the user-data">
        {(data) => (
          <>
            <Warnings of={data.warnings} />
            <Rendered fileName={`${name}.${format}`} userData={data.userData} />
          </>
        )}
      </Loaded>
    </Dialog>
  )
}
