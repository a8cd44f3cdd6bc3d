import { maskPasswords } from '../../../api/wording/grants.ts'
import { isMap } from '../../../lib/is-map.ts'

/** A grant's spec or any part of it, whatever fields it has. */
export function Setting({ value }: { value: unknown }) {
  if (Array.isArray(value))
    return (
      <ul class="setting">
        {value.map((item, index) => (
          <li key={index}>
            <Setting value={item} />
          </li>
        ))}
      </ul>
    )
  if (isMap(value) && Object.keys(value).length > 0)
    return (
      <dl class="setting">
        {Object.entries(value).map(([name, part]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <Setting value={part} />
            </dd>
          </div>
        ))}
      </dl>
    )
  const text = maskPasswords(isMap(value) ? '{}' : String(value) || '""')
  if (text.length < 400 && text.split('\n').length < 6) return <code class="text">{text}</code>
  return (
    <details>
      <summary>{text.slice(0, 60).split('\n', 1)[0]}…</summary>
      <pre>{text}</pre>
    </details>
  )
}
