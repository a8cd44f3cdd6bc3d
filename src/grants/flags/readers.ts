// Turns the text of a flag into the value of a grant's field.
import { isAddress } from '../../lib/addresses.ts'
import { checkDuration, keyAndValue } from '../../lib/flag-text.ts'
import { certificatesIn, nameOfFile } from '../../lib/given-files.ts'
import type { FlagValue } from '../../lib/grant-field.ts'
import { Problem, UsageError } from '../../lib/problems.ts'
import { decodeText, UNDECODED } from '../../lib/saved-text.ts'
import { parseDuration, timestamp } from '../../lib/time.ts'
import { SECRETS_NAMESPACE } from '../../model/secrets.ts'
import { type Given, listBy, listOf, mapOf, mapOfLists, pair, type Reader } from './collections.ts'
import { kubeletConfigFile, kubeletSetting } from './kubelet-config.ts'
import { asTime } from './spec.ts'

const one = (read: (text: string, given: Given) => unknown, check?: Reader['check']): Reader => ({
  check,
  read: ([text = ''], given) => read(text, given),
})

function wholeNumber(text: string): string {
  if (/^\d+$/.test(text)) return text
  throw new UsageError('Give a whole number.')
}

const asRange = (text: string) => (isAddress(text) ? `${text}/${text.includes(':') ? 128 : 32}` : text)

const MAX_FILE_BYTES = 256 * 1024

async function readForMachines(path: string, { readFile }: Given): Promise<string> {
  const text = decodeText(await readFile(path, MAX_FILE_BYTES), nameOfFile(path))
  if (!text.includes(UNDECODED)) return text
  throw new Problem(
    'invalid_request',
    `Cannot read ${path} (it is not Unicode text). Name a text file of up to 64 KiB.`,
  )
}

const readCertificates = async (path: string, { name, readFile }: Given) =>
  certificatesIn(await readFile(path), path, name)

function pathAndMode(target: string) {
  const [, path, mode] = /^(.*?)(?::(\d+))?$/s.exec(target) ?? []
  return { path, ...(mode && { mode }) }
}

async function hostFile(text: string, given: Given) {
  const [target, source] = keyAndValue(text, '--write-file PATH[:MODE]=LOCAL_FILE')
  return { ...pathAndMode(target), content: await readForMachines(source, given) }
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
  timeFromNow: one((text) => timestamp(Date.now() + parseDuration(text)), checkDuration),
  file: one(readForMachines),
  keySetFile: one(async (path, { readFile }) => decodeText(await readFile(path, 128 * 1024), nameOfFile(path))),
  secretRef: one((text, { name }) => secretRef(text, `${name} SECRET/KEY`)),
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
  certificates: listOf(readCertificates),
  ranges: listOf(asRange, WITH_COMMAS),
  families: listOf((family) => family.replace(/^(ipv)?(?=[46]$)/i, 'IPv'), WITH_COMMAS),
  pairs: mapOf(pair),
  kubeletArgs: mapOf(pair, { split: (text) => [text.replace(/^--/, '')] }),
  kubeletConfig: mapOf(kubeletSetting),
  kubeletConfigFile: { read: kubeletConfigFile },
  valuesByKey: mapOfLists,
  certificatesByKey: mapOf(async (text, given) => {
    const [key, path] = pair(text, given)
    return [key, await readCertificates(path, given)]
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
