import { type ComponentChildren, createContext } from 'preact'
import { useContext } from 'preact/hooks'
import type { Api } from '../../api/client.ts'
import { wholeDiagnosis } from '../../doctor/whole.ts'
import { chosenCluster } from './credentials.ts'
import { adminApi } from './service.ts'

export interface Session {
  api: Api
  username: string
  /** Whether the cluster lets this person call all of these. A control is shown only if it does. */
  may(...operations: (keyof Api)[]): boolean
}

export async function openSession(token: string, onRefused: (detail: string) => void): Promise<Session> {
  const routes = adminApi(token, chosenCluster(), onRefused)
  const api = { ...routes, getDiagnosis: () => wholeDiagnosis(routes) }
  const { username, operations } = await api.whoAmI()
  return { api, username, may: (...wanted) => wanted.every((id) => operations.includes(id)) }
}

/** What every view and dialog is given. */
export interface Console extends Session {
  /** Opens a dialog in place of any other. With nothing, closes it. */
  show(dialog?: ComponentChildren): void
}

export const ConsoleContext = createContext({} as Console)
export const useConsole = () => useContext(ConsoleContext)
