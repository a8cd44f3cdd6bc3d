// What surrounds every view: the navigation, the cluster, the freeze and the open dialog.
import type { ComponentChildren, ComponentType } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import type { Api, OutputOf } from '../../api/client.ts'
import { SECOND } from '../../lib/time.ts'
import { NAMESPACE } from '../../model/names.ts'
import { linkTo, useAddress } from './address.ts'
import { chosenCluster } from './credentials.ts'
import { useWaiting } from './data.ts'
import { Freeze, Thaw } from './dialogs/cluster.tsx'
import { useLive } from './live.ts'
import { awaitsResult, Opener } from './parts/dialog.tsx'
import { Brand, Icon, type IconName } from './parts/icons.tsx'
import { Empty, Notice, Outage } from './parts/states.tsx'
import { Done } from './parts/text.tsx'
import { usePulse } from './pulse.ts'
import { config } from './service.ts'
import { ConsoleContext, type Session, useConsole } from './session.ts'
import { Approvals } from './views/approvals.tsx'
import { GrantPage } from './views/grant.tsx'
import { Grants } from './views/grants.tsx'
import { Inventory } from './views/inventory.tsx'
import { JoinPage } from './views/join.tsx'
import { Joins } from './views/joins.tsx'
import { NodePage } from './views/node.tsx'
import { Nodes } from './views/nodes.tsx'
import { mayOperate, Operations } from './views/operations.tsx'
import { Overview } from './views/overview.tsx'
import { Tokens } from './views/tokens.tsx'

interface View {
  name: IconName
  title: string
  needs: (keyof Api)[] | ((session: Session) => boolean)
  List: ComponentType
  /** The page of one of the list's items, and what that is called. */
  page?: { noun: string; Page: ComponentType<{ name: string }> }
}

const VIEWS: View[] = [
  { name: 'overview', title: 'Overview', needs: ['listJoins', 'listGrants'], List: Overview },
  { name: 'joins', title: 'Joins', needs: ['listJoins'], List: Joins, page: { noun: 'Join', Page: JoinPage } },
  { name: 'approvals', title: 'Approvals', needs: ['listJoins'], List: Approvals },
  { name: 'grants', title: 'Grants', needs: ['listGrants'], List: Grants, page: { noun: 'Grant', Page: GrantPage } },
  { name: 'inventory', title: 'Inventory', needs: ['listMachines'], List: Inventory },
  { name: 'nodes', title: 'Nodes', needs: ['listNodes'], List: Nodes, page: { noun: 'Node', Page: NodePage } },
  { name: 'tokens', title: 'Tokens', needs: ['listTokens'], List: Tokens },
  { name: 'operations', title: 'Operations', needs: mayOperate, List: Operations },
]

function WaitingCount() {
  const count = useWaiting().data?.length
  return count ? <span class="count">{count}</span> : null
}

/** A token belongs to one cluster, so choosing another loads the page afresh. */
function ClusterChoice({ cluster }: { cluster: OutputOf<'getCluster'> }) {
  const { api } = useConsole()
  const all = useLive(() => api.listClusters({ via: chosenCluster() }), []).data?.items ?? []
  const choose = (name: string) => location.assign(`?${new URLSearchParams({ cluster: name })}`)
  return (
    <div class="cluster">
      {all.length > 1 ? (
        <select aria-label="Cluster" value={cluster.name} onChange={(event) => choose(event.currentTarget.value)}>
          {all.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      ) : (
        <strong>{cluster.name}</strong>
      )}
      <span class="dim">Kubernetes {cluster.kubernetesVersion}</span>
    </div>
  )
}

/** It keeps asking, because the rights may be given, and an API server that has just started refuses everyone. */
function NoRights({ onRenewed }: { onRenewed(session: Session): void }) {
  const { username, renewed } = useConsole()
  useLive(() => renewed().then(onRenewed), [], 10 * SECOND)
  return (
    <div class="card">
      <Empty title="You are signed in, but may not see anything">
        Ask an admin of the cluster to run this:
        <pre>{`kubectl -n ${NAMESPACE} create rolebinding NAME --role kubejoin-viewer --user ${username}`}</pre>
      </Empty>
    </div>
  )
}

export function Shell({ session: opened, signOut }: { session: Session; signOut(): void }) {
  const [session, setSession] = useState(opened)
  const { may, username } = session
  const [dialog, setDialog] = useState<ComponentChildren>()
  const show = (next?: ComponentChildren) => void (awaitsResult() || setDialog(next))
  const pulse = usePulse(session)
  const { cluster } = pulse
  const { view, item } = useAddress()
  const views = VIEWS.filter(({ needs }) => (Array.isArray(needs) ? may(...needs) : needs(session)))
  const current = views.find(({ name }) => name === view) ?? views[0]
  const page = item && current?.name === view ? current.page : undefined
  const [better, retitle] = useState<{ item: string; name: string }>()
  const title = page
    ? `${page.noun} ${better && better.item === item ? better.name : item}`
    : (current?.title ?? 'Console')
  const heading = useRef<HTMLHeadingElement>(null)

  useEffect(() => {
    document.title = `${title} · kubejoin`
  }, [title])

  useEffect(() => {
    show(undefined)
    // Keyboard and screen reader go on from the new view, as they would after loading a page.
    if (view) heading.current?.focus()
  }, [current, item])

  useEffect(() => {
    const warn = (event: Event) => awaitsResult() && event.preventDefault()
    addEventListener('beforeunload', warn)
    return () => removeEventListener('beforeunload', warn)
  }, [])

  return (
    <ConsoleContext.Provider value={{ ...session, ...pulse, show, retitle }}>
      <div class="shell">
        <header class="side">
          <Brand />
          {cluster && <ClusterChoice cluster={cluster} />}
          <nav aria-label="Views">
            {views.map(({ name, title }) => (
              <a key={name} href={linkTo(name)} aria-current={name === current?.name ? 'page' : undefined}>
                <Icon name={name} />
                {title}
                {name === 'approvals' && <WaitingCount />}
              </a>
            ))}
          </nav>
          <div class="who">
            <span class="dim">{username}</span>
            {!config.local && (
              <button type="button" onClick={signOut}>
                Sign out
              </button>
            )}
          </div>
        </header>
        <main class={pulse.outage && 'old'}>
          <div class="bar">
            <h1 ref={heading} tabIndex={-1}>
              {title}
            </h1>
            {cluster && !cluster.frozen && (
              <Opener needs={['freeze']} dialog={<Freeze />}>
                <Icon name="freeze" />
                Freeze joins
              </Opener>
            )}
          </div>
          <Outage />
          {cluster?.frozen && (
            <Notice tone="warn">
              <span>
                <strong>Joins are frozen.</strong> <Done act={cluster.frozen} />
              </span>
              <Opener needs={['thaw']} dialog={<Thaw />}>
                Thaw
              </Opener>
            </Notice>
          )}
          {page && item ? (
            <page.Page key={item} name={item} />
          ) : current ? (
            <current.List />
          ) : (
            <NoRights onRenewed={setSession} />
          )}
        </main>
      </div>
      {dialog}
    </ConsoleContext.Provider>
  )
}
