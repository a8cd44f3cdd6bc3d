// Reads an Ansible inventory in its INI form. Errors never quote a line, as it may hold a password.
import { split } from 'shlex'
import { ignoreProblem, Problem } from '../../../lib/problems.ts'
import { readDocuments } from '../../../lib/yaml-documents.ts'
import { createInventory, type Inventory } from './inventory.ts'

const SECTION = /^\[([^:\]\s{}"',]+)(?::(\w+))?\]\s*(?:#.*)?$/
const HOST_WITH_VARIABLE = /^[\w.:[\]-]+\s+\w+=/

/** By its first line that is not a comment or a bare host name. */
export function isIni(text: string): boolean {
  const first = /^[ \t]*(?![#;]|[\w.-][\w.:[\]-]*(?<!:)[ \t]*(#.*)?$)(\S.*)/m.exec(text)?.[2]?.trim() ?? ''
  return SECTION.test(first) || HOST_WITH_VARIABLE.test(first)
}

/** Ansible reads a value as a Python literal if it is one. Lists, maps and quoted text are spelt alike in YAML. */
function literal(text: string): unknown {
  if (text === 'None') return null
  if (!/^(['"[]|\{(?![{%]))/.test(text)) return text
  try {
    return readDocuments(text, '')[0] ?? ''
  } catch (error) {
    return ignoreProblem(error) ?? text
  }
}

function variableOf(text: string): [string, unknown] | undefined {
  const at = text.indexOf('=')
  return at < 0 ? undefined : [text.slice(0, at).trim(), literal(text.slice(at + 1).trim())]
}

/** The words of a host's line, up to a "#" that is not quoted. */
function wordsOf(line: string): string[] | undefined {
  const comment = [...line.matchAll(/\\.|'[^']*'|"(?:\\.|[^"\\])*"|#/g)].find(([found]) => found === '#')
  try {
    return split(line.slice(0, comment?.index))
  } catch {
    return undefined
  }
}

export function readIni(text: string, origin: string): Inventory {
  const inventory = createInventory(origin)
  let [group, kind] = ['ungrouped', 'hosts']
  for (const [index, line] of text
    .split('\n')
    .map((one) => one.trim())
    .entries()) {
    const refuse: (why: string) => never = (why) => {
      throw new Problem('invalid_request', `${origin}, line ${index + 1}: ${why}.`)
    }
    const variables = (texts: string[]) =>
      Object.fromEntries(texts.map((one) => variableOf(one) ?? refuse('write each variable as KEY=VALUE')))
    if (/^([#;]|$)/.test(line)) continue
    const section = SECTION.exec(line)
    if (section) {
      ;[, group = '', kind = 'hosts'] = section
      if (!['hosts', 'vars', 'children'].includes(kind))
        refuse('a section is [GROUP], [GROUP:vars] or [GROUP:children]')
      inventory.addVariables(group, {})
    } else if (kind === 'vars') inventory.addVariables(group, variables([line]))
    else {
      const [name = '', ...rest] = wordsOf(line) ?? refuse('a quote is not closed. Close it')
      if (kind === 'children') inventory.addChild(group, name)
      else inventory.addHosts(group, name, variables(rest), index + 1)
    }
  }
  return inventory
}
