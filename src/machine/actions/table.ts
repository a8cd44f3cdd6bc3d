import type { NodeSoftware } from '../../distributions/types.ts'
import type { Variables } from '../../lib/shell.ts'
import type { GrantSpec } from '../../model/grant.ts'
import { checkLines, STEPS, type Step } from '../steps/table.ts'
import { UPDATE_INPUTS, UPDATE_STEPS } from '../update/table.ts'
import check from './check.sh'
import guard from './guard.sh'
import { forImage } from './image.ts'
import join from './join.sh'
import prepare from './prepare.sh'
import update from './update.sh'

/** One thing that a grant's script can do on a machine. */
export interface Action {
  /** For the command's help. */
  does: string
  /** A module that defines `main`. */
  module: string
  /** What its `run_steps` does. */
  steps: Step[]
  /** The shell that it runs for a step, if it does not simply do the step. */
  lines?(step: Step): string[]
  holdsPass: boolean
  /** The grant as the action applies it, if that is not the whole. */
  narrow?(spec: GrantSpec, software: NodeSoftware): GrantSpec
  /** Inputs that it sets itself. They decide, among other things, which modules it gets. */
  inputs?: Variables
}

const table = {
  join: { does: 'do what user-data does', module: join, steps: Object.values(STEPS), holdsPass: true },
  check: {
    does: 'list all that would keep this machine from joining, and change nothing',
    module: check,
    steps: Object.values(STEPS),
    lines: checkLines,
    holdsPass: true,
    inputs: { KJ_CHECKING: 'yes' },
  },
  prepare: {
    does: 'install what an image can hold, with no pass, secret or identity',
    module: prepare,
    steps: [
      { ...STEPS.begin, run: 'begin_preparing' },
      STEPS.files,
      STEPS.certificates,
      STEPS.host,
      STEPS.packages,
      STEPS.install,
      STEPS.kernel,
      { name: 'install', does: 'make $KJ_SOFTWARE ready for an image', run: 'software_prepare' },
    ],
    holdsPass: false,
    narrow: forImage,
    inputs: { KJ_PREPARING: 'yes', KJ_JOINING: '', KJ_CONTROL_PLANE: '' },
  },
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
    // It calls nobody, and the proxy's URL may hold a password.
    narrow: (spec) => ({ ...spec, proxy: undefined, proof: undefined }),
    inputs: { KJ_INSTALLING: '', KJ_JOINING: '' },
  },
} satisfies Record<string, Action>

export type ActionName = keyof typeof table
export const ACTIONS: Record<ActionName, Action> = table
