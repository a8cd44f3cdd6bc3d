// One node's settings as typed data, and the forms that several kinds of node software write them in.
import { stringify } from 'yaml'
import type { GrantSpec } from '../model/grant.ts'
import { labelTexts, type Taint, taintTexts } from '../model/labels.ts'
import type { NodeFacts } from '../model/node-facts.ts'

/** The kubelet's flags, by name without "--". */
export type Flags = Record<string, string>

/** Texts by name. The script knows where each belongs. */
export type NodeFiles = Record<string, string>

export interface NodePlan {
  name: string
  addresses: string[]
  /** Those that the kubelet registers with. */
  labels: Record<string, string>
  taints: Taint[]
  /** The provider id and the grant's flags, but not the name, the addresses, the labels or the taints. */
  flags: Flags
  facts: NodeFacts
  spec: GrantSpec
}

export const grantFlags = (spec: GrantSpec): Flags => ({
  ...(spec.externalCloudProvider && { 'cloud-provider': 'external' }),
  ...(spec.keepSwap && { 'fail-swap-on': 'false' }),
  ...(spec.servingCertificates && { 'rotate-server-certificates': 'true' }),
  ...spec.kubeletArgs,
})

/** The flags that say which node this is. */
export const identityFlags = ({ name, addresses }: NodePlan): Flags => ({
  'hostname-override': name,
  // A node that joined by other means may leave its address to the kubelet.
  ...(addresses.length > 0 && { 'node-ip': addresses.join(',') }),
})

export const labelFlags = ({ labels }: NodePlan): Flags => ({ 'node-labels': labelTexts(labels).join(',') })

export const taintFlags = ({ taints }: NodePlan): Flags =>
  taints.length > 0 ? { 'register-with-taints': taintTexts(taints).join(',') } : {}

/** The first minor version whose kubelet reads drop-ins without being told that they are an experiment. */
export const DROP_INS_FROM = 30

/** Makes the kubelet read the drop-in that holds the grant's kubeletConfig. */
export const dropInFlags = ({ spec, facts }: NodePlan): Flags =>
  spec.kubeletConfig && facts.configDirectory ? { 'config-dir': facts.configDirectory } : {}

/** No flag's value has a space or a quote, so each is one word wherever it goes. */
export const flagWords = (flags: Flags, prefix = '--') =>
  Object.entries(flags).map(([name, value]) => `${prefix}${name}=${value}`)

/** For systemd, in whose units "%" starts a specifier. */
export const forUnit = (text: string) => text.replaceAll('%', '%%')

/** Every text is in double quotes, so no YAML parser can take one for a number or a switch. */
export const yamlOf = (value: object) =>
  stringify(value, {
    compat: 'yaml-1.1',
    defaultStringType: 'QUOTE_DOUBLE',
    defaultKeyType: 'PLAIN',
    doubleQuotedAsJSON: true,
    lineWidth: 0,
  })
