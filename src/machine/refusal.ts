import { quote } from 'shlex'
import { PROBLEMS, type ProblemCode } from '../lib/problems.ts'
import { wholeOrNothing } from '../lib/shell.ts'
import { oneLine } from '../lib/text.ts'

/** The refusals that a machine waits out, besides passing faults. */
export const WAITED_OUT: ProblemCode[] = [
  'grant_full',
  'name_taken',
  'cluster_frozen',
  'grant_paused',
  'control_plane_busy',
]

export const mayPass = (code: ProblemCode) =>
  PROBLEMS[code][0] >= 500 || [408, 429].includes(PROBLEMS[code][0]) || WAITED_OUT.includes(code)

/** The body of a refused `GET /v1/join`, so that `curl | sh` fails and says why. A stub reads the title to decide on a retry. */
export const renderRefusal = (code: ProblemCode, detail: string, final: boolean) =>
  `${wholeOrNothing(`kubejoin refusal, ${mayPass(code) && !final ? 'passing' : 'final'}`, [
    `printf '%s\\n' ${quote(`kubejoin: ${code}: ${oneLine(detail)}`)} >&2\nexit 1`,
  ])}\n`
