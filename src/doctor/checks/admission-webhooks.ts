// A policy engine's pods may need a worker. If its webhook must admit kubejoin's records, no worker can then join.
import type { V1LabelSelector, V1ValidatingWebhook } from '@kubernetes/client-node'
import type { Cluster } from '../../cluster/cluster.ts'
import type { Stored } from '../../kube/collection.ts'
import { GROUP, NAMESPACE, OURS, VERSION } from '../../model/names.ts'
import { type Check, orElse, warning } from '../finding.ts'

type Webhook = V1ValidatingWebhook
type Labels = Record<string, string>

/** What a join writes, by namespace, as GROUP/VERSION/RESOURCE. */
const WRITES = {
  [NAMESPACE]: [`${GROUP}/${VERSION}/nodejoins`, 'coordination.k8s.io/v1/leases', '/v1/secrets'],
  'kube-system': ['/v1/secrets'],
}

function selects({ matchLabels = {}, matchExpressions = [] }: V1LabelSelector = {}, labels: Labels): boolean {
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In', values: [value] }))
  return [...equalities, ...matchExpressions].every(({ key, operator, values }) => {
    const value = labels[key]
    const found = value !== undefined && (operator.endsWith('In') ? Boolean(values?.includes(value)) : true)
    return found === (operator === 'In' || operator === 'Exists')
  })
}

const hasAny = (list: string[] = [], ...wanted: string[]) => list.some((one) => one === '*' || wanted.includes(one))

const covers = ({ rules = [] }: Webhook, [group = '', version = '', resource = '']: string[]) =>
  rules.some(
    ({ scope, operations, apiGroups, apiVersions, resources }) =>
      scope !== 'Cluster' &&
      hasAny(operations, 'CREATE', 'UPDATE') &&
      hasAny(apiGroups, group) &&
      hasAny(apiVersions, version) &&
      hasAny(resources, resource, '*/*'),
  )

/** A webhook with a URL runs outside the cluster. A condition that names kubejoin is taken for an exemption. */
const blocksWhileDown = (webhook: Webhook, { labels, writes }: { labels: Labels; writes: string[] }) =>
  webhook.failurePolicy !== 'Ignore' &&
  webhook.clientConfig.service !== undefined &&
  writes.some((write) => covers(webhook, write.split('/'))) &&
  selects(webhook.namespaceSelector, labels) &&
  selects(webhook.objectSelector, OURS) &&
  !webhook.matchConditions?.some(({ expression }) => expression.includes(NAMESPACE))

async function listWebhooks(cluster: Cluster, kind: string) {
  const apiVersion = 'admissionregistration.k8s.io/v1'
  const path = `/apis/${apiVersion}/${kind.toLowerCase()}s`
  const all = await cluster.of<Stored & { webhooks?: Webhook[] }>({ apiVersion, kind, path }).list()
  return all.flatMap(({ metadata, webhooks = [] }) =>
    webhooks.map((webhook) => ({ webhook, owner: `${kind} ${metadata.name}` })),
  )
}

export const checkAdmissionWebhooks: Check = async ({ cluster }) => {
  const namespaces = cluster.of<Stored>({ apiVersion: 'v1', kind: 'Namespace', path: '/api/v1/namespaces' })
  const readPlace = async ([name, writes]: [string, string[]]) => ({
    labels: (await namespaces.get(name))?.metadata.labels ?? {},
    writes,
  })
  const [places, ...lists] = await Promise.all([
    Promise.all(Object.entries(WRITES).map(readPlace)),
    listWebhooks(cluster, 'ValidatingWebhookConfiguration'),
    listWebhooks(cluster, 'MutatingWebhookConfiguration'),
  ])
  const blocking = lists.flat().filter(({ webhook }) => places.some((place) => blocksWhileDown(webhook, place)))
  return orElse(
    blocking.map(({ webhook, owner }) =>
      warning(
        `Webhook ${webhook.name} of ${owner} fails closed, and covers kubejoin's records or tokens${webhook.matchConditions?.length ? ', unless its matchConditions exempt them' : ''}. While its pods are down no machine can join, even one that they need.`,
        `Exempt their namespaces in the settings of the tool that owns it. Its namespaceSelector needs: {key: kubernetes.io/metadata.name, operator: NotIn, values: [${Object.keys(WRITES).join(', ')}]}`,
      ),
    ),
    "No webhook in the cluster can block kubejoin's records by being down.",
  )
}
