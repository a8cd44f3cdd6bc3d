// Reads YAML or JSON in which every scalar stays text, within bounds that keep a hostile file cheap to refuse.
import {
  Composer,
  CST,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  Lexer,
  LineCounter,
  type Node,
  Parser,
} from 'yaml'
import { Problem, type ProblemCode } from './problems.ts'
import { UNDECODED } from './saved-text.ts'

const MAX_DEPTH = 32
const MAX_ALIASES = 1000
const PLAIN_TAG = /^tag:yaml\.org,2002:(str|int|float|bool|null|map|seq|merge)$/

export interface ReadOptions {
  code?: ProblemCode
  /** In the whole file, with its aliases written out. */
  maxValues?: number
  /** Of any one list or map, of documents, and of the names in all maps called `under`. Reading stops as soon as there are more. */
  maxItems?: { count: number; under?: string; refusal(): Problem }
  /** Tags of another program, whose values are read as text. */
  tags?: string[]
  /** Leaves the parser's own words out of errors, as they can quote the text. */
  holdsSecrets?: boolean
  /** For a caller that ignores some values, and refuses undecoded bytes in the others itself. */
  keepsUndecoded?: boolean
  /** Is given the line on which each map and list starts. */
  lines?: WeakMap<object, number>
}

type Refuse = (offset: number | undefined, why: string) => never

type Limits = Pick<ReadOptions, 'maxItems' | 'tags' | 'keepsUndecoded'> & { maxValues: number }

/** The parser opens an item for whatever follows the last one, even a comment. */
const SPARE_ITEMS = 1

const latestKey = (token: CST.Token | undefined) =>
  CST.isCollection(token) ? CST.resolveAsScalar(token.items.at(-1)?.key, false, () => {})?.value : undefined

function tokensOf(source: string, lines: LineCounter, { maxValues, maxItems }: Limits, refuse: Refuse): CST.Token[] {
  const parser = new Parser(lines.addNewLine)
  const tokens: CST.Token[] = []
  const names = new Set<string | undefined>()
  let documents = 0
  let lexemes = 0
  lines.addNewLine(0)
  for (const lexeme of new Lexer().lex(source)) {
    for (const token of parser.next(lexeme)) {
      tokens.push(token)
      if (token.type === 'document' && token.value) documents++
    }
    const open = parser.stack.at(-1)
    const items = open && 'items' in open ? open.items.length : 0
    if (lexeme === ':' && maxItems?.under && latestKey(parser.stack.at(-2)) === maxItems.under)
      names.add(latestKey(open))
    if (maxItems && Math.max(documents, items, names.size) > maxItems.count + SPARE_ITEMS) throw maxItems.refusal()
    if (parser.stack.length > MAX_DEPTH)
      refuse(parser.offset, `it is nested more than ${MAX_DEPTH} deep. Check its brackets`)
    if (++lexemes > 6 * maxValues) refuse(parser.offset, 'the file holds too much. Split it')
  }
  return [...tokens, ...parser.end()]
}

/** Gives a function that refuses what a document would lose or misread, and counts it against the file's limits. */
function checker({ maxValues, tags = [], keepsUndecoded }: Limits, refuse: Refuse) {
  const anchors = new Map<string, number | undefined>()
  let values = 0
  let aliases = 0
  return function check(node: unknown): void {
    if (!isNode(node)) return
    const fail: (why: string, at?: Node) => never = (why, at = node) => refuse(at.range?.[0], why)
    const before = values
    if (node.anchor) anchors.set(node.anchor, undefined)
    if (node.tag && !PLAIN_TAG.test(node.tag) && !tags.includes(node.tag))
      fail('a value that starts with "!" is read as a tag. Put quotes round it')
    if (isAlias(node)) {
      if (++aliases > MAX_ALIASES) fail(`the file has more than ${MAX_ALIASES} aliases. Split it`)
      values += anchors.get(node.source) ?? fail('an alias has no finished anchor. If "*" is text, put quotes round it')
    } else if (isScalar(node)) {
      if (!keepsUndecoded && String(node.value).includes(UNDECODED))
        fail('it has a character that is not Unicode. Save the file as UTF-8')
    } else if (isMap(node)) {
      const keys = new Set<unknown>()
      for (const { key, value } of node.items) {
        if (!isScalar(key)) fail('a key is not text. If the file is a template, render it first')
        if (keys.has(key.value) || key.value === '__proto__')
          fail(`the key "${String(key.value).slice(0, 64)}" is repeated or reserved. Remove it`, key)
        keys.add(key.value)
        check(key)
        check(value)
      }
    } else node.items.forEach(check)
    if (++values > maxValues) fail(`the file has more than ${maxValues} values with its aliases written out. Split it`)
    if (node.anchor) anchors.set(node.anchor, values - before)
  }
}

function advice(code: string, source: string): string {
  if (code === 'TAB_AS_INDENT') return 'Indent with spaces, not tabs'
  if (source.includes('\u00A0')) return 'Replace the no-break spaces with plain ones'
  if (/^\s*(```|\/\/|\/\*)/m.test(source)) return 'Remove the lines that start with ```, // or /*'
  return 'Check the indentation and the quotes'
}

function noteLines(node: unknown, value: unknown, note: (value: object, offset: number) => void): void {
  if (!isCollection(node) || typeof value !== 'object' || value === null) return
  note(value, node.range?.[0] ?? 0)
  for (const [index, item] of node.items.entries())
    if (isPair(item)) noteLines(item.value, Object(value)[String(item.key)], note)
    else noteLines(item, Object(value)[index], note)
}

/** The documents that are not empty. `origin` names the file in errors. */
export function readDocuments(source: string, origin: string, options: ReadOptions = {}): unknown[] {
  const { code = 'invalid_request', maxValues = 50_000, holdsSecrets } = options
  const lines = new LineCounter()
  const refuse: Refuse = (offset = 0, why) => {
    throw new Problem(code, `${origin}, line ${lines.linePos(offset).line}: ${why}.`)
  }
  const check = checker({ ...options, maxValues }, refuse)
  // The library's own search for repeated keys takes quadratic time.
  const composer = new Composer({ schema: 'failsafe', customTags: ['null'], merge: true, uniqueKeys: false })
  const values: unknown[] = []
  for (const document of composer.compose(tokensOf(source, lines, { ...options, maxValues }, refuse))) {
    const [error] = document.errors
    if (error) {
      const why = holdsSecrets ? '' : ` (${error.message.slice(0, 80)})`
      refuse(error.pos[0], `it is not valid YAML or JSON${why}. ${advice(error.code, source)}`)
    }
    check(document.contents)
    try {
      values.push(document.toJS({ maxAliasCount: -1 }))
    } catch {
      refuse(document.range[0], 'a merge (<<) names something that is not a map. Correct it')
    }
    if (options.lines)
      noteLines(document.contents, values.at(-1), (value, offset) =>
        options.lines?.set(value, lines.linePos(offset).line),
      )
  }
  return values.filter((value) => value !== null && value !== '')
}
