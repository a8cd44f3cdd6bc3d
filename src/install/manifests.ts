import type { Settings } from '../cluster/settings.ts'
import { GrantSpec } from '../distributions/grant-spec.ts'
import { DISTRIBUTIONS } from '../distributions/table.ts'
import type { Distribution, Implied } from '../distributions/types.ts'
import type { Manifest } from '../kube/objects.ts'
import { acceptedKeyPolicies } from '../manifests/accepted-keys.ts'
import { allowedIn, CAPABILITIES } from '../manifests/capabilities.ts'
import { customResourceDefinitions } from '../manifests/crds.ts'
import { csrPolicies } from '../manifests/csrs.ts'
import { evictionPolicies, kubeletPolicies } from '../manifests/eviction.ts'
import { confinementPolicies } from '../manifests/policies.ts'
import { ACCOUNTS, adminRights, pinnedRights, serviceRights } from '../manifests/rbac.ts'
import { usePolicies } from '../manifests/use.ts'
import { CONTROL_PLANE_GROUP, LABEL, NAMESPACE, PINNED_GROUP, SETTINGS_CONFIG_MAP } from '../model/names.ts'

export interface ManifestOptions {
  settings: Settings
  /** Adds what this distribution needs. */
  distribution?: Distribution
  implied?: Implied
  kubernetesVersion?: string
  /** Leaves out the admission policies, for clusters before 1.30. */
  unconfined?: boolean
}

export const isPolicy = ({ kind }: Manifest) => kind.startsWith('ValidatingAdmissionPolicy')

export const isSettings = ({ kind, metadata }: Manifest) =>
  kind === 'ConfigMap' && metadata.name === SETTINGS_CONFIG_MAP

/** What the distribution and the allowed capabilities add. */
const extrasFor = ({ settings, implied, distribution, kubernetesVersion }: ManifestOptions) => [
  ...(distribution?.manifests?.({ ...implied?.settings, ...settings }, kubernetesVersion) ?? []),
  ...allowedIn(settings).flatMap((name): Manifest[] => CAPABILITIES[name].manifests),
]

/** Every admission policy and its binding. */
export function policiesFor(options: ManifestOptions): Manifest[] {
  return [
    ...confinementPolicies(
      [[PINNED_GROUP], [PINNED_GROUP, CONTROL_PLANE_GROUP], ...DISTRIBUTIONS.map(({ classic }) => classic.groups)],
      allowedIn(options.settings),
    ),
    ...evictionPolicies(),
    ...kubeletPolicies(),
    ...csrPolicies(),
    ...acceptedKeyPolicies(),
    ...usePolicies(GrantSpec),
    ...extrasFor(options).filter(isPolicy),
  ]
}

/**
 * All that `install` applies, in order: the service's rights come after the policies that confine them. Run-time state
 * is in none of it, so applying it again undoes nothing.
 */
export function manifestsFor(options: ManifestOptions): Manifest[] {
  const { settings, unconfined } = options
  const all: Manifest[] = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } },
    ...customResourceDefinitions(GrantSpec),
    ...(unconfined ? [] : policiesFor(options)),
    ...ACCOUNTS.map((name) => ({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name, namespace: NAMESPACE },
      automountServiceAccountToken: false,
    })),
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: SETTINGS_CONFIG_MAP, namespace: NAMESPACE },
      data: settings,
    },
    ...serviceRights(),
    ...pinnedRights(),
    ...adminRights(),
    ...extrasFor(options).filter((manifest) => !isPolicy(manifest)),
  ]
  return all.map((manifest) => ({
    ...manifest,
    metadata: { ...manifest.metadata, labels: { ...manifest.metadata.labels, [LABEL.installed]: 'true' } },
  }))
}
