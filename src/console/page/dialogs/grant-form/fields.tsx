// A control for each flag in the table of a grant's fields.
import { useId, useRef } from 'preact/hooks'
import type { OutputOf } from '../../../../api/client.ts'
import type { FormField, FormFlag } from '../../../../api/grant-form.ts'
import { EXACT, FileChoice, Tick } from '../../parts/form.tsx'
import { Setting } from '../../parts/setting.tsx'
import { config } from '../../service.ts'
import { controlOf, initialOf, placeOf, removerOf, valueAt } from './request.ts'

export type Faults = OutputOf<'draftGrant'>['faults']

interface Shared {
  spec: Record<string, unknown>
  faults: Faults
  /** Receives the files that are attached, in base64 by name. */
  files: Record<string, string>
}

export function Control({ flag, spec, faults, files }: Shared & { flag: FormFlag }) {
  const { attribute, label, help, control, placeholder, takesFile } = flag
  const id = useId()
  const box = useRef<HTMLInputElement & HTMLTextAreaElement>(null)
  const fault = faults.flatMap((one) => (one.flag === attribute ? one.detail : [])).join(' ')
  const initial = initialOf(flag, spec)
  const common = { id, name: controlOf(attribute), 'aria-invalid': Boolean(fault), 'aria-describedby': `${id}-help` }
  const text = { ...common, ...EXACT, ref: box, placeholder }
  function attach(name: string, content: string) {
    if (!name || !box.current) return
    files[name] = content
    const before = control === 'lines' ? box.current.value : ''
    box.current.value = /(^|[=\n])$/.test(before) ? before + name : `${before}\n${name}`
  }
  return (
    <div class="field">
      {control === 'switch' ? (
        <label class="tick">
          <input type="checkbox" {...common} defaultChecked={Boolean(initial)} />
          <span>{label}</span>
        </label>
      ) : (
        <label for={id}>{label}</label>
      )}
      {control === 'lines' && <textarea {...text} rows={2} />}
      {(control === 'value' || control === 'text') && <input {...text} defaultValue={initial} />}
      <small id={`${id}-help`}>
        {fault && <strong class="failing">{fault} </strong>}
        {help}
      </small>
      {takesFile && <FileChoice label={`Attach a file to ${label}`} mostKiB={256} onChoose={attach} />}
    </div>
  )
}

/** What the grant has where no control can show it, and a way to remove that. */
function Held({ field: { name, flags }, spec }: { field: FormField; spec: Shared['spec'] }) {
  const unseen = flags.filter(({ control }) => control === 'lines' || control === 'text')
  const places = new Set(unseen.flatMap((flag) => placeOf(flag, spec) ?? []))
  const isWhole = flags.length > 1 && typeof spec[name] === 'object'
  return (
    <>
      {[...places].map((path) => (
        <div key={path} class="held">
          <Setting value={valueAt(spec, path)} />
          <Tick name={removerOf(path)}>Remove what {path} holds now</Tick>
        </div>
      ))}
      {isWhole && !places.has(name) && <Tick name={removerOf(name)}>Remove all of {name}</Tick>}
    </>
  )
}

export const Groups = (shared: Shared) => (
  <>
    {config.grantForm.map(({ heading, fields }, index) => (
      <details key={heading} class="group" open={index < 2 || undefined}>
        <summary>{heading}</summary>
        <div class="pair">
          {fields.flatMap((field) =>
            field.flags.map((flag) => (
              <div key={flag.attribute}>
                <Control flag={flag} {...shared} />
                {flag === field.flags.at(-1) && <Held field={field} spec={shared.spec} />}
              </div>
            )),
          )}
        </div>
      </details>
    ))}
  </>
)
