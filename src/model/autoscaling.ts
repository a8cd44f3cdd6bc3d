// What keeps a grant from working with an autoscaler, which makes any number of machines with nobody watching.
import type { GrantSpec } from './grant.ts'
import { GROUP } from './names.ts'

/** An annotation of a grant: the most machines that its autoscaler will keep. */
export const POOL_SIZE = `${GROUP}/pool-size`

/** Whether the grant shows that an autoscaler uses it. */
export const isAutoscaled = (annotations: Record<string, string> = {}, { labels = {}, taints = [] }: GrantSpec) =>
  POOL_SIZE in annotations ||
  [...Object.keys(labels), ...taints.map(({ key }) => key)].some((key) =>
    /^(hcloud\/node-group$|karpenter\.sh\/)/.test(key),
  )

/** `poolSize` is the most machines that the autoscaler will keep, or how many it has now. */
export function autoscalingFaults(name: string, spec: GrantSpec, poolSize = 1) {
  const fault = (what: string, fix: string) => ({
    detail: `Grant "${name}" cannot work with an autoscaler: ${what}.`,
    fix,
  })
  const remove = (field: string) => `Remove ${field} with: kubejoin grant edit ${name}`
  return [
    spec.singleUse && fault('it joins only one machine', remove('singleUse')),
    spec.nodeName && fault('all its machines get the same name', remove('nodeName')),
    spec.inventory && fault('new machines are not in its inventory', remove('inventory')),
    spec.approval === 'manual' &&
      fault('each machine waits for an admin, and is given up after 15 minutes', remove('approval')),
    (spec.maxNodes ?? Number.POSITIVE_INFINITY) <= poolSize &&
      fault(
        `with ${poolSize} in the pool, its cap of ${spec.maxNodes} leaves no room for a replacement`,
        `Raise the cap: kubejoin grant edit ${name} --max-nodes ${poolSize + 1}`,
      ),
  ].filter((one) => typeof one === 'object')
}
