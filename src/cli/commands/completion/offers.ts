// What may come next on a command line. It is read from the commands' own definitions, and names from the cluster.
import { homedir } from 'node:os'
import type { Command, Option } from 'commander'
import { split } from 'shlex'
import { type Api, allPages, openApi } from '../../api.ts'
import type { ApiOptions } from '../../options.ts'

export interface Offer {
  word: string
  description?: string
}

type Lookup = (api: Api) => Promise<Offer[]>

const grants: Lookup = async (api) =>
  (await allPages(api.listGrants)).map(({ name, state }) => ({ word: name, description: state }))
const nodes: Lookup = async (api) => (await allPages(api.listNodes)).map(({ name }) => ({ word: name }))
const evicted: Lookup = async (api) => (await api.listEvictions()).items.map(({ name }) => ({ word: name }))
const joins: Lookup = async (api) => (await allPages(api.listJoins)).map(({ nodeName }) => ({ word: nodeName }))
const tokens: Lookup = async (api) =>
  (await allPages(api.listTokens)).map(({ id, state }) => ({ word: id, description: state }))

/** By flag, or by the command that takes the name as its argument. The most exact entry counts. */
const LOOKUPS: Record<string, Lookup | undefined> = {
  '--grant': grants,
  '--like': grants,
  '--node': joins,
  grant: grants,
  'grant create': undefined,
  'user-data': grants,
  node: nodes,
  'node readmit': evicted,
  join: joins,
  'token revoke': tokens,
}

const CHOOSING_THE_CLUSTER = ['--kubeconfig', '--context', '--server', '--server-ca', '--cluster']

interface Position {
  command: Command
  /** The names of the command and of those above it. */
  path: string[]
  argumentCount: number
  /** The flag whose value comes next. */
  flag?: string
  cluster: ApiOptions
}

const optionOf = (command: Command, flag: string): Option | undefined =>
  command.options.find(({ long, short }) => flag === long || flag === short)

const flagAndValue = (word: string) => /^(--[^=]+)=(.*)/s.exec(word)?.slice(1)

/** Adds a top-level command's flags and subcommands. */
export type Load = (command: Command) => Promise<void>

async function positionAfter(program: Command, load: Load, words: string[]): Promise<Position> {
  const at: Position = { command: program, path: [], argumentCount: 0, cluster: {} }
  for (const word of words.flatMap((one) => flagAndValue(one) ?? one)) {
    const subcommand = at.command.commands.find((one) => one.name() === word)
    if (at.flag) {
      const key = at.flag === '--server-ca' ? 'serverCa' : at.flag.slice(2)
      if (CHOOSING_THE_CLUSTER.includes(at.flag))
        at.cluster = { ...at.cluster, [key]: word.replace(/^~\//, `${homedir()}/`) }
      at.flag = undefined
    } else if (word.startsWith('-')) {
      if (CHOOSING_THE_CLUSTER.includes(word) || optionOf(at.command, word)?.required) at.flag = word
    } else if (subcommand) {
      // A top-level command is empty until it is loaded. The one that is running has been.
      if (at.command === program && word !== 'completion') await load(subcommand)
      at.command = subcommand
      at.path.push(word)
    } else at.argumentCount++
  }
  return at
}

async function valuesOf(choices: string[] | undefined, keys: string[], cluster: ApiOptions): Promise<Offer[]> {
  if (choices) return choices.map((word) => ({ word }))
  const lookUp = LOOKUPS[keys.find((key) => Object.hasOwn(LOOKUPS, key)) ?? '']
  const found = lookUp ? await lookUp(await openApi(cluster)) : []
  // bash puts a word on the command line as it is, so only plain names are offered.
  return [...new Map(found.map((offer) => [offer.word, offer])).values()].filter(({ word }) => /^\w[\w.-]*$/.test(word))
}

async function candidates({ command, path, argumentCount, flag, cluster }: Position, begun: string): Promise<Offer[]> {
  if (flag) return valuesOf(optionOf(command, flag)?.argChoices, [flag], cluster)
  if (begun.startsWith('-'))
    return [
      ...command.options.flatMap(({ long, hidden, description }) =>
        long && !hidden ? { word: long, description } : [],
      ),
      { word: '--help' },
    ]
  if (command.commands.length > 0)
    return command.commands.map((one) => ({ word: one.name(), description: one.description() }))
  const argument = command.registeredArguments.find(({ variadic }, index) => variadic || index === argumentCount)
  return argument ? valuesOf(argument.argChoices, [path.join(' '), path[0] ?? ''], cluster) : []
}

/** `line` ends at the cursor. */
export async function offersFor(program: Command, load: Load, line: string): Promise<Offer[]> {
  // The added letter keeps the last word from vanishing when it is still empty.
  const [, ...words] = split(`${line}x`)
  const last = words.pop()?.slice(0, -1) ?? ''
  const [flag, begun = last] = flagAndValue(last) ?? []
  const offers = await candidates(await positionAfter(program, load, flag ? [...words, flag] : words), begun)
  return offers
    .filter(({ word }) => word.startsWith(begun))
    .map((offer) => (flag ? { ...offer, word: `${flag}=${offer.word}` } : offer))
}
