import type { ComponentChildren } from 'preact'
import { useEffect, useId, useState } from 'preact/hooks'
import { useSettled } from '../live.ts'

export type Values = Record<string, string | undefined>

/** The fields that are filled in, without the white space around them. A ticked box is `on`. */
export const valuesOf = (form: HTMLFormElement): Record<string, string> =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]).filter(([, v]) => v))

export const linesOf = (text?: string) =>
  text
    ?.split('\n')
    .map((line) => line.trim())
    .filter(Boolean)

export const Form = (props: { onSubmit(values: Record<string, string>): void; children: ComponentChildren }) => (
  <form
    onSubmit={(event) => {
      event.preventDefault()
      props.onSubmit(valuesOf(event.currentTarget))
    }}
  >
    {props.children}
  </form>
)

export const Field = ({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) => (
  // biome-ignore lint/a11y/noLabelWithoutControl: the control is among the children
  <label class="field">
    <span>{label}</span>
    {children}
    {hint && <small>{hint}</small>}
  </label>
)

/** For names, addresses and commands, which a phone must not correct. */
export const EXACT = { autocomplete: 'off', autocapitalize: 'none', spellcheck: false } as const

interface TextProps {
  name: string
  label: string
  hint?: string
  initial?: string
  required?: boolean
  /** It takes several lines. */
  rows?: number
}

export const Text = ({ label, hint, initial, rows, ...control }: TextProps) => (
  <Field label={label} hint={hint}>
    {rows ? <textarea {...control} {...EXACT} rows={rows} /> : <input {...control} {...EXACT} defaultValue={initial} />}
  </Field>
)

export const Tick = ({ name, children }: { name: string; children: ComponentChildren }) => (
  <label class="tick">
    <input type="checkbox" name={name} />
    <span>{children}</span>
  </label>
)

/** Hands over the file that a person chooses, with its bytes in base64. */
export function FileChoice(props: { label: string; mostKiB: number; onChoose(name: string, content: string): void }) {
  const [fault, setFault] = useState('')
  const id = useId()
  function read(input: HTMLInputElement) {
    const [file] = input.files ?? []
    const refuse = (why: string) => {
      setFault(why)
      input.value = ''
      props.onChoose('', '')
    }
    setFault('')
    if (!file) return props.onChoose('', '')
    if (file.size > props.mostKiB * 1024)
      return refuse(`${file.name} is over ${props.mostKiB} KiB. Choose a smaller file.`)
    const reader = new FileReader()
    reader.onload = () => props.onChoose(file.name, String(reader.result).split(';base64,')[1] ?? '')
    reader.onerror = () => refuse(`The browser cannot read ${file.name}. Choose it again.`)
    reader.readAsDataURL(file)
  }
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      <input id={id} type="file" onChange={(event) => read(event.currentTarget)} />
      {fault && (
        <small class="failing" role="alert">
          {fault}
        </small>
      )}
    </div>
  )
}

interface FilterProps {
  label: string
  value?: string
  onChange(value: string): void
}

/** `options` has the text for each value. */
export const Choice = ({ label, value = '', onChange, options }: FilterProps & { options: [string, string][] }) => (
  <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
    {options.map(([option, text]) => (
      <option key={option} value={option}>
        {text}
      </option>
    ))}
  </select>
)

/** Reports in lower case, as names are, once the typing has paused. */
export function Search({ label, value = '', onChange }: FilterProps) {
  const [typed, setTyped] = useState(value)
  const [wanted] = useSettled(typed.trim().toLowerCase())
  useEffect(() => setTyped((before) => (wanted === value ? before : value)), [value])
  useEffect(() => {
    if (wanted !== value) onChange(wanted)
  }, [wanted])
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      maxLength={63}
      value={typed}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  )
}

export const matches = (search = '', ...texts: (string | undefined)[]) =>
  texts.some((text) => text?.toLowerCase().includes(search))

/** Labels as people search for them. */
export const pairsOf = (labels: Record<string, string> = {}) => Object.entries(labels).map((pair) => pair.join('='))
