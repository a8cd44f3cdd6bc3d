import { parseDocument } from 'yaml'
import { sha256Hex } from '../../lib/certificates.ts'
import { Problem } from '../../lib/problems.ts'
import { base64 } from '../../lib/shell.ts'
import { EARLY_COMMANDS, type Stub, shStub } from '../../machine/stub/stub.ts'
import type { Format } from '../types.ts'

const EC2_LIMIT = 16 * 1024

// By the first line, as cloud-init tells them apart. A longer prefix comes before a shorter one.
const TYPES: [prefix: string, type: string][] = [
  ['#cloud-config-archive', 'text/cloud-config-archive'],
  ['#cloud-config-jsonp', 'text/cloud-config-jsonp'],
  ['#cloud-config', 'text/cloud-config'],
  ['#cloud-boothook', 'text/cloud-boothook'],
  ['#include-once', 'text/x-include-once-url'],
  ['#include', 'text/x-include-url'],
  ['#part-handler', 'text/part-handler'],
  ['## template: jinja', 'text/jinja2'],
  ['#!', 'text/x-shellscript'],
]

// Without it, a second cloud-config's runcmd would replace the first's.
const MERGE = 'Merge-Type: list(append)+dict(no_replace,recurse_list)+str()'

function part(type: string, text: string, headers: string[] = []): string {
  // Python's mail parser mangles a body that is not ASCII.
  const plain = /^[\t\n -~]*$/.test(text)
  const all = [
    `Content-Type: ${type}; charset="utf-8"`,
    ...(plain ? [] : ['Content-Transfer-Encoding: base64']),
    ...headers,
  ]
  return `${all.join('\n')}\n\n${plain ? text : base64(text).replace(/.{1,76}/g, '$&\n')}`
}

function ownPart(saved: string, index: number): string {
  const refusal = (fault: string) => new Problem('invalid_request', `File ${index + 1} of --with ${fault}.`)
  const text = saved.replace(/\r\n/g, '\n').trimStart()
  if (/[\0\uFFFD\p{Cs}]/u.test(text)) throw refusal('is not text in a Unicode encoding. Unpack it, or save it as UTF-8')
  // A message of its own nests as it is.
  if (/^(content-type: *multipart\/|mime-version:)/i.test(text)) return text
  const [, type] = TYPES.find(([prefix]) => text.toLowerCase().startsWith(prefix)) ?? []
  if (!type) throw refusal('would be ignored by cloud-init. Start it with a line of #cloud-config or #!/bin/sh')
  if (type === 'text/cloud-config') {
    // The parser's own message quotes the file, which may hold a secret.
    const [fault] = parseDocument(text, { version: '1.1', uniqueKeys: false }).errors
    const skipped = saved.split('\n').length - text.split('\n').length
    if (fault) throw refusal(`is not valid YAML. Correct line ${(fault.linePos?.[0].line ?? 1) + skipped}`)
  }
  return part(type, text, ['text/cloud-config', 'text/jinja2'].includes(type) ? [MERGE] : [])
}

// cloud-init imports a part handler early, once for each instance. Unlike a boothook it need not be executable, and unlike
// bootcmd it replaces no list of the vendor's.
const EARLY_HANDLER = `import os
list_types = list
def handle_part(*_): os.system(${JSON.stringify(EARLY_COMMANDS)})
`

/** The stub is a script part, so that no list of the user's can replace it, and is named to run after theirs. */
export function multipart(stub: Stub, before: string[] = []): string {
  const name = 'Content-Disposition: attachment; filename="zz-kubejoin"'
  const parts = [...before, part('text/x-shellscript', shStub(stub), [name])]
  // No part can hold its own hash, and the same parts always give the same one.
  const boundary = `kubejoin-${sha256Hex(parts.join()).slice(0, 16)}`
  const head = `Content-Type: multipart/mixed; boundary="${boundary}"\nMIME-Version: 1.0\n`
  return `${[head, ...parts].join(`\n--${boundary}\n`)}\n--${boundary}--\n`
}

const userData = (stub: Stub, own: string[] = []) =>
  multipart(stub, [...own.map(ownPart), part('text/part-handler', EARLY_HANDLER)])

export const mime: Format = {
  contentType: 'text/plain',
  render: (stub, options) => userData(stub, options.with),
  warnings(stub, options) {
    const size = Buffer.byteLength(userData(stub, options.with))
    return size > EC2_LIMIT
      ? [`This is ${size} bytes, and EC2 takes ${EC2_LIMIT}. cloud-init also reads it gzipped.`]
      : []
  },
}

/** What MAAS puts in its vendor data for hardware sync and in-memory deployments. */
const MAAS_LISTS = /^["']?(write_files|runcmd)["']?\s*:/m

export const maas: Format = {
  contentType: 'text/plain',
  render: (stub, options) => `${base64(userData(stub, options.with))}\n`,
  warnings: ({ spec, grantName }, options) => [
    ...(spec.proxy
      ? []
      : [`MAAS gives its proxy to apt alone. If machines need it, run: kubejoin grant edit ${grantName} --proxy URL`]),
    ...(options.with?.some((text) => MAAS_LISTS.test(text))
      ? [
          "Your write_files or runcmd replaces MAAS's own, which it uses for hardware sync and in-memory deployments. A script in --with replaces nothing.",
        ]
      : []),
  ],
}
