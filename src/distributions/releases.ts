// For software that is published as files of a GitHub release.

import * as z from 'zod'
import { type Facts, minorOf } from '../cluster/facts.ts'
import { urlField } from '../lib/fields.ts'
import { flag, joinField, type ValuesOf } from '../lib/grant-field.ts'
import { Problem } from '../lib/problems.ts'
import type { GrantSpec } from '../model/grant.ts'

/** The fields of a grant that k3s, RKE2, k0s and Talos share. */
export const releaseFields = {
  softwareVersion: joinField(
    z
      .string()
      .regex(/^v1\.\d{1,3}\.\d{1,3}(-[a-z0-9.]{1,16})?\+[a-z0-9.]{1,16}$/, 'must be a release, such as v1.34.1+k0s.1')
      .optional()
      .describe("The release of k3s, RKE2 or k0s to install. By default, the cluster's."),
    flag('--software-version <release>', "the release of k3s, RKE2 or k0s, if not the cluster's"),
  ),
  releaseMirror: joinField(
    urlField()
      .refine((url) => url.startsWith('https:'), 'must be https, as checksums come from it too')
      .optional()
      .describe('Stands in for https://github.com when downloading k3s, RKE2, k0s and CNI plugins.'),
    flag('--release-mirror <url>', 'a mirror of the releases of k3s, RKE2, k0s and CNI plugins'),
  ),
}
type ReleaseSpec = GrantSpec & ValuesOf<typeof releaseFields>

export const releaseMirror = (spec: ReleaseSpec) => spec.releaseMirror?.replace(/\/+$/, '') ?? 'https://github.com'

/** GitHub redirects downloads to another host, which a firewall must allow too. */
export const releaseEgress = (spec: ReleaseSpec) =>
  spec.releaseMirror ? [spec.releaseMirror] : ['https://github.com', 'https://release-assets.githubusercontent.com']

/** The release to install: the grant's, if it suits the cluster, or else `usual`. */
export function chooseRelease(program: string, usual: string, facts: Facts, { softwareVersion }: ReleaseSpec): string {
  if (!softwareVersion) return usual
  if (softwareVersion.includes(`+${program}`) && minorOf(softwareVersion) === minorOf(facts.kubernetesVersion))
    return softwareVersion
  throw new Problem(
    'unsupported_cluster',
    `The grant's softwareVersion, ${softwareVersion}, is not a release of ${program} for Kubernetes 1.${minorOf(facts.kubernetesVersion)}. Change it, or remove it to get ${usual}.`,
  )
}
