// Turns the text of a flag into the value of a grant's field.
import { readFile, stat } from 'node:fs/promises'
import { isIP } from 'node:net'
import { InvalidArgumentError } from 'commander'
import type { FlagValue } from '../../lib/grant-field.ts'
import { messageOf, Problem } from '../../lib/problems.ts'
import { decodeText, UNDECODED } from '../../lib/saved-text.ts'
import { parseDuration, timestamp } from '../../lib/time.ts'
import { SECRETS_NAMESPACE } from '../../model/secrets.ts'
import { UsageError } from '../io/exit.ts'
import { readCertificates, readText } from '../io/files.ts'
import { duration, keyAndValue } from '../options.ts'
import { type Given, listBy, listOf, mapOf, mapOfLists, pair, type Reader } from './collections.ts'
import { kubeletConfigFile, kubeletSetting } from './kubelet-config.ts'
import { asTime } from './spec.ts'

const one = (read: (text: string) => unknown, check?: Reader['check']): Reader => ({
  check,
  read: ([text = '']) => read(text),
})

function wholeNumber(text: string): string {
  if (/^\d+$/.test(text)) return text
  throw new InvalidArgumentError('Give a whole number.')
}

const asRange = (text: string) => (isIP(text) ? `${text}/${isIP(text) === 4 ? 32 : 128}` : text)

const MAX_FILE_BYTES = 256 * 1024

async function readForMachines(path: string): Promise<string> {
  try {
    const file = await stat(path)
    if (file.isCharacterDevice() || file.size > MAX_FILE_BYTES) throw new Error('it is larger than a grant can hold')
    const text = decodeText(await readFile(path), 'it')
    if (text.includes(UNDECODED)) throw new Error('it is not Unicode text')
    return text
  } catch (error) {
    throw new Problem('invalid_request', `Cannot read ${path} (${messageOf(error)}). Name a text file of up to 64 KiB.`)
  }
}

function pathAndMode(target: string) {
  const [, path, mode] = /^(.*?)(?::(\d+))?$/s.exec(target) ?? []
  return { path, ...(mode && { mode }) }
}

async function hostFile(text: string) {
  const [target, source] = keyAndValue(text, '--write-file PATH[:MODE]=LOCAL_FILE')
  return { ...pathAndMode(target), content: await readForMachines(source) }
}

// The errors do not quote the text, in case it is the password itself.
function secretRef(text: string, usage: string) {
  const [, name, key] = /^([^/]+)\/([^/]+)$/.exec(text) ?? []
  if (name && key) return { secretKeyRef: { name, key } }
  throw new UsageError(`Write it as ${usage}, which names a Secret in namespace ${SECRETS_NAMESPACE} and a key in it.`)
}

/** For a flag whose values are `LEFT=SECRET/KEY`. */
function fromSecret(text: string, usage: string) {
  const at = text.lastIndexOf('=')
  return [text.slice(0, at), secretRef(at > 0 ? text.slice(at + 1) : '', usage)] as const
}

function secretFile(text: string, { name }: Given) {
  const [target, contentFrom] = fromSecret(text, `${name} PATH[:MODE]=SECRET/KEY`)
  return { ...pathAndMode(target), contentFrom }
}

function variable(text: string) {
  const [name, value] = keyAndValue(text, '--env NAME=VALUE')
  return { name, value }
}

function secretVariable(text: string) {
  const [name, valueFrom] = fromSecret(text, '--env-from NAME=SECRET/KEY')
  return { name, valueFrom }
}

function login(text: string) {
  const [, host, username, source = ''] = /^([^=]+)=([^:]+):(.*)$/s.exec(text) ?? []
  return { host, username, passwordFrom: secretRef(source, '--registry-login HOST=USER:SECRET/KEY') }
}

function label(text: string): [string, string] {
  const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? []
  if (key && key !== '__proto__') return [key, value]
  throw new UsageError(`--label ${text}: write it as KEY=VALUE, as KEY= for an empty value, or as KEY- to remove it.`)
}

const partsOfTaint = (text: string) => /^([^=:]+)(?:=([^:]*))?(?::(\w+))?$/s.exec(text)?.slice(1) ?? []

function taint(text: string) {
  const [key, value, effect] = partsOfTaint(text)
  if (key && effect) return { key, value: value || undefined, effect }
  throw new UsageError(`--taint ${text}: write it as KEY[=VALUE]:EFFECT, such as gpu=yes:NoSchedule, or as KEY-.`)
}

const asIs = (text: string) => text
const WITH_COMMAS = { split: (text: string) => text.split(',').map((item) => item.trim()) }
// Labels and taints are written as kubectl takes them.
const AS_KUBECTL = { split: (text: string) => text.split(','), lenient: true }

export const READERS: Record<FlagValue, Reader> = {
  text: one(asIs),
  number: one(Number, wholeNumber),
  time: one(asTime),
  timeFromNow: one((text) => timestamp(Date.now() + parseDuration(text)), duration),
  file: one(readForMachines),
  keySetFile: one((path) => readText(path, 128 * 1024)),
  secretRef: { read: ([text = ''], { name }) => secretRef(text, `${name} SECRET/KEY`) },
  // A switch for a map whose keys are all optional.
  present: { read: (_, { current }) => current ?? {} },
  list: listOf(asIs, WITH_COMMAS),
  words: listOf(asIs),
  commands: listOf(asIs, {
    // A command may well end in an option, as in "sh -" or "wget -O-".
    mayBeValue: (text) => /\s-\S*$/.test(text),
    // A command that one line gives twice runs twice, but repeating an edit adds nothing.
    replaces: (command, earlier, { current }) => command === earlier && [current].flat().includes(command),
  }),
  files: listOf(readForMachines),
  certificates: listOf((path, { name }) => readCertificates(path, name)),
  ranges: listOf(asRange, WITH_COMMAS),
  families: listOf((family) => family.replace(/^(ipv)?(?=[46]$)/i, 'IPv'), WITH_COMMAS),
  pairs: mapOf(pair),
  kubeletArgs: mapOf(pair, { split: (text) => [text.replace(/^--/, '')] }),
  kubeletConfig: mapOf(kubeletSetting),
  kubeletConfigFile: { read: kubeletConfigFile },
  valuesByKey: mapOfLists,
  certificatesByKey: mapOf(async (text, given) => {
    const [key, path] = pair(text, given)
    return [key, await readCertificates(path, given.name)]
  }),
  hostFiles: listBy('path', hostFile),
  secretFiles: listBy('path', secretFile),
  variables: listBy('name', variable),
  secretVariables: listBy('name', secretVariable),
  logins: listBy('host', login),
  labels: mapOf(label, AS_KUBECTL),
  taints: listBy('key', taint, {
    ...AS_KUBECTL,
    mayBeValue: () => false,
    named(name) {
      const [key, , effect] = partsOfTaint(name)
      return (one) => one.key === key && (!effect || one.effect === effect)
    },
    replaces: (one, earlier) => one.key === earlier.key && one.effect === earlier.effect,
  }),
}
