// A module is a `.sh` file that starts with declarations. README.md says what each means.
import type { Variables } from '../lib/shell.ts'

export interface Module {
  name: string
  /** Inputs, of which one must be set for a grant to use it. With none, every grant does. */
  when: string[]
  /** Modules that come with it, whatever their `when` says. */
  needs: string[]
  /** Modules that come with it if the grant uses them. */
  uses: string[]
  /** The functions that other modules may call. */
  defines: string[]
  text: string
}

const DECLARATION = /^# (module|when|needs|uses|defines): (.*)\n/gm
// The waiver is for variables that other files set, and an assembled script sets them all.
const WAIVER = /^# shellcheck shell=sh.*\n/

export const isModule = (text: string) => /^# module: /m.test(text)

export function parseModule(text: string): Module {
  const declarations = [...text.matchAll(DECLARATION)]
  const words = (key: string) => declarations.flatMap(([, found, list = '']) => (found === key ? list.split(' ') : []))
  const [name] = words('module')
  if (!name) throw new Error(`A shell file has no "# module:" line. It starts: ${text.slice(0, 200)}`)
  return { name, when: words('when'), needs: words('needs'), uses: words('uses'), defines: words('defines'), text }
}

const isUsed = ({ when }: Module, inputs: Variables) => when.length === 0 || when.some((input) => inputs[input])

/** The modules that `roots` need or use, each after those that it needs itself. */
export function gather(roots: Pick<Module, 'needs' | 'uses'>, known: Module[], inputs: Variables): Module[] {
  const named = (name: string) => {
    const found = known.find((module) => module.name === name)
    if (!found) throw new Error(`There is no shell module "${name}".`)
    return found
  }
  const seen = new Set<Module>()
  const gathered: Module[] = []
  const visit = ({ needs, uses }: typeof roots) => {
    for (const module of [...needs.map(named), ...uses.map(named).filter((used) => isUsed(used, inputs))]) {
      if (seen.has(module)) continue
      seen.add(module)
      visit(module)
      gathered.push(module)
    }
  }
  visit(roots)
  return gathered
}

/** The files as a script has them: a module's name is its heading, and its other declarations are left out. */
export const codeOf = (texts: string[]) =>
  texts
    .map((text) =>
      text.replace(WAIVER, '').replace(DECLARATION, (_, key, name) => (key === 'module' ? `### ${name}\n` : '')),
    )
    .map((code) => `${code.trim()}\n`)
    .join('\n')
