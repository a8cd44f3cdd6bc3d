import type { Variables } from '../../lib/shell.ts'
import type { GrantSpec } from '../../model/grant.ts'
import { STEPS, type Step } from '../steps/table.ts'
import { UPDATE_INPUTS, UPDATE_STEPS } from '../update/table.ts'
import guard from './guard.sh'
import join from './join.sh'
import update from './update.sh'

/** One thing that a grant's script can do on a machine. */
export interface Action {
  /** For the command's help. */
  does: string
  /** A module that defines `main`. */
  module: string
  /** What its `run_steps` does. */
  steps: Step[]
  holdsPass: boolean
  /** Set if it also serves the nodes of a grant that has ended. */
  outlivesGrant?: boolean
  /** The grant as the action applies it, if that is not the whole. */
  narrow?(spec: GrantSpec): GrantSpec
  /** Inputs that it sets itself. They decide, among other things, which modules it gets. */
  inputs?: Variables
}

const table = {
  join: { does: 'do what user-data does', module: join, steps: Object.values(STEPS), holdsPass: true },
  update: {
    does: 'bring a joined node into line with its grant',
    module: update,
    steps: UPDATE_STEPS,
    holdsPass: true,
    narrow: (spec) => ({ ...spec, proof: undefined, onFailure: undefined }),
    inputs: UPDATE_INPUTS,
  },
  guard: {
    does: 'replace the guard and kubejoin-reset on a joined node, and stop nothing',
    module: guard,
    steps: [],
    holdsPass: false,
    outlivesGrant: true,
    // It calls nobody, and the proxy's URL may hold a password.
    narrow: (spec) => ({ ...spec, proxy: undefined, proof: undefined }),
    inputs: { KJ_INSTALLING: '', KJ_JOINING: '' },
  },
} satisfies Record<string, Action>

export type ActionName = keyof typeof table
export const ACTIONS: Record<ActionName, Action> = table
