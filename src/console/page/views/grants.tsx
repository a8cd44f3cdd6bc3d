import type { GrantView } from '../../../api/views.ts'
import { DAY, hasPassed } from '../../../lib/time.ts'
import { useAddress } from '../address.ts'
import { useGrants } from '../data.ts'
import { NewGrant } from '../dialogs/grant-form/index.tsx'
import { EvictMachinesButton, ExtendButton, RevokeButton } from '../dialogs/grants.tsx'
import { UserDataButton } from '../dialogs/user-data.tsx'
import { Opener } from '../parts/dialog.tsx'
import { Choice, matches, pairsOf, Search } from '../parts/form.tsx'
import { Icon } from '../parts/icons.tsx'
import { GrantLink } from '../parts/links.tsx'
import { Empty, Loaded, NoMatch } from '../parts/states.tsx'
import { type Columns, PagedTable } from '../parts/table.tsx'
import { Badge, counted, Done, Time } from '../parts/text.tsx'
import { useConsole } from '../session.ts'

export const SOON_DAYS = 14

export const isReady = ({ readiness }: GrantView) => readiness?.ready === true

/** A grant that is active in itself may still be unable to join a machine. */
export const stateOf = (grant: GrantView) => (grant.state === 'active' && !isReady(grant) ? 'not ready' : grant.state)

export const hasUserData = ({ state }: GrantView) => !['revoked', 'expired', 'invalid', 'copied'].includes(state)

/** It has expired or soon will, and nobody has ended it. */
export const isRunningOut = ({ state, spec }: GrantView) =>
  !['revoked', 'spent', 'invalid'].includes(state) && hasPassed(spec.expiresAt, Date.now() + SOON_DAYS * DAY)

/** The filter called `grant`. */
export function GrantChoice() {
  const { filters, setFilter } = useAddress()
  const names = new Set([
    ...(useGrants().data ?? []).map(({ name }) => name),
    ...(filters.grant ? [filters.grant] : []),
  ])
  const options = [...names].map((name): [string, string] => [name, name])
  return (
    <Choice
      label="Grant"
      value={filters.grant}
      onChange={setFilter('grant')}
      options={[['', 'Any grant'], ...options]}
    />
  )
}

function rulesOf({ spec }: GrantView): string {
  const rules = [
    spec.maxNodes && `up to ${counted(spec.maxNodes, 'node')}`,
    spec.inventory && 'machines in its inventory',
    spec.singleUse && 'single use',
    spec.approval === 'manual' && 'manual approval',
    spec.approval === 'unlisted' && 'others after approval',
    spec.proof && `${Object.keys(spec.proof)} proof`,
    (spec.nodeName ?? spec.nodeNamePattern) && `named ${spec.nodeName ?? spec.nodeNamePattern}`,
    spec.allowedSources && `from ${spec.allowedSources.join(', ')}`,
  ]
  return rules.filter(Boolean).join(' · ') || 'anyone with the user-data'
}

function summaryOf(grant: GrantView) {
  const problem = grant.problem ?? (stateOf(grant) === 'not ready' ? grant.readiness?.message : undefined)
  if (grant.status.revoked) return <Done act={grant.status.revoked} />
  return problem ? <span class="failing">{problem}</span> : rulesOf(grant)
}

const COLUMNS: Columns<GrantView> = {
  Grant: ({ name, spec }) => (
    <div>
      <GrantLink name={name} />
      {spec.description && <small>{spec.description}</small>}
    </div>
  ),
  State: (grant) => <Badge state={stateOf(grant)} />,
  'Who may join': (grant) => <span class="dim">{summaryOf(grant)}</span>,
  Expiry: (grant) =>
    grant.state !== 'revoked' &&
    grant.state !== 'invalid' && (
      <span class={isRunningOut(grant) ? 'failing' : ''}>
        <Time at={grant.spec.expiresAt} />
      </span>
    ),
}

const Actions = (grant: GrantView) =>
  grant.state === 'revoked' ? (
    <EvictMachinesButton name={grant.name} isRevoked />
  ) : (
    <>
      {hasUserData(grant) && <UserDataButton name={grant.name} />}
      <ExtendButton {...grant} />
      <RevokeButton name={grant.name} />
    </>
  )

const SHOWN: [string, string][] = [
  ['', 'All grants'],
  ['ready', 'Ready for machines'],
]

const isFoundBy = (search: string | undefined, grant: GrantView) => {
  const { description, role = 'worker', labels = {} } = grant.spec
  return matches(search, grant.name, description, stateOf(grant), role, ...pairsOf(labels))
}

export function Grants() {
  const { may } = useConsole()
  const { filters, setFilter } = useAddress()
  function table(grants: GrantView[]) {
    const rows = grants.filter((grant) => (!filters.show || isReady(grant)) && isFoundBy(filters.search, grant))
    if (rows.length > 0)
      return (
        <PagedTable
          key={JSON.stringify(filters)}
          rows={rows}
          columns={COLUMNS}
          keyOf={({ uid }) => uid}
          actions={Actions}
        />
      )
    if (grants.length > 0) return <NoMatch />
    return (
      <Empty title="There are no grants yet">
        A grant says who may join, and gives the user-data for new machines.{' '}
        {may('createGrant') ? 'Make one with New grant.' : 'Ask an admin to make one.'}
      </Empty>
    )
  }
  return (
    <div class="card">
      <div class="filters">
        <Search label="Search grants" value={filters.search} onChange={setFilter('search')} />
        <Choice label="Show" value={filters.show} onChange={setFilter('show')} options={SHOWN} />
        <Opener needs={['createGrant']} look="primary" dialog={<NewGrant />}>
          <Icon name="add" />
          New grant
        </Opener>
      </div>
      <Loaded live={useGrants('true')} what="grants">
        {table}
      </Loaded>
    </div>
  )
}
