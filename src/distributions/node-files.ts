// The service renders a node's configuration, and the script only writes it.
import type { Cluster } from '../cluster/cluster.ts'
import { base64 } from '../lib/shell.ts'
import type { GrantSpec } from '../model/grant.ts'
import { KUBELET_CONFIG_KIND } from '../model/kubelet-config.ts'
import { layOver, type Marks, splitLabels } from '../model/labels.ts'
import { LABEL } from '../model/names.ts'
import type { ExpectedNode, NodeFacts } from '../model/node-facts.ts'
import { grantFlags, type NodeFiles, type NodePlan, yamlOf } from './node-plan.ts'
import type { Credential, Target } from './types.ts'

export interface NodeRequest {
  grant: string
  name: string
  addresses?: string[]
  /** From a proof. It wins over the machine's own. */
  providerId?: string
  /** The machine's inventory entry. */
  entry?: Marks
  facts: NodeFacts
  /** Absent for a node that has joined. */
  credential?: Credential
}

/** Of a machine's own labels, only those count that the grant names. None of those is one that Kubernetes trusts. */
function labelsOf(spec: GrantSpec, { facts, entry }: NodeRequest): Record<string, string> {
  const own = Object.entries(facts.labels ?? {}).filter(([key]) => Object.hasOwn(spec.labelsFrom ?? {}, key))
  return { ...Object.fromEntries(own), ...splitLabels(layOver(spec, entry).labels).byKubelet }
}

export async function nodeFiles(
  cluster: Cluster,
  target: Target,
  spec: GrantSpec,
  request: NodeRequest,
): Promise<NodeFiles> {
  const { name, addresses = [], facts, providerId = facts.providerId } = request
  const labels = labelsOf(spec, request)
  const { taints = [] } = layOver(spec, request.entry)
  const plan: NodePlan = {
    name,
    addresses,
    // This label traces the Node to its grant if the join's record is lost, as when etcd is restored.
    labels: { ...labels, [LABEL.grant]: request.grant },
    taints,
    flags: { ...(providerId && { 'provider-id': providerId }), ...grantFlags(spec) },
    facts,
    spec,
  }
  // Unless someone chose the address, the image's own choice is as good as ours. A cloud controller has the last word.
  const mustKeepAddress = facts.addressChosen && !spec.externalCloudProvider
  const expected: ExpectedNode = { labels, taints, providerId, addresses: mustKeepAddress ? addresses : undefined }
  return {
    ...(await target.software.render(plan, { cluster, facts: target.facts, credential: request.credential })),
    ...(spec.kubeletConfig && { 'kubelet-drop-in': yamlOf({ ...KUBELET_CONFIG_KIND, ...spec.kubeletConfig }) }),
    expected: JSON.stringify(expected),
  }
}

/** The files as lines of a text answer. */
export const fileFields = (files: NodeFiles = {}) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`file.${name}`, base64(text)]))
