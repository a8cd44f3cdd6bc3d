// A repeatable flag adds an item to what its field holds, and `NAME-` removes one. These build every such flag's reader.
import { isDeepStrictEqual } from 'node:util'
import { keyAndValue } from '../../lib/flag-text.ts'
import type { ReadFile } from '../../lib/given-files.ts'
import { isMap } from '../../lib/is-map.ts'
import { UsageError } from '../../lib/problems.ts'
import type { Spec } from './spec.ts'

export interface Given {
  /** Such as `--aws-region`. */
  name: string
  /** The flag with the form of its value, for errors. */
  usage: string
  /** What the grant holds now, where the flag's value goes. */
  current: unknown
  /** Whether the values are the only ones that may join, so that having none would let in more. */
  isLimit: boolean
  readFile: ReadFile
}

export interface Reader {
  repeatable?: boolean
  /** Runs while the command line is parsed, so that a mistake is reported before any call to the cluster. */
  check?(text: string): string
  read(texts: string[], given: Given): unknown
}

type Parse<T> = (text: string, given: Given) => T | Promise<T>

interface Collection<Item> {
  /** The items in the value of one flag. By default, the value is one item. */
  split?(text: string): string[]
  /** Whether a text that ends in "-" can be a value too. If it also names an item, it removes that item. */
  mayBeValue?(text: string): boolean
  /** Naming an item that is not there is no error. */
  lenient?: boolean
  itemsIn(current: unknown): Item[]
  parse: Parse<Item>
  /** Which items a name stands for. */
  named: Parse<(item: Item) => boolean>
  /** Whether a new item takes the place of an earlier one. */
  replaces(item: Item, earlier: Item, given: Given): boolean
  assemble(items: Item[], given: Given): unknown
}

const liftsLimit = ({ name }: Given) =>
  new UsageError(
    `${name}: that is the last value, and with none the grant would not check it. Add another, or remove the check with --unset FIELD.`,
  )

export function collection<Item>(kind: Collection<Item>): Reader {
  async function edited(items: Item[], text: string, given: Given): Promise<Item[]> {
    if (/.-$/s.test(text)) {
      const isNamed = await kind.named(text.slice(0, -1), given)
      if (items.some(isNamed)) return items.filter((item) => !isNamed(item))
      if (!kind.mayBeValue?.(text)) {
        if (kind.lenient) return items
        // The error does not quote the text, in case it is a password.
        throw new UsageError(
          `${given.name}: a value that ends in "-" removes an item, and the grant has no such item. Check the name with kubejoin grant show. To add a name that ends in "-", use a file or the editor.`,
        )
      }
    }
    const item = await kind.parse(text, given)
    const at = items.findLastIndex((earlier) => kind.replaces(item, earlier, given))
    return at < 0 ? [...items, item] : items.with(at, item)
  }

  return {
    repeatable: true,
    async read(texts, given) {
      let items = kind.itemsIn(given.current)
      for (const text of texts.flatMap((one) => kind.split?.(one) ?? one)) items = await edited(items, text, given)
      if (items.length === 0 && given.isLimit) throw liftsLimit(given)
      return items.length > 0 ? kind.assemble(items, given) : undefined
    },
  }
}

const asList = {
  itemsIn: (current: unknown) => (Array.isArray(current) ? current : []),
  assemble: (items: unknown) => items,
}
const hasValue = (text: string) => text.includes('=')

/** A list of plain values, each of which is its own name. */
export const listOf = (parse: Parse<string>, more?: Partial<Collection<string>>) =>
  collection<string>({
    ...asList,
    parse,
    async named(name, given) {
      const value = await parse(name, given)
      return (item) => item === value
    },
    replaces: (item, earlier) => item === earlier,
    ...more,
  })

/** A list of maps, which `key` tells apart. */
export const listBy = (key: string, parse: Parse<Spec>, more?: Partial<Collection<Spec>>) =>
  collection<Spec>({
    ...asList,
    mayBeValue: hasValue,
    parse,
    named: (name) => (item) => item[key] === name,
    replaces: (item, earlier) => item[key] === earlier[key],
    ...more,
  })

type Pair = [key: string, value: unknown]

const entriesOf = (current: unknown) => Object.entries(isMap(current) ? current : {})
export const pair = (text: string, { usage }: Given) => keyAndValue(text, usage)

/** A map, written as `KEY=VALUE`. */
export const mapOf = (parse: Parse<Pair>, more?: Partial<Collection<Pair>>) =>
  collection<Pair>({
    mayBeValue: hasValue,
    itemsIn: entriesOf,
    parse,
    named: (name) => (item) => item[0] === name,
    replaces: (item, earlier) => item[0] === earlier[0],
    assemble: (items) => Object.fromEntries(items),
    ...more,
  })

const pairsOfLists = (current: unknown) =>
  entriesOf(current).flatMap(([key, values]) => [values].flat().map((value): Pair => [key, value]))

const anyLists = mapOf(pair, {
  itemsIn: pairsOfLists,
  named: (name) => (item) => item[0] === name || item.join('=') === name,
  replaces: (item, earlier) => isDeepStrictEqual(item, earlier),
  assemble: (items) =>
    Object.fromEntries(items.map(([key]) => [key, items.flatMap(([other, value]) => (other === key ? [value] : []))])),
})

/** A map of lists. `KEY=VALUE-` removes one value, and `KEY-` all of a key's. */
export const mapOfLists: Reader = {
  ...anyLists,
  async read(texts, given) {
    const lists = Object(await anyLists.read(texts, given))
    const isEmptied = ([key]: Pair) => !Object.hasOwn(lists, key) && !texts.includes(`${key}-`)
    if (given.isLimit && entriesOf(given.current).some(isEmptied)) throw liftsLimit(given)
    return Object.keys(lists).length > 0 ? lists : undefined
  },
}
