// Ansible's hosts and groups, and the variables that each host ends up with.
import { Problem } from '../../../lib/problems.ts'
import { MAX_MACHINES } from '../../../model/machine.ts'
import { listed, type Sheet } from '../columns.ts'
import { fieldNamed, tooManyMachines, wordOf } from '../entry.ts'

export type Variables = Record<string, unknown>

interface Member {
  variables: Variables
  parents: Set<string>
}

const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'
const MAX_DEPTH = 32

/** The names that a pattern such as `r7-[01:20]` or `db-[a:f:2]` stands for. */
function* expand(pattern: string): Generator<string> {
  const [range, head = '', from = '', to = '', step = '1'] =
    /^([^[]*)\[(\d*|[a-z]):(\d+|[a-z])(?::([1-9]\d*))?\]/i.exec(pattern) ?? []
  const isLetters = /\D/.test(from + to)
  const [first = 0, last = 0] = [from, to].map((bound) => (isLetters ? LETTERS.indexOf(bound || '0') : Number(bound)))
  // What is no range stays as it is, and is refused as a name.
  if (!range || first < 0 || first > last) return yield pattern
  for (let at = first; at <= last; at += Number(step))
    for (const tail of expand(pattern.slice(range.length)))
      yield head + (isLetters ? LETTERS[at] : String(at).padStart(from.length, '0')) + tail
}

/** In Ansible, variables such as `server_name` and `host` are usually some role's, and say nothing of the machine's name. */
function fieldOf(variable: string) {
  const field = fieldNamed(variable.replace(/^ansible_(?=product_)/, ''))
  return field !== 'nodeName' || ['nodename', 'hostname'].includes(wordOf(variable)) ? field : undefined
}

/** `serial` is also Ansible's own word for how many hosts a play takes at a time. */
const isBatchSize = ([name, value]: [string, unknown]) =>
  name === 'serial' && [value].flat().every((size) => /^\d{1,3}%?$/.test(String(size)))

export function createInventory(origin: string) {
  const groups = new Map<string, Member>()
  const hosts = new Map<string, Member & { line?: number }>()
  const refuse = (why: string) => new Problem('invalid_request', `${origin} ${why}.`)

  function group(name: string): Member {
    const found = groups.get(name) ?? { variables: {}, parents: new Set(name === 'all' ? [] : ['all']) }
    groups.set(name, found)
    return found
  }

  const depths = new Map<string, number>()
  function depthOf(name: string, below = 0): number {
    if (below > MAX_DEPTH) throw refuse(`has group "${name.slice(0, 64)}" among its own children. Remove it there`)
    const depth = depths.get(name) ?? Math.max(0, ...[...group(name).parents].map((one) => depthOf(one, below + 1) + 1))
    depths.set(name, depth)
    return depth
  }

  /** A host's groups and theirs, in the order in which Ansible lays their variables over each other. */
  function groupsOf({ parents }: Member): string[] {
    const all = new Set(parents)
    for (const name of all) for (const parent of group(name).parents) all.add(parent)
    const priorityOf = (name: string) => Number(group(name).variables.ansible_group_priority ?? 1)
    return [...all].sort((a, b) => depthOf(a) - depthOf(b) || priorityOf(a) - priorityOf(b) || (a < b ? -1 : 1))
  }

  return {
    addVariables: (name: string, variables: Variables) => void Object.assign(group(name).variables, variables),
    addChild: (parent: string, child: string) => void group(child).parents.add(parent),
    addHosts(parent: string, pattern: string, variables: Variables, line?: number): void {
      group(parent)
      for (const name of expand(pattern.replace(/^([^:[]*(?:\[[^\]]*\][^:[]*)*):\d+$/, '$1'))) {
        const host = hosts.get(name) ?? { variables: {}, parents: new Set<string>(), line }
        Object.assign(host.variables, variables)
        hosts.set(name, host)
        host.parents.add(parent)
        if (hosts.size > MAX_MACHINES) throw tooManyMachines(origin)
      }
    },

    /** The hosts of one group, with those of its children. */
    sheetOf(wanted = 'all'): Sheet {
      if (wanted !== 'all' && !groups.has(wanted))
        throw refuse(`has no group "${wanted}". Name one of: ${listed(groups.keys())}`)
      const rows = [...hosts].flatMap(([name, host]) => {
        // A host is ungrouped only while it is in no group of the file's own.
        const own = [...host.parents].filter((parent) => parent !== 'all' && parent !== 'ungrouped')
        const all = groupsOf({ ...host, parents: new Set(own.length > 0 ? own : ['ungrouped']) })
        if (!all.includes(wanted)) return []
        const variables = Object.assign({}, ...all.map((one) => group(one).variables), host.variables)
        const source = `${host.line ? `line ${host.line}, ` : ''}host ${name}`.slice(0, 128)
        return [{ source, name, cells: Object.entries(variables).filter((one) => !isBatchSize(one)) }]
      })
      const toIdentify =
        'Give each host a variable serial_number, uuid or mac. If they are in host_vars, import the output of: ansible-inventory --list'
      return { rows, faults: [], warnings: [], fieldOf, toIdentify }
    },
  }
}

export type Inventory = ReturnType<typeof createInventory>
