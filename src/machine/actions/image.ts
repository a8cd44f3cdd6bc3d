import type { NodeSoftware } from '../../distributions/types.ts'
import { Problem } from '../../lib/problems.ts'
import type { GrantSpec } from '../../model/grant.ts'

const anyoneMayRead = (mode = '0644') => (Number.parseInt(mode, 8) & 0o004) !== 0

/** The part of a grant that an image can hold. What is private or names one machine waits for the join. */
export function forImage(spec: GrantSpec, software: NodeSoftware): GrantSpec {
  if (software.hasOwnKeys)
    throw new Problem(
      'unsupported_cluster',
      `${software.name} makes its keys when it is installed, and all copies of an image would share them. Let each machine install it when it joins.`,
    )
  return {
    ...spec,
    // A grant may skip these steps just because its image has been prepared.
    skipPrepare: false,
    packages: [...(spec.packages ?? []), ...(spec.proof?.tpm ? ['tpm2-tools'] : [])],
    files: spec.files?.filter(({ content, mode }) => content !== undefined && anyoneMayRead(mode)),
    proxy: spec.proxy?.passwordFrom ? undefined : spec.proxy,
    registries: undefined,
    env: undefined,
    proof: undefined,
    onFailure: undefined,
    providerId: undefined,
  }
}
