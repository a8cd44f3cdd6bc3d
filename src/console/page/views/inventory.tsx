import type { ListedMachine } from '../../../inventory/list.ts'
import { linkTo, useAddress } from '../address.ts'
import { useMachines } from '../data.ts'
import { InventoryButtons, MachineButton } from '../dialogs/inventory.tsx'
import { Choice, matches, pairsOf, Search } from '../parts/form.tsx'
import { GrantLink, JoinLink } from '../parts/links.tsx'
import { Card, Empty, Loaded, NoMatch } from '../parts/states.tsx'
import { type Columns, PagedTable } from '../parts/table.tsx'
import { Badge, number, toneOf } from '../parts/text.tsx'
import { GrantChoice } from './grants.tsx'

const isListed = ({ state }: ListedMachine) => state !== 'unlisted'
const isMissing = (machine: ListedMachine) => isListed(machine) && machine.state !== 'joined'

/** A MAC address or a UUID is spelt with colons, dashes, dots, spaces or nothing between its digits. */
const digitsOf = (text = '') => text.replace(/[-:.\s{}]/g, '')

const isFoundBy = (search = '', { nodeName, state, serial, uuid, address, labels, macs = [] }: ListedMachine) =>
  matches(search, nodeName, state, serial, address, ...pairsOf(labels)) ||
  (digitsOf(search) !== '' && matches(digitsOf(search), ...[uuid, ...macs].map(digitsOf)))

const COLUMNS: Columns<ListedMachine> = {
  Machine: ({ nodeName, grant, state, join }) =>
    join || state === 'missing' || state === 'invalid' ? (
      <strong>
        <JoinLink id={join} grant={grant} nodeName={nodeName} />
      </strong>
    ) : (
      <a href={linkTo('joins', { grant, node: nodeName })}>{nodeName}</a>
    ),
  State: ({ state, problem }) => (
    <div>
      <Badge state={state} />
      {problem && <small class="step failing">{problem}</small>}
    </div>
  ),
  Grant: ({ grant }) => <GrantLink name={grant} />,
  // An entry that has a TPM key is matched by nothing else.
  'Known by': ({ tpmKey, serial, uuid, macs = [] }) =>
    tpmKey ? 'its TPM key' : <span class="dim">{[serial, uuid, ...macs].filter(Boolean).join(', ')}</span>,
  Address: ({ address }) => address && <code>{address}</code>,
}

/** More than this would be too small to tell apart, and the table has them all. */
const MOST_SLOTS = 300

function Rack({ grant, machines }: { grant: string; machines: ListedMachine[] }) {
  const missing = machines.filter(isMissing).length
  const summary = `${number(machines.length - missing)} of ${number(machines.length)} joined`
  const aside = missing > 0 && <a href={linkTo('inventory', { grant, show: 'missing' })}>{number(missing)} missing</a>
  return (
    <Card title={grant} aside={aside}>
      {machines.length <= MOST_SLOTS && (
        <div class="slots" aria-hidden="true">
          {machines.map(({ nodeName, state }) => (
            <i key={nodeName} class={`${toneOf(state)} ${state}-slot`} title={`${nodeName}: ${state}`} />
          ))}
        </div>
      )}
      <span class="dim">{summary}</span>
    </Card>
  )
}

const SHOWN: Record<string, [text: string, fits: (machine: ListedMachine) => boolean]> = {
  '': ['All machines', () => true],
  missing: ['Not joined', isMissing],
  unlisted: ['Asked, but not listed', (machine) => !isListed(machine)],
}

const rankOf = (machine: ListedMachine) => (isMissing(machine) ? 1 : isListed(machine) ? 2 : 0)

/** Those that need looking at come first. */
export const MachineTable = ({ machines }: { machines: ListedMachine[] }) => (
  <PagedTable
    rows={machines.toSorted((a, b) => rankOf(a) - rankOf(b))}
    columns={COLUMNS}
    keyOf={({ grant, nodeName, join }) => join ?? `${grant}/${nodeName}`}
    actions={MachineButton}
  />
)

function Racks({ machines }: { machines: ListedMachine[] }) {
  const { filters, setFilter } = useAddress()
  const listed = machines.filter(isListed)
  const fits = SHOWN[filters.show ?? '']?.[1] ?? Boolean
  const rows = machines.filter(
    (one) => (!filters.grant || one.grant === filters.grant) && fits(one) && isFoundBy(filters.search, one),
  )
  return (
    <>
      <div class="racks">
        {[...new Set(listed.map(({ grant }) => grant))].map((grant) => (
          <Rack key={grant} grant={grant} machines={listed.filter((one) => one.grant === grant)} />
        ))}
      </div>
      <div class="card">
        <div class="filters">
          <Search label="Search by name, serial, MAC or label" value={filters.search} onChange={setFilter('search')} />
          <Choice
            label="Show"
            value={filters.show}
            onChange={setFilter('show')}
            options={Object.entries(SHOWN).map(([value, [text]]) => [value, text])}
          />
          <GrantChoice />
        </div>
        {rows.length > 0 ? <MachineTable key={JSON.stringify(filters)} machines={rows} /> : <NoMatch />}
      </div>
    </>
  )
}

export const Inventory = () => (
  <>
    <InventoryButtons />
    <Loaded live={useMachines()} what="the inventory">
      {({ items }) =>
        items.length > 0 ? (
          <Racks machines={items} />
        ) : (
          <div class="card">
            <Empty title="No machines are listed">
              Import a rack's serial numbers or MAC addresses into a grant that has an inventory. You then see here
              which machines have not joined.
            </Empty>
          </div>
        )
      }
    </Loaded>
  </>
)
