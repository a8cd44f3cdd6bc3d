// Puts one script together: its inputs, its modules, and a call of `main`.
import { assignments, type Variables, wholeOrNothing } from '../lib/shell.ts'
import type { Action } from './actions/table.ts'
import { defaultHooks, HOOKS } from './hooks.ts'
import { LIBRARY } from './library.ts'
import { codeOf, gather, isModule, type Module, parseModule } from './modules.ts'
import { stepLines } from './steps/table.ts'

export interface Parts {
  action: Action
  inputs: Variables
  /** The modules of the node software, the distribution and the proof. Of two that define a hook, the later counts. */
  own: string[]
  /** The files of kubejoin-node. */
  resident: string[]
}

/** A module that defines `run_steps`, and needs the modules whose functions the steps call. */
function stepsModule(lines: string[], known: Module[]): Module {
  // The second word of `step` and `check` is a name, and only descriptions and values are quoted.
  const called = lines.flatMap((line) => line.replace(/"[^"]*"|(?<=\b(step|check)) \S+/g, '').split(/[ ;]+/))
  const defining = (isHook: boolean) =>
    known
      .filter(({ defines }) => defines.some((name) => called.includes(name) && name in HOOKS === isHook))
      .map(({ name }) => name)
  const text = `### steps\nrun_steps() {\n${lines.map((line) => `  ${line}\n`).join('')}}\n`
  return { name: 'steps', when: [], needs: defining(false), uses: defining(true), defines: ['run_steps'], text }
}

/** The modules that the script runs. */
export function modulesOf({ action, inputs, own }: Parts): Module[] {
  const main = parseModule(action.module)
  const given = own.map(parseModule)
  const known = [...LIBRARY, ...given, main]
  const steps = action.steps.filter(({ when }) => !when || when(inputs)).flatMap(action.lines ?? stepLines)
  const gathered = gather(
    { needs: [], uses: [...given.map(({ name }) => name), main.name] },
    [...known, stepsModule(steps, known)],
    inputs,
  )
  // The node software's files build on each other's constants, so they keep their order.
  const place = (module: Module) => [...given, main].indexOf(module)
  return gathered.sort((one, other) => place(one) - place(other))
}

const printer = (name: string, files: string[]) =>
  `${name}() {\n  cat <<'END_OF_CODE'\n${codeOf(files)}END_OF_CODE\n}\n`

/** Gives the script the text of kubejoin-node in RESIDENT_CODE. A module that both of them run is there once. */
function withResident(files: string[], resident: string[]): string {
  const shared = resident.filter(isModule)
  const notShared = (file: string) => !shared.includes(file)
  return [
    '### kubejoin-node, which stays on the machine. This script runs the first of its two parts too.',
    printer('shared_code', shared),
    printer('resident_code', resident.filter(notShared)),
    'SHARED_CODE=$(shared_code) && RESIDENT_CODE=$(shared_code && echo && resident_code) || exit\neval "$SHARED_CODE"\n',
    codeOf(files.filter(notShared)),
  ].join('\n')
}

/** Only the inputs that the code names, so that a script holds no value that it cannot use. */
function inputBlock(inputs: Variables, code: string): string {
  const named = new Set(code.match(/\bKJ_\w+/g))
  const given = Object.entries(inputs).filter(([name]) => named.has(name))
  const names = given.map(([name]) => name).join(' ')
  return `${assignments(Object.fromEntries(given))}\n${names.replace(/(.{1,110})( |$)/g, 'readonly $1\n')}`
}

export function assemble(parts: Parts): string {
  const modules = modulesOf(parts)
  const files = modules.map(({ text }) => text)
  const run = codeOf(files)
  const code = run.includes('RESIDENT_CODE') ? withResident(files, parts.resident) : run
  const hooks = defaultHooks(modules, run)
  return wholeOrNothing('kubejoin script', [
    `# shellcheck disable=SC1003,SC2016,SC2034,SC2089,SC2209\n{\n${inputBlock(parts.inputs, run + hooks)}}`,
    // Not all node software reads all that the shared steps set, and a step may be named "done".
    `# shellcheck disable=SC2034,SC1010\n{\n${code}\n${hooks}\nmain\n}`,
  ])
}
