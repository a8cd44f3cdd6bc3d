// Reads an inventory file of any kind, and refuses it with all of its faults at once.
import { findClashes, refuseFaults } from '../../../inventory/clashes.ts'
import { isProblem, Problem } from '../../../lib/problems.ts'
import { readDocuments } from '../../../lib/yaml-documents.ts'
import { MAX_MACHINES } from '../../../model/machine.ts'
import { isMap } from '../../grant-flags/spec.ts'
import { findHeader, readCsv } from './csv.ts'
import { readEntry, type Written } from './entry.ts'
import { readMaas } from './maas.ts'

const invalid = (detail: string) => new Problem('invalid_request', detail)

/** A list stands for its items, as kubectl and `machine list` print one. */
function itemsOf(document: unknown): unknown[] {
  const list = isMap(document) ? (document.items ?? document.machines) : document
  return Array.isArray(list) ? list : [document]
}

function readYaml(text: string, origin: string) {
  const lines = new WeakMap<object, number>()
  const faults: string[] = []
  const documents = readDocuments(text, origin, { maxValues: 50 * MAX_MACHINES, lines })
  const machines = documents.flatMap(itemsOf).flatMap((item, index): Written[] => {
    if (!isMap(item)) {
      faults.push(`item ${index + 1}: it is not a machine. Give a map with a nodeName and a serial, uuid or macs`)
      return []
    }
    const source = lines.has(item) ? `line ${lines.get(item)}` : `item ${index + 1}`
    const isManifest = item.kind === 'JoinMachine' && isMap(item.spec)
    // The last three are what `machine list` adds.
    const { grant, state: _s, problem: _p, accepted: _a, ...fields } = isManifest ? Object(item.spec) : item
    return [{ source, grant, fields }]
  })
  return { machines, faults, warnings: [] }
}

const LOOKS_LIKE_YAML = /^\s*([[{]|---|- |(apiVersion|kind|items|machines|nodeName|name):(\s|$))/m

function readAnyKind(text: string, origin: string) {
  if (/^PK\p{Cc}/u.test(text)) throw invalid(`${origin} is a workbook. Save its sheet as CSV.`)
  const maas = readMaas(text)
  if (maas) return maas
  const header = /\.(ya?ml|json)$/i.test(origin) ? undefined : findHeader(text)
  try {
    if (header) return readCsv(text, header, MAX_MACHINES)
  } catch (error) {
    throw isProblem(error) ? invalid(`${origin}, ${error.message}`) : error
  }
  if (LOOKS_LIKE_YAML.test(text) && !/\.[ct]sv$/i.test(origin)) return readYaml(text, origin)
  throw invalid(
    `${origin} has no header. Start it with a row such as: name,serial,mac. Or give a YAML list of machines.`,
  )
}

const otherGrants = (machines: Written[], ours: string) =>
  machines
    .filter(({ grant }) => grant && String(grant).trim().toLowerCase() !== ours)
    .map(
      ({ source, grant }) =>
        `${source}: it is for grant "${String(grant).slice(0, 64)}". Leave it out, or copy that grant's machines with --like`,
    )

/** The file's machines, all valid and no two alike. `origin` names the file in errors. */
export function readMachines(text: string, origin: string, grant: string) {
  const { machines, faults, warnings } = readAnyKind(text, origin)
  if (machines.length > MAX_MACHINES)
    throw new Problem('too_large', `${origin} has more than ${MAX_MACHINES} machines. Split them between grants.`)
  const read = machines.map(readEntry)
  const entries = read.flatMap(({ entry }) => entry ?? [])
  refuseFaults(
    [...faults, ...otherGrants(machines, grant), ...read.flatMap((one) => one.faults), ...findClashes(entries)],
    origin,
  )
  if (entries.length === 0) throw invalid(`${origin} holds no machine. Add a row or an item for each.`)
  return { entries, warnings }
}
