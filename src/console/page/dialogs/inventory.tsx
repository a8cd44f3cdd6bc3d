// Putting machines into a grant's inventory, and taking one out.
import { useState } from 'preact/hooks'
import { importEntries } from '../../../api/bulk-import.ts'
import type { InputOf } from '../../../api/client.ts'
import { describeImport, describeUnlisting } from '../../../api/wording/grants.ts'
import type { ListedMachine } from '../../../inventory/list.ts'
import { Action } from '../parts/action.tsx'
import { Opener } from '../parts/dialog.tsx'
import { FileChoice, linesOf, Text, type Values } from '../parts/form.tsx'
import { useConsole } from '../session.ts'
import { GrantField } from './nodes.tsx'

type Entries = InputOf<'importMachines'>['machines']

/** The steps of an import. The service reads the file as the command would, and what it read is what gets saved. */
function useImport(fixed: string | undefined, fileOf: (options: Values) => Omit<InputOf<'readMachineFile'>, 'name'>) {
  const { api, mayOn } = useConsole()
  async function save(grant: string, entries: Entries, earlier: string[], dryRun?: true) {
    const total = await importEntries(api, grant, entries, { dryRun })
    const rows = entries.map(({ nodeName, serial, macs }) => ({
      NAME: nodeName,
      SERIAL: serial,
      MACS: macs?.join(' '),
    }))
    const report = [...describeImport(grant, entries.length, total, dryRun), dryRun && { heading: 'Machines', rows }]
    return { grant, entries, report, changed: total.changed, warnings: [...earlier, ...total.warnings] }
  }
  async function plan(options: Values) {
    const name = fixed ?? options.grant ?? ''
    const { machines, warnings } = await api.readMachineFile({ name, ...fileOf(options) })
    return save(name, machines as Entries, warnings, true)
  }
  async function act(_: Values, { grant, entries, changed, warnings }: Awaited<ReturnType<typeof plan>>) {
    // An import has no version to carry, so a second dry run shows whether it would now replace more.
    if ((await save(grant, entries, [], true)).changed > changed)
      throw new Error(
        'Someone has changed these entries meanwhile, and this would replace theirs. See the new dry run.',
      )
    return save(grant, entries, warnings)
  }
  return { grantField: !fixed && <GrantField fits={(name) => mayOn(name, 'importMachines')} />, steps: { plan, act } }
}

function ImportFile({ grant }: { grant?: string }) {
  const [file, setFile] = useState({ fileName: '', content: '' })
  const { grantField, steps } = useImport(grant, ({ fileName = '', content = '', columns, labelColumns, group }) => ({
    fileName,
    content,
    columns: linesOf(columns),
    labelColumns: linesOf(labelColumns),
    group,
  }))
  return (
    <Action title="Import machines" verb="Import" given={file.fileName !== '' && file} {...steps}>
      {grantField}
      <FileChoice
        label="A CSV or YAML file, an Ansible inventory, or MAAS's JSON"
        mostKiB={3584}
        onChoose={(fileName, content) => setFile({ fileName, content })}
      />
      <details>
        <summary>Columns and groups</summary>
        <Text name="columns" rows={2} label="Read fields from other columns" hint="FIELD=COLUMN, one on a line." />
        <Text name="labelColumns" rows={2} label="Make labels of columns" hint="[KEY=]COLUMN, one on a line." />
        <Text name="group" label="Only this group of an Ansible inventory" />
      </details>
    </Action>
  )
}

type Known = Partial<Pick<ListedMachine, 'grant' | 'nodeName' | 'serial' | 'uuid' | 'macs' | 'tpmKey'>>

const inBase64 = (text: string) => btoa(String.fromCharCode(...new TextEncoder().encode(text)))

function AddMachine({ grant, nodeName, serial, uuid, macs, tpmKey }: Known) {
  const { grantField, steps } = useImport(grant, ({ grant: _, ...fields }) => ({
    fileName: 'entry.json',
    content: inBase64(JSON.stringify([fields])),
  }))
  return (
    <Action title="Add a machine" verb="Add" {...steps}>
      <p>It needs a name and one identifier. It replaces an entry of the same name.</p>
      {grantField}
      <div class="pair">
        <Text name="name" label="Node name" initial={nodeName?.replace(/^-.*/, '')} required />
        <Text name="serial" label="Serial number" initial={serial} />
        <Text name="macs" label="MAC addresses" initial={macs?.join(' ')} />
        <Text name="uuid" label="UUID" initial={uuid} />
        <Text name="tpmKey" label="TPM key" initial={tpmKey} />
        <Text name="address" label="Node's address" />
        <Text name="labels" label="Labels" hint="KEY=VALUE, separated by spaces." />
        <Text name="taints" label="Taints" hint="KEY[=VALUE]:EFFECT, separated by spaces." />
      </div>
    </Action>
  )
}

const IMPORTING = ['readMachineFile', 'importMachines'] as const

export function InventoryButtons({ grant }: { grant?: string }) {
  const { may, mayOn, show } = useConsole()
  if (!(grant ? mayOn(grant, ...IMPORTING) : may(...IMPORTING))) return null
  return (
    <div class="buttons">
      <button type="button" onClick={() => show(<AddMachine grant={grant} />)}>
        Add a machine
      </button>
      <button type="button" onClick={() => show(<ImportFile grant={grant} />)}>
        Import machines
      </button>
    </div>
  )
}

function Unlist({ grant, nodeName }: ListedMachine) {
  const { api } = useConsole()
  const act = async () => ({ report: describeUnlisting(await api.removeMachine({ name: grant, nodeName })) })
  return (
    <Action title={`Take ${nodeName} off the list`} verb="Take off" danger act={act}>
      <p>It leaves the inventory of grant {grant}. If it has joined, its Node stays.</p>
    </Action>
  )
}

export function MachineButton(machine: ListedMachine) {
  const about = { grant: machine.grant, about: machine.nodeName }
  return machine.state === 'unlisted' ? (
    <Opener needs={[...IMPORTING]} {...about} dialog={<AddMachine {...machine} />}>
      Add
    </Opener>
  ) : (
    <Opener needs={['removeMachine']} {...about} dialog={<Unlist {...machine} />}>
      Take off
    </Opener>
  )
}
