// Reads just enough of POSIX sh to tell which functions a text defines and calls.

const KEYWORDS = new Set('if then else elif fi do done while until ! { } esac'.split(' '))

/** The text's simple commands, each as its words, without assignments and redirections. Quotes stay in the words. */
export function commandsIn(text: string): string[][] {
  const commands = []
  const heredocs = []
  let at = 0
  const take = (pattern: RegExp) => {
    const sticky = new RegExp(pattern, `${pattern.flags}y`)
    sticky.lastIndex = at
    const found = sticky.exec(text)
    if (found) at += found[0].length
    return found
  }

  function skipUntil(end: RegExp) {
    while (at < text.length && !take(end)) expansion() || take(/\\.|./s)
  }

  function expansion() {
    if (take(/\$\(\(/)) skipArithmetic()
    else if (take(/\$\(/)) list()
    else if (take(/\$\{/)) skipUntil(/\}/)
    else return false
    return true
  }

  function skipArithmetic() {
    for (let open = 2; open > 0 && at < text.length; ) if (!expansion()) open += { '(': 1, ')': -1 }[text[at++]] ?? 0
  }

  function word() {
    const from = at
    for (;;) {
      if (take(/"/)) skipUntil(/"/)
      else if (!expansion() && !take(/'[^']*'|\\.|\$|[^\s;&|()<>'"$\\]+/s)) return text.slice(from, at)
    }
  }

  function skipHeredocs() {
    for (const [, quote, name] of heredocs.splice(0)) {
      if (quote) take(new RegExp(`.*?^${name}$`, 'ms'))
      else skipUntil(new RegExp(`^${name}$`, 'm'))
    }
  }

  /** Reads up to the `)` that ends the list, or the end of the text. */
  function list() {
    let words = []
    let inPattern = false
    const end = () => {
      if (words.length > 0 && words[0] !== 'for') commands.push(words)
      words = []
    }
    while (at < text.length) {
      if (take(/[ \t]+|\\\n|#.*/)) continue
      const heredoc = take(/<<('?)(\w+)'?/)
      if (heredoc) heredocs.push(heredoc)
      else if (take(/\n/)) end() ?? skipHeredocs()
      else if (inPattern) inPattern = take(/\|/) ? true : !take(/\)|esac\b/) && Boolean(word())
      else if (take(/;;/)) inPattern = end() ?? true
      else if (take(/\d?[<>]+&? */)) word()
      else if (take(/[;&|]/)) end()
      else if (take(/\(\)/)) words = []
      else if (take(/\(/)) list()
      else if (take(/\)/)) break
      else {
        const next = word()
        if (!next) throw new Error(`cannot read: ${text.slice(at, at + 80)}`)
        if (words.length === 0 && (KEYWORDS.has(next) || /^\w+=/.test(next))) continue
        words.push(next)
        if (words[0] === 'case' && next === 'in') [words, inPattern] = [[], true]
      }
    }
    end()
  }

  list()
  return commands
}

export const functionsIn = (text: string) => [...text.matchAll(/^(\w+)\(\) /gm)].map(([, name]) => name)

/** These take a command among their arguments. */
const RUNNERS =
  /^(retry|within|try_briefly|written_for|without_saving|watch_unit|step|check|run_packages|edit_containerd|has_other_api_server|trap)$/

/** The functions that the text calls: those of `known`, and any other name that is spelled like a function of ours. */
export function callsIn(text: string, known: Set<string>): Set<string> {
  const isOurs = (word: string) => known.has(word) || /^(?!tpm2_)[a-z][a-z0-9]*_\w+$/.test(word)
  const called = commandsIn(text).flatMap(([name, ...rest]) => {
    if (name === 'step' || name === 'check') return [name, rest[name === 'step' ? 2 : 1]]
    if (name === 'edit_containerd') return [name, rest[3]]
    // `os` takes an operation, and not a function.
    return [name, ...(RUNNERS.test(name) ? rest.filter((_, index) => rest[index - 1] !== 'os') : [])]
  })
  return new Set(called.filter((word) => word && isOurs(word)))
}

/** A script with the code that it shares with kubejoin-node in plain sight, and without the rest of that program. */
export const asItRuns = (script: string) =>
  script
    .replace(/^shared_code\(\) \{\n.*?\n(.*?)^END_OF_CODE\n\}/ms, (_, code) => `shared_code() { :; }\n${code}`)
    .replace(/^resident_code\(\) \{\n.*?^END_OF_CODE\n\}/ms, 'resident_code() { :; }')

/** The variables that a file sets outside its functions. */
const constantsIn = (text: string) =>
  [...text.matchAll(/^[A-Z_0-9]+=.*/gm)].flatMap(([line]) => line.match(/(?<=^| )[A-Z_0-9]+(?==)/g))

/**
 * What each module has to declare, going by its code. `calledByTables` are the functions that only a table names. A hook
 * of an optional part of the library makes its caller use that module, and any other call or constant makes it need one.
 */
export function declarationsOf(modules, library, hooks: string[], calledByTables: string[]) {
  const known = new Set<string>(modules.flatMap(({ text }) => functionsIn(text)))
  const read = modules.map(({ name, text }) => ({
    name,
    functions: functionsIn(text),
    constants: constantsIn(text),
    calls: callsIn(text, known),
    variables: new Set(text.replace(/^ *#.*/gm, '').match(/(?<=\$\{?)[A-Z_0-9]+/g)),
  }))
  const inLibrary = ({ name }) => library.some((module) => module.name === name)
  return read.map((module) => {
    const others = read.filter((other) => other !== module)
    const calledIn = ({ functions }) =>
      functions.filter((name) => module.calls.has(name) && !module.functions.includes(name))
    const readIn = ({ constants }) =>
      constants.filter((name) => module.variables.has(name) && !module.constants.includes(name))
    const needs = others.filter(
      (other) =>
        calledIn(other).some((name) => !hooks.includes(name)) || (inLibrary(other) && readIn(other).length > 0),
    )
    const uses = others.filter((other) => inLibrary(other) && !needs.includes(other) && calledIn(other).length > 0)
    const isCalled = (name) => others.some(({ calls, functions }) => calls.has(name) && !functions.includes(name))
    return {
      name: module.name,
      needs: needs.map(({ name }) => name).sort(),
      uses: uses.map(({ name }) => name).sort(),
      defines: module.functions.filter(
        (name) => isCalled(name) || hooks.includes(name) || calledByTables.includes(name),
      ),
    }
  })
}
