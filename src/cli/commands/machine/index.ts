import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { type Command, Option } from 'commander'
import { importEntries, readInventory } from '../../../api/bulk-import.ts'
import { describeImport, describeUnlisting } from '../../../api/wording/grants.ts'
import type { Choices } from '../../../inventory/files/columns.ts'
import { fieldColumn, labelColumn, readMachines } from '../../../inventory/files/file.ts'
import type { ListedMachine } from '../../../inventory/list.ts'
import { DRY_RUN_HELP, lacksCluster, ONLY_THE_FILE, openApi } from '../../api.ts'
import { Finding, UsageError } from '../../io/exit.ts'
import { MIB, nameOfFile, readBytes } from '../../io/files.ts'
import { type Columns, count, plain, showList } from '../../io/layout.ts'
import { remark, show, warn } from '../../io/output.ts'
import { type ApiOptions, examples, notEmpty, parserOf, withApi } from '../../options.ts'
import { defineAdd } from './add.ts'

interface ImportOptions extends ApiOptions {
  grant: string
  filename?: string
  like?: string
  dryRun?: true
  column?: Choices['fields']
  labelColumn?: Choices['labels']
  group?: string
}

/** Parses a repeatable flag whose values `read` understands. */
const each =
  <T>(read: (text: string) => T) =>
  (text: string, earlier: T[] = []) => [...earlier, parserOf(read)(text)]

async function readFile(path: string, { grant, column: fields, labelColumn: labels, group }: ImportOptions) {
  const read = readMachines(await readBytes(path, 64 * MIB), nameOfFile(path), grant, { fields, labels, group })
  const hasMore = (folder: string) => read.isAnsible && path !== '-' && existsSync(join(dirname(path), folder))
  if (['host_vars', 'group_vars'].some(hasMore))
    read.warnings.push(
      'host_vars and group_vars were not read. To include them, import the output of: ansible-inventory --list',
    )
  return read
}

async function entriesToImport(options: ImportOptions) {
  const { grant, filename, like } = options
  if (filename) return readFile(filename, options)
  if (!like) throw new UsageError('Say which machines to import, with -f FILE or --like GRANT.')
  const api = await openApi(options)
  return readInventory(api, like, (await api.getGrant({ name: grant })).spec)
}

async function importMachines(options: ImportOptions): Promise<void> {
  const { grant, dryRun } = options
  const { entries, warnings } = await entriesToImport(options)
  if (dryRun && (await lacksCluster(options))) {
    await show(options, { machines: entries, warnings }, () => `${count(entries.length, 'machine')}, all valid.`)
    return warn([...warnings, ONLY_THE_FILE])
  }
  const total = await importEntries(await openApi(options), grant, entries, { dryRun, tell: remark })
  total.warnings.unshift(...warnings)
  await show(options, total, () => plain(describeImport(grant, entries.length, total, dryRun)))
  warn(total.warnings)
}

const COLUMNS: Columns<ListedMachine> = {
  NAME: ({ nodeName }) => nodeName,
  GRANT: ({ grant }) => grant,
  STATE: ({ state }) => state,
  SERIAL: ({ serial }) => serial,
  MAC: ({ macs = [] }) => macs[0] && `${macs[0]}${macs.length > 1 ? ` +${macs.length - 1}` : ''}`,
  TPM: ({ tpmKey }) => tpmKey?.slice(7, 19),
  ADDRESS: ({ address }) => address,
  PROBLEM: ({ problem }) => problem,
}

async function list(options: ApiOptions & { grant?: string; missing?: true }): Promise<void> {
  const { grant, missing } = options
  const { items } = await (await openApi(options)).listMachines({ grant, missing: missing && 'true' })
  const none = missing
    ? 'No listed machine is missing.'
    : 'No machines. Add some with: kubejoin machine import --grant NAME -f FILE'
  await showList(options, items, COLUMNS, none)
  if (missing && items.length > 0)
    throw new Finding(`${count(items.length, 'listed machine')} ${items.length === 1 ? 'is' : 'are'} missing.`)
}

async function remove(nodeName: string, options: ApiOptions & { grant: string }): Promise<void> {
  const removed = await (await openApi(options)).removeMachine({ name: options.grant, nodeName })
  await show(options, removed, () => plain(describeUnlisting(removed)))
  remark(`If it has joined, its Node stays. To shut it out, run: kubejoin node evict ${nodeName}`)
}

export function define(command: Command): void {
  const importing = command
    .command('import')
    .description("Add a file's machines to an inventory, or replace their entries")
    .requiredOption('--grant <name>', 'the grant', notEmpty)
    .option('-f, --filename <file>', "CSV, YAML, an Ansible inventory, MAAS's JSON, or - for standard input", notEmpty)
    .option('--column <field=column>', 'read a field from this column or variable (repeatable)', each(fieldColumn))
    .option('--label-column <[key=]column>', 'make a label of this column or variable (repeatable)', each(labelColumn))
    .option('--group <name>', 'take only this group of an Ansible inventory', notEmpty)
    .addOption(
      new Option('--like <grant>', "copy another grant's inventory, in place of a file").conflicts([
        'filename',
        'column',
        'labelColumn',
        'group',
      ]),
    )
    .option('--dry-run', DRY_RUN_HELP)
  withApi(importing).action(importMachines)
  examples(
    importing,
    'kubejoin machine import --grant rack-7 -f rack-7.csv --dry-run',
    'kubejoin machine import --grant rack-7 -f netbox_devices.csv --label-column topology.kubernetes.io/zone=Site',
    'maas admin machines read pool=rack-7 | kubejoin machine import --grant rack-7 -f -',
  )

  defineAdd(command)

  const listing = command
    .command('list')
    .description('List machines, with how far each has come')
    .option('--grant <name>', "only this grant's", notEmpty)
    .option('--missing', 'only those that have not joined; exit with 3 if there are any')
  withApi(listing).action(list)
  examples(listing, 'kubejoin machine list --grant rack-7 --missing')

  const removing = command
    .command('remove')
    .description('Take a machine out of an inventory')
    .argument('<name>', 'its node name')
    .requiredOption('--grant <name>', 'the grant', notEmpty)
  withApi(removing).action(remove)
  examples(removing, 'kubejoin machine remove r7-04 --grant rack-7')

  examples(command, 'kubejoin machine import --grant rack-7 -f rack-7.csv', 'kubejoin machine list --missing')
}
