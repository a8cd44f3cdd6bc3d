import type { V1PodSpec } from '@kubernetes/client-node/dist/gen/models/V1PodSpec.js'
import type { V1PodStatus } from '@kubernetes/client-node/dist/gen/models/V1PodStatus.js'
import type { Stored } from '../kube/collection.ts'
import type { Condition } from '../kube/objects.ts'
import { oneLine } from '../lib/text.ts'
import type { Cluster } from './cluster.ts'

export interface Pod extends Stored {
  spec: V1PodSpec
  status?: Pick<V1PodStatus, 'phase' | 'message' | 'containerStatuses' | 'initContainerStatuses'> & {
    conditions?: Condition[]
  }
}

export const podsIn = (cluster: Cluster, namespace: string) =>
  cluster.of<Pod>({ apiVersion: 'v1', kind: 'Pod', path: `/api/v1/namespaces/${namespace}/pods` })

export const stateOf = (pod: Pod | undefined) => pod?.status?.containerStatuses?.[0]?.state

/** What the container left as its termination message. */
export const lastWords = (pod: Pod) => oneLine(stateOf(pod)?.terminated?.message?.trim() ?? '').slice(-400)

/** Deletes a pod without waiting for its kubelet. */
export const forceOut = (cluster: Cluster, namespace: string, name: string) =>
  cluster.call({
    method: 'DELETE',
    path: `${podsIn(cluster, namespace).path}/${name}`,
    query: { gracePeriodSeconds: '0' },
    tolerate: [404],
  })
