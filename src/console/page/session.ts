import { type ComponentChildren, createContext } from 'preact'
import { useContext } from 'preact/hooks'
import type { Api, OutputOf } from '../../api/client.ts'
import { wholeDiagnosis } from '../../doctor/whole.ts'
import { chosenCluster } from './credentials.ts'
import { adminApi } from './service.ts'

export interface Session {
  api: Api
  username: string
  /** Whether the cluster lets this person call each of these on something. A view is shown only if it does. */
  may(...operations: (keyof Api)[]): boolean
  /** The same for one grant with its joins and nodes, or with no grant for all. A control is shown only if it does. */
  mayOn(grant: string | undefined, ...operations: (keyof Api)[]): boolean
  /** The same session, with the rights that the person has by now. */
  renewed(): Promise<Session>
}

export async function openSession(token: string, onRefused: (detail: string) => void): Promise<Session> {
  const routes = adminApi(token, chosenCluster(), onRefused)
  const api = { ...routes, getDiagnosis: () => wholeDiagnosis(routes) }
  const { username, operations, grants } = await api.whoAmI()
  const allows = (some: typeof grants, wanted: string[]) =>
    wanted.every((id) => operations.includes(id) || some.some((grant) => grant.operations.includes(id)))
  return {
    api,
    username,
    renewed: () => openSession(token, onRefused),
    may: (...wanted) => allows(grants, wanted),
    mayOn: (grant, ...wanted) =>
      allows(
        grants.filter(({ name }) => name === grant),
        wanted,
      ),
  }
}

export interface Pulse {
  cluster?: OutputOf<'getCluster'>
  /** Set while the service or its cluster does not answer. `since` is the time of the last answer. */
  outage?: { cause: string; since?: number }
}

/** What every view and dialog is given. */
export interface Console extends Session, Pulse {
  /** Opens a dialog in place of any other. With nothing, closes it. A dialog that waits for a result stays. */
  show(dialog?: ComponentChildren): void
  /** Gives the heading a better name for the item in the address. */
  retitle(title: { item: string; name: string }): void
}

export const ConsoleContext = createContext({} as Console)
export const useConsole = () => useContext(ConsoleContext)
