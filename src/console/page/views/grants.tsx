import { allPages } from '../../../api/client.ts'
import type { GrantView } from '../../../api/views.ts'
import { DAY, hasPassed, NEVER, SECOND } from '../../../lib/time.ts'
import { linkTo, useAddress } from '../address.ts'
import { EvictGrant } from '../dialogs/evict.tsx'
import { ExtendButton, NewGrantButton } from '../dialogs/grant.tsx'
import { RevokeGrant } from '../dialogs/revoke.tsx'
import { UserData } from '../dialogs/user-data.tsx'
import { useLive } from '../live.ts'
import { Opener } from '../parts/dialog.tsx'
import { Choice, matches, Search } from '../parts/form.tsx'
import { Empty, Loaded, NoMatch } from '../parts/states.tsx'
import { type Columns, PagedTable } from '../parts/table.tsx'
import { Badge, counted, Done, Time } from '../parts/text.tsx'
import { useConsole } from '../session.ts'

export const SOON_DAYS = 14

export function useGrants() {
  const { api, may } = useConsole()
  return useLive(async () => (may('listGrants') ? allPages(api.listGrants) : []), [], 15 * SECOND)
}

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

const COLUMNS: Columns<GrantView> = {
  Grant: ({ name, spec }) => (
    <div>
      <a href={linkTo('joins', { grant: name })}>{name}</a>
      {spec.description && <small>{spec.description}</small>}
    </div>
  ),
  State: ({ state }) => <Badge state={state} />,
  'Who may join': (grant) => (
    <span class={grant.problem ? 'failing' : 'dim'}>
      {grant.status.revoked ? <Done act={grant.status.revoked} /> : (grant.problem ?? rulesOf(grant))}
    </span>
  ),
  Expiry: (grant) =>
    grant.state !== 'revoked' &&
    grant.state !== 'invalid' && (
      <span class={isRunningOut(grant) ? 'failing' : ''}>
        <Time at={grant.spec.expiresAt} />
      </span>
    ),
}

function Actions(grant: GrantView) {
  const { name, state } = grant
  if (state === 'revoked')
    return (
      <Opener
        needs={['revokeAndEvict', 'evictGrantNodes']}
        look="danger"
        about={`of ${name}`}
        dialog={<EvictGrant grant={name} />}
      >
        Evict machines
      </Opener>
    )
  return (
    <>
      {!['expired', 'invalid', 'copied'].includes(state) && (
        <Opener needs={['renderUserData']} about={`of ${name}`} dialog={<UserData name={name} />}>
          User-data
        </Opener>
      )}
      {state !== 'spent' && grant.spec.expiresAt !== NEVER && <ExtendButton {...grant} />}
      <Opener needs={['revokeGrant', 'planRevocation']} look="danger" about={name} dialog={<RevokeGrant name={name} />}>
        Revoke
      </Opener>
    </>
  )
}

export function Grants() {
  const { may } = useConsole()
  const { filters, setFilter } = useAddress()
  function table(grants: GrantView[]) {
    const rows = grants.filter(({ name, spec }) => matches(filters.search, name, spec.description))
    if (rows.length > 0)
      return (
        <PagedTable key={filters.search} rows={rows} columns={COLUMNS} keyOf={({ uid }) => uid} actions={Actions} />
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
        <NewGrantButton />
      </div>
      <Loaded live={useGrants()} what="grants">
        {table}
      </Loaded>
    </div>
  )
}
