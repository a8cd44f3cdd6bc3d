import type { KubeNode } from '../kube/objects.ts'
import { labelTexts, taintTexts } from '../model/labels.ts'
import type { ExpectedNode } from '../model/node-facts.ts'

/** A Node's settings, as the kubelet's flags spell them. */
export const settingsOf = ({ metadata, spec, status }: KubeNode) => ({
  labels: labelTexts(metadata.labels),
  taints: taintTexts(spec?.taints),
  addresses: (status?.addresses ?? []).flatMap(({ type, address }) => (type === 'InternalIP' ? address : [])),
  providerId: spec?.providerID,
})

/** How the Node differs from what its machine was given, by the name of the kubelet's flag that should have set it. */
export function compareNode(node: KubeNode, expected: ExpectedNode): Record<string, string> {
  const { labels, taints, addresses, providerId = '' } = settingsOf(node)
  const missing = (wanted: string[] = [], present: string[]) => wanted.find((item) => !present.includes(item))
  const label = missing(labelTexts(expected.labels), labels)
  const taint = missing(taintTexts(expected.taints), taints)
  return {
    ...(label && { 'node-labels': `it lacks the label ${label}` }),
    ...(taint && { 'register-with-taints': `it lacks the taint ${taint}` }),
    ...(expected.providerId &&
      expected.providerId !== providerId && {
        'provider-id': `its provider id is "${providerId}", not ${expected.providerId}`,
      }),
    ...(missing(expected.addresses, addresses) && {
      'node-ip': `its address is "${addresses}", not ${expected.addresses}`,
    }),
  }
}
