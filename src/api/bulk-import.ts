// Saves many entries at once, from a file or from another grant's inventory.
import { matchesGlob } from '../lib/glob.ts'
import { isProblem } from '../lib/problems.ts'
import type { GrantSpec } from '../model/grant.ts'
import type { Api, InputOf } from './client.ts'
import { count } from './wording/phrases.ts'

type Machines = InputOf<'importMachines'>['machines']

interface Options {
  dryRun?: true
  /** Hears how much is left. */
  tell?(progress: string): void
}

/** Saves entries, in as many calls as the service needs. */
async function importFully(api: Api, grant: string, machines: Machines, { dryRun, tell }: Options) {
  const save = () => api.importMachines({ name: grant, machines, dryRun })
  const total = await save()
  while (total.remaining > 0) {
    tell?.(`${count(total.remaining, 'machine')} still to write.`)
    const { added, changed, remaining, warnings } = await save()
    Object.assign(total, { added: total.added + added, changed: total.changed + changed, remaining })
    total.warnings = [...new Set([...total.warnings, ...warnings])]
  }
  return total
}

/** The entries of a grant's inventory that a grant with these rules can take, with a warning about the others. */
export async function readInventory(api: Api, grant: string, rules: Pick<GrantSpec, 'nodeName' | 'nodeNamePattern'>) {
  const { items } = await api.listMachines({ grant })
  const allowed = rules.nodeName ?? rules.nodeNamePattern ?? '*'
  const isFit = ({ state, nodeName }: (typeof items)[number]) => state !== 'invalid' && matchesGlob(allowed, nodeName)
  const left = items.filter((one) => !isFit(one)).map(({ nodeName }) => nodeName)
  return {
    entries: items.filter(isFit).map(({ grant: _g, state: _s, problem: _p, ...entry }) => entry),
    warnings:
      left.length > 0
        ? [
            `Not copied, because the entry is invalid or the grant does not take its name: ${left.join(', ').slice(0, 500)}.`,
          ]
        : [],
  }
}

/** Saves entries with the approvals of their TPM keys, or without them if the caller may not approve joins. */
export async function importEntries(api: Api, grant: string, entries: Machines, options: Options = {}) {
  try {
    return await importFully(api, grant, entries, options)
  } catch (error) {
    if (!isProblem(error, 'forbidden') || !entries.some(({ accepted }) => accepted)) throw error
    const unapproved = entries.map(({ accepted: _, ...entry }) => entry)
    const total = await importFully(api, grant, unapproved, options)
    total.warnings.push('The approvals of TPM keys were not copied, because you may not approve joins.')
    return total
  }
}
