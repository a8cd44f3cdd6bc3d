import type { Command } from 'commander'
import { refuseFaults } from '../../../inventory/clashes.ts'
import { readEntry } from '../../../inventory/files/entry.ts'
import { Problem } from '../../../lib/problems.ts'
import { isPlaceholderSerial, isPlaceholderUuid } from '../../../model/machine.ts'
import { type Api, allPages, openApi } from '../../api.ts'
import { UsageError } from '../../io/exit.ts'
import { show, warn } from '../../io/output.ts'
import { type ApiOptions, collect, examples, notEmpty, withApi } from '../../options.ts'

interface AddOptions
  extends ApiOptions,
    Partial<Record<'grant' | 'fromJoin' | 'serial' | 'uuid' | 'tpmKey' | 'address', string>> {
  mac?: string[]
  label?: string[]
  taint?: string[]
}

/** What a join recorded of its machine. Machines of one image share a host name, so a name may not be enough. */
async function recordedBy(api: Api, reference: string) {
  const join = await api.getJoin({ join: reference })
  const namesakes = join.id === reference ? [] : await allPages((page) => api.listJoins({ node: reference, ...page }))
  if (new Set(namesakes.map(({ serial, uuid, macs, tpmKey }) => [serial, uuid, macs, tpmKey].join())).size > 1)
    throw new Problem(
      'conflict',
      `Several machines have asked for the name "${reference}". Give one join's id, from: kubejoin join list --node ${reference}`,
    )
  const { grant, nodeName, serial = '', uuid = '', macs, tpmKey } = join
  return {
    grant,
    nodeName,
    serial: isPlaceholderSerial(serial) ? undefined : serial,
    uuid: isPlaceholderUuid(uuid) ? undefined : uuid,
    macs,
    tpmKey,
  }
}

async function run(name: string | undefined, options: AddOptions): Promise<void> {
  const api = await openApi(options)
  const recorded = options.fromJoin ? await recordedBy(api, options.fromJoin) : undefined
  const grant = options.grant ?? recorded?.grant
  if (!grant) throw new UsageError('Say whose inventory it is for, with --grant NAME.')
  const {
    serial = recorded?.serial,
    uuid = recorded?.uuid,
    tpmKey = recorded?.tpmKey,
    mac: macs = recorded?.macs,
  } = options
  const { label: labels, taint: taints, address } = options
  const fields = { nodeName: name ?? recorded?.nodeName, serial, uuid, macs, tpmKey, labels, taints, address }
  const { entry, faults } = readEntry({ source: 'the new entry', fields })
  refuseFaults(faults)
  const saved = await api.importMachines({ name: grant, machines: entry ? [entry] : [] })
  const outcome = saved.added ? 'added to' : saved.changed ? 'changed in' : 'is already in'
  await show(options, saved, () => `Machine "${entry?.nodeName}" ${outcome} the inventory of grant "${grant}".`)
  warn(saved.warnings)
}

export function defineAdd(machine: Command): void {
  const command = machine
    .command('add')
    .description('Add one machine to an inventory, or replace its entry')
    .argument('[name]', "its node name (default with --from-join: the join's)")
    .option('--grant <name>', "the grant (default with --from-join: the join's)", notEmpty)
    .option('--from-join <join>', "take its identifiers from a join, by the join's id or node name", notEmpty)
    .option('--serial <text>', "the system's serial number", notEmpty)
    .option('--uuid <uuid>', "the system's UUID", notEmpty)
    .option('--mac <address>', 'a MAC address (repeatable)', collect)
    .option('--tpm-key <hash>', "the hash of its TPM's endorsement key", notEmpty)
    .option('--label <key=value>', 'a label for its Node (repeatable)', collect)
    .option('--taint <key[=value]:effect>', 'a taint for its Node (repeatable)', collect)
    .option('--address <ip>', "which of its addresses is the Node's", notEmpty)
  withApi(command).action(run)
  examples(
    command,
    'kubejoin machine add r7-04 --grant rack-7 --mac 3c:ec:ef:10:22:04 --label slot=4',
    'kubejoin machine add r7-05 --from-join ubuntu',
  )
}
