import { readFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { formatBackup, parseBackup } from '../../../src/backup/format.ts'

const recorded = readFileSync(new URL('../../fixtures/backups/v1.json', import.meta.url), 'utf8')
const read = (saved: string | Buffer, release = '0.2.0') => parseBackup(Buffer.from(saved), 'FILE', release)

const backup = read(recorded)
backup.grants[0].spec = { description: 'Zürich, 東京 🚀\r\n\u2028"quoted"', labels: { 10: 'a', 9: 'b', x: 'c' } }
const text = formatBackup(backup)

const reversed = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value

test('a backup is ASCII, so that no code page can change it', () => {
  expect(text).toMatch(/^[ -~\n]+$/)
})

test.each<[string, string | Buffer]>([
  ['as it was written', text],
  ['with CRLF and a byte-order mark', `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ["as PowerShell's > writes it", Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['in big-endian UTF-16', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
  ['without its last newline', text.trimEnd()],
  ['with blank lines and trailing spaces', `\n${text.replaceAll('\n', ' \n\n')}`],
  ['formatted with tabs, in another order, and unescaped', JSON.stringify(JSON.parse(text), reversed, '\t')],
])('a backup is the same %s', (_, saved) => {
  expect(read(saved)).toEqual(backup)
})

test('a backup that is cut short anywhere is refused as that', () => {
  const lineEnds = [...text.trimEnd().matchAll(/\n/g)].map(({ index }) => index + 1)
  for (const length of [...lineEnds, 1, 15, 1000, text.length - 3])
    expect(() => read(text.slice(0, length)), String(length)).toThrow(/FILE is cut short or damaged/)
})

test('a backup that lacks any one line, or has any one character changed, is refused', () => {
  const lines = text.trimEnd().split('\n')
  for (const [index, line] of lines.entries())
    if (line) expect(() => read(lines.toSpliced(index, 1).join('\n')), line.slice(0, 60)).toThrow(/Nothing was changed/)
  for (let at = 0; at < text.length; at += 97)
    expect(() => read(text.slice(0, at) + (text[at] === 'x' ? 'y' : 'x') + text.slice(at + 1))).toThrow(
      /Nothing was changed/,
    )
})

test('a backup of a newer format or release is refused, and one of an older release is read', () => {
  expect(() => read(text.replace('"version": 1', '"version": 2'))).toThrow(/newer kubejoin.*format 2.*Upgrade/)
  const from = (release: string) => formatBackup({ ...backup, release })
  expect(() => read(from('0.10.0'), '0.9.1')).toThrow(/newer kubejoin \(0.10.0/)
  expect(read(from('0.9.1'), '0.10.0').release).toBe('0.9.1')
})

test.each<[string | Buffer, string]>([
  ['', 'is empty'],
  ['age-encryption.org/v1\n-> X25519 abc\0\0', 'is encrypted'],
  ['{"data": "ENC[AES256_GCM,data:abc]", "sops": {}}', 'is encrypted'],
  [gzipSync(text), 'is compressed'],
  ['{"apiVersion": "v1", "kind": "List", "items": []}', 'is not a kubejoin backup'],
  ['null', 'is not a kubejoin backup'],
  [formatBackup({ ...backup, secrets: [] }), 'lacks the signing keys'],
])('another file is refused with its cause (%#)', (saved, cause) => {
  expect(() => read(saved)).toThrow(cause)
})
