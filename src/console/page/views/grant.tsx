// One grant: whether it works, all that it says, and its machines.
import type { ComponentChildren } from 'preact'
import type { Api } from '../../../api/client.ts'
import type { GrantView } from '../../../api/views.ts'
import { hasPassed, SECOND } from '../../../lib/time.ts'
import { useMachines } from '../data.ts'
import { EditGrant, NewGrant } from '../dialogs/grant-form/index.tsx'
import { Delete, EvictMachinesButton, ExtendButton, Pause, Resume, RevokeButton, Rotate } from '../dialogs/grants.tsx'
import { InventoryButtons } from '../dialogs/inventory.tsx'
import { UserDataButton } from '../dialogs/user-data.tsx'
import { useLive } from '../live.ts'
import { Opener } from '../parts/dialog.tsx'
import { Setting } from '../parts/setting.tsx'
import { Card, Loaded, Loading, Notice } from '../parts/states.tsx'
import { Advice, Badge, counted, Done, Facts, number, Time } from '../parts/text.tsx'
import { useConsole } from '../session.ts'
import { hasUserData, isReady, stateOf } from './grants.tsx'
import { MachineTable } from './inventory.tsx'
import { LatestJoins } from './joins.tsx'
import { NodeTable, useNames } from './nodes.tsx'

function Controls(grant: GrantView) {
  const { name, state, status } = grant
  const isRevoked = state === 'revoked'
  const opener = (text: string, needs: keyof Api, dialog: ComponentChildren, look?: 'danger') => (
    <Opener needs={[needs]} grant={name} look={look} about={name} dialog={dialog}>
      {text}
    </Opener>
  )
  return (
    <div class="buttons start">
      {hasUserData(grant) && <UserDataButton name={name} look="primary" />}
      {!isRevoked && (
        <>
          {opener('Edit', 'replaceGrant', <EditGrant {...grant} />)}
          <ExtendButton {...grant} />
          {status.paused
            ? opener('Resume', 'resumeGrant', <Resume name={name} />)
            : opener('Pause', 'pauseGrant', <Pause name={name} />)}
          {opener('Rotate', 'rotateGrant', <Rotate name={name} />)}
        </>
      )}
      {opener('Duplicate', 'createGrant', <NewGrant like={grant} />)}
      {!isRevoked && <RevokeButton name={name} />}
      <EvictMachinesButton name={name} isRevoked={isRevoked} />
      {opener('Delete', 'deleteGrant', <Delete name={name} />, 'danger')}
    </div>
  )
}

function Standing(grant: GrantView) {
  const { paused, rotated, revoked, spent, passes = [] } = grant.status
  const working = passes.filter(({ notAfter }) => !revoked && !(notAfter && hasPassed(notAfter, Date.now())))
  const passList = working.map(({ id, notAfter }) => (
    <div key={id}>
      <code>{id}</code>{' '}
      {notAfter ? (
        <>
          ends <Time at={notAfter} />
        </>
      ) : (
        'is current'
      )}
    </div>
  ))
  return (
    <Facts
      of={{
        State: <Badge state={stateOf(grant)} />,
        Role: grant.spec.role ?? 'worker',
        Created: <Time at={grant.createdAt} />,
        Expiry: grant.state !== 'invalid' && <Time at={grant.spec.expiresAt} />,
        Paused: paused && <Done act={paused} />,
        Rotated: rotated && <Done act={rotated} />,
        Revoked: revoked && <Done act={revoked} />,
        Spent: spent && `By ${spent.nodeName}, at ${spent.at}`,
        Passes: working.length > 0 && passList,
      }}
    />
  )
}

function Hosts({ name, spec }: GrantView) {
  const { api } = useConsole()
  return (
    <div>
      <h3>Its machines contact</h3>
      <Loaded live={useLive(() => api.getGrantEgress({ name }), [spec], 30 * SECOND)} what="the hosts">
        {({ hosts }) => <Setting value={hosts} />}
      </Loaded>
    </div>
  )
}

function OwnNodes({ name }: { name: string }) {
  const names = useNames()
  const own = names.data?.all.filter(({ grant }) => grant === name) ?? []
  const behind = own.filter(({ drift }) => drift?.length).length
  const sum = names.data?.partial ? ' so far…' : `, ${number(behind)} behind the grant`
  return (
    <Card title="Nodes" aside={own.length > 0 && <span class="dim">{counted(own.length, 'node') + sum}</span>}>
      <Loaded live={names} what="nodes">
        {({ partial }) =>
          own.length > 0 ? (
            <NodeTable names={own} />
          ) : partial ? (
            <Loading what="more nodes" />
          ) : (
            <p class="dim">It has none.</p>
          )
        }
      </Loaded>
    </Card>
  )
}

const OwnInventory = ({ name }: { name: string }) => (
  <Card title="Inventory" aside={<InventoryButtons grant={name} />}>
    <Loaded live={useMachines(name)} what="the inventory">
      {({ items }) => (items.length > 0 ? <MachineTable machines={items} /> : <p class="dim">No machine is listed.</p>)}
    </Loaded>
  </Card>
)

function Details(grant: GrantView) {
  const { mayOn, outage } = useConsole()
  const { name, spec } = grant
  const ready = isReady(grant)
  return (
    <>
      <Controls {...grant} />
      {!outage && (
        <Notice tone={ready ? 'good' : 'warn'}>
          <span>
            <strong>{ready ? 'Ready.' : 'Not ready.'}</strong> <Advice text={grant.readiness?.message ?? ''} />
          </span>
        </Notice>
      )}
      <div class="halves">
        <Card title="Standing">
          <Standing {...grant} />
          {grant.state !== 'invalid' && <Hosts {...grant} />}
        </Card>
        <Card title="Settings">
          <Setting value={spec} />
        </Card>
      </div>
      {mayOn(name, 'listNodes') && <OwnNodes name={name} />}
      {(spec.inventory || spec.proof?.tpm) && mayOn(name, 'listMachines') && <OwnInventory name={name} />}
      {mayOn(name, 'listJoins') && <LatestJoins filter={{ grant: name }} />}
    </>
  )
}

export function GrantPage({ name }: { name: string }) {
  const { api } = useConsole()
  return (
    <Loaded live={useLive(() => api.getGrant({ name, readiness: 'true' }), [name], 5 * SECOND)} what="the grant">
      {(grant) => <Details {...grant} />}
    </Loaded>
  )
}
