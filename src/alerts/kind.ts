import type { Context } from '../cluster/context.ts'
import type { AlertType } from '../model/names.ts'
import type { Alert } from './bodies.ts'

export interface Found extends Alert {
  /** The alert is sent again when this sorts after the value that was last sent for its subject. */
  revision: string
  /** For events, each of which must be delivered in turn: it takes the subject's place in that rule. */
  series?: string
}

export interface AlertKind {
  type: AlertType
  /** The audit action after which there may be a new one. Without it, only the sweep looks. */
  follows?: string[]
  /** For a kind that is costly to find: how long to wait between two looks. */
  lookEvery?: number
  /** A subject that is not found has recovered, unless `leaveOpen` is told that this look did not cover it. */
  find(ctx: Context, leaveOpen: (isUnknown: (subject: string) => boolean) => void): Promise<Found[]>
}
