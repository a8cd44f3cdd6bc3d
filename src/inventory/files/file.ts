// Reads an inventory file of any kind, and refuses it with all of its faults at once.

import { isMap } from '../../lib/is-map.ts'
import { Problem } from '../../lib/problems.ts'
import { decodeText } from '../../lib/saved-text.ts'
import { readDocuments } from '../../lib/yaml-documents.ts'
import { MAX_MACHINES } from '../../model/machine.ts'
import { findClashes, refuseFaults } from '../clashes.ts'
import { isIni, readIni } from './ansible/ini.ts'
import type { Inventory } from './ansible/inventory.ts'
import { ANSIBLE_TAGS, isInventory, readYamlInventory } from './ansible/yaml.ts'
import { type Choices, readSheet, type Sheet } from './columns.ts'
import { findHeader, readCsv } from './csv.ts'
import { FIELD_NAMES, fieldNamed, readEntry, tooManyMachines, type Written } from './entry.ts'
import { readMaas } from './maas.ts'

const invalid = (detail: string) => new Problem('invalid_request', detail)

/** A list stands for its items, as kubectl and `machine list` print one. */
function itemsOf(document: unknown): unknown[] {
  const key = ['items', 'machines'].find((name) => isMap(document) && name in document)
  return [(key ? Object(document)[key] : document) ?? []].flat()
}

function readYaml(text: string, origin: string): Sheet | Inventory {
  const lines = new WeakMap<object, number>()
  const documents = readDocuments(text, origin, {
    maxValues: 50 * MAX_MACHINES,
    maxItems: { count: MAX_MACHINES, under: 'hosts', refusal: () => tooManyMachines(origin) },
    tags: ANSIBLE_TAGS,
    holdsSecrets: text.includes('ansible_'),
    keepsUndecoded: true,
    lines,
  })
  const [only, another] = documents
  if (isInventory(only) && !another) return readYamlInventory(only, origin)
  const sheet: Sheet = { rows: [], faults: [], warnings: [], isStrict: true }
  for (const [index, item] of documents.flatMap(itemsOf).entries()) {
    if (!isMap(item)) {
      sheet.faults.push(`item ${index + 1}: it is not a machine. Give a map with a nodeName and a serial, uuid or macs`)
      continue
    }
    const isManifest = item.kind === 'JoinMachine' && isMap(item.spec)
    // These are what `machine list` adds.
    const { state: _s, problem: _p, accepted: _a, ...fields } = isManifest ? Object(item.spec) : item
    sheet.rows.push({
      source: lines.has(item) ? `line ${lines.get(item)}` : `item ${index + 1}`,
      cells: Object.entries(fields),
    })
  }
  return sheet
}

const LOOKS_LIKE_YAML = /^ *([[{]|---|- |(apiVersion|kind|items|machines|nodeName|name|hosts|children):(\s|$))/m
const HAS_CONTENT = /^[ \t]*[^#\s]/m

function readAnyKind(text: string, origin: string, choices: Choices): Sheet | Inventory {
  const maas = readMaas(text)
  if (maas) return maas
  if (/\.(ya?ml|json)$/i.test(origin) || !HAS_CONTENT.test(text)) return readYaml(text, origin)
  const isSheet = /\.[ct]sv$/i.test(origin)
  if (!isSheet && isIni(text)) return readIni(text, origin)
  const header = findHeader(text, choices)
  if (header) return readCsv(text, header, choices, origin)
  if (!isSheet && LOOKS_LIKE_YAML.test(text)) return readYaml(text, origin)
  throw invalid(
    `${origin} has no header with a name and an identifier. Start it with a row such as name,serial,mac, or name its columns with --column. Or give a YAML list of machines.`,
  )
}

const otherGrants = (machines: Written[], ours: string) =>
  machines
    .filter(({ grant }) => grant && String(grant).trim().toLowerCase() !== ours)
    .map(
      ({ source, grant }) =>
        `${source}: it is for grant "${String(grant).slice(0, 64)}". Leave it out, or copy that grant's machines with --like`,
    )

/** Reads `FIELD=COLUMN`. */
export function fieldColumn(text: string): NonNullable<Choices['fields']>[number] {
  const [, name = '', column] = /^([^=]*)=(.+)$/s.exec(text) ?? []
  const field = fieldNamed(name)
  if (field && column) return [field, column]
  throw invalid(`Give FIELD=COLUMN, with one of: ${FIELD_NAMES.join(', ')}.`)
}

/** Reads `[KEY=]COLUMN`. */
export function labelColumn(text: string): NonNullable<Choices['labels']>[number] {
  const [, key, column] = /^(?:([^=]+)=)?([^=].*)$/s.exec(text) ?? []
  if (column) return [key ?? column.trim().toLowerCase().replace(/\s+/g, '-'), column]
  throw invalid('Give COLUMN, or KEY=COLUMN.')
}

/** How .xlsx and .ods files start, and how .xls files do. */
const WORKBOOKS = ['504b0304', 'd0cf11e0']

/** The file's machines, all valid and no two alike. `origin` names the file in errors, and `group` is one of Ansible's. */
export function readMachines(bytes: Buffer, origin: string, grant: string, choices: Choices & { group?: string } = {}) {
  if (WORKBOOKS.includes(bytes.toString('hex', 0, 4))) throw invalid(`${origin} is a workbook. Save its sheet as CSV.`)
  const found = readAnyKind(decodeText(bytes, origin), origin, choices)
  const isAnsible = 'sheetOf' in found
  if (choices.group && !isAnsible) throw invalid(`${origin} is not an Ansible inventory. Leave out --group.`)
  const sheet = isAnsible ? found.sheetOf(choices.group) : found
  if (sheet.rows.length > MAX_MACHINES) throw tooManyMachines(origin)
  const { machines, faults, warnings } = readSheet(sheet, choices, origin)
  const read = machines.map(readEntry)
  const entries = read.flatMap(({ entry }) => entry ?? [])
  refuseFaults(
    [...faults, ...otherGrants(machines, grant), ...read.flatMap((one) => one.faults), ...findClashes(entries)],
    origin,
  )
  if (entries.length === 0) throw invalid(`${origin} holds no machine. Add a row or an item for each.`)
  return { entries, warnings, isAnsible }
}
