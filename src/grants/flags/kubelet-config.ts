// A kubelet's settings are not all text, so their flags read YAML as a grant's file does.

import { nameOfFile } from '../../lib/given-files.ts'
import { isMap } from '../../lib/is-map.ts'
import { Problem } from '../../lib/problems.ts'
import { decodeText } from '../../lib/saved-text.ts'
import { readDocuments } from '../../lib/yaml-documents.ts'
import { OURS } from '../../model/kubelet-config.ts'
import { type Given, pair } from './collections.ts'
import { typedSpec } from './from-file.ts'

const typed = (kubeletConfig: object) => Object(typedSpec({ kubeletConfig })).kubeletConfig

export function kubeletSetting(text: string, given: Given): [string, unknown] {
  const [name, yaml] = pair(text, given)
  const [value = ''] = readDocuments(yaml, `${given.name} ${name}`)
  return [name, typed({ [name]: value })[name]]
}

/** The file's settings, laid over those that the grant has. */
export async function kubeletConfigFile([path = '']: string[], { current, readFile }: Given): Promise<object> {
  const text = decodeText(await readFile(path, 64 * 1024), nameOfFile(path))
  const [settings, ...more] = readDocuments(text, nameOfFile(path))
  if (!isMap(settings) || more.length > 0)
    throw new Problem('invalid_request', `${nameOfFile(path)} must hold one KubeletConfiguration, and nothing else.`)
  // A setting that is left empty means the default, as it does to the kubelet. kubeadm writes some of ours so.
  const given = Object.entries(settings).filter(([name, value]) => value !== null && !(value === '' && OURS.has(name)))
  return { ...Object(current), ...typed(Object.fromEntries(given)) }
}
