import { messageOf } from '../../../lib/problems.ts'
import { useAction } from '../live.ts'
import { Notice } from './states.tsx'

async function copy(text: Promise<string>): Promise<string> {
  // Some browsers take a write only during the click, so the clipboard is given a promise.
  const blob = text.then((content) => new Blob([content], { type: 'text/plain' }))
  const write = async () => navigator.clipboard.write([new ClipboardItem({ 'text/plain': blob })])
  const [read, written] = await Promise.allSettled([blob, write()])
  if (read.status === 'rejected') throw new Error(`Nothing was copied. ${messageOf(read.reason)}`)
  if (written.status === 'rejected') throw new Error('The browser did not allow copying. Select the text instead.')
  return 'Copied.'
}

async function download(text: Promise<string>, fileName: string): Promise<string> {
  const href = URL.createObjectURL(new Blob([await text], { type: 'application/octet-stream' }))
  Object.assign(document.createElement('a'), { href, download: fileName }).click()
  URL.revokeObjectURL(href)
  return 'Downloaded.'
}

/** `read` is called at the click. With `fileName`, the text can be downloaded too. `version` changes with the text. */
export function Copy({ read, fileName, version }: { read(): Promise<string>; fileName?: string; version?: string }) {
  const { run, busy, fault, result } = useAction(async (saveAs?: string) => ({
    version,
    news: await (saveAs ? download(read(), saveAs) : copy(read())),
  }))
  return (
    <>
      {fault ? <Notice tone="bad">{messageOf(fault)}</Notice> : null}
      <div class="buttons">
        <span class="dim" role="status">
          {busy ? 'Working…' : !fault && result?.version === version && result?.news}
        </span>
        {fileName && (
          <button type="button" onClick={() => run(fileName)}>
            Download
          </button>
        )}
        <button type="button" class="primary" onClick={() => run(undefined)}>
          Copy
        </button>
      </div>
    </>
  )
}
