// Names that lead to their pages, for those who may see them.
import type { Api } from '../../../api/client.ts'
import { linkTo } from '../address.ts'
import { useConsole } from '../session.ts'

function PageLink(props: { to?: string; needs: keyof Api; grant?: string; children: string }) {
  const { mayOn } = useConsole()
  const { to, needs, grant, children } = props
  return to && mayOn(grant, needs) ? <a href={linkTo(to)}>{children}</a> : <span>{children}</span>
}

/** A machine that has not chosen a name is recorded under a dash, and no real name begins with one. */
export const nameOfMachine = (nodeName: string) => (nodeName.startsWith('-') ? 'an unnamed machine' : nodeName)

export const JoinLink = ({ id, grant, nodeName }: { id?: string; grant?: string; nodeName: string }) => (
  <PageLink to={id && `joins/${id}`} needs="getJoin" grant={grant}>
    {nameOfMachine(nodeName)}
  </PageLink>
)

export const GrantLink = ({ name }: { name: string }) => (
  <PageLink to={`grants/${name}`} needs="getGrant" grant={name}>
    {name}
  </PageLink>
)

export const NodeLink = ({ name }: { name: string }) => <a href={linkTo(`nodes/${name}`)}>{name}</a>
