import { readOutlooks, specInUse } from '../../grants/outlook.ts'
import { autoscalingFaults, isAutoscaled, POOL_SIZE } from '../../model/autoscaling.ts'
import { type Check, orElse, warning } from '../finding.ts'

export const checkAutoscaling: Check = async ({ cluster }) => {
  const pools = (await cluster.grants.list()).flatMap((grant) => {
    const [{ name, annotations }, spec] = [grant.metadata, specInUse(grant)]
    return spec && isAutoscaled(annotations, spec) ? { name, spec, size: Number(annotations?.[POOL_SIZE]) || 1 } : []
  })
  if (pools.length === 0) return []
  const outlooks = await readOutlooks(cluster)
  const faults = pools.flatMap(({ name, spec, size }) => {
    const nodes = (spec.maxNodes ?? 0) - (outlooks.find((one) => one.name === name)?.freePlaces ?? 0)
    return autoscalingFaults(name, spec, Math.max(size, nodes)).map(({ detail, fix }) => warning(detail, fix))
  })
  return orElse(faults, 'The grants that autoscalers use have room for a replacement.')
}
