import type { Pass } from '../auth/passes.ts'
import type { GrantSpec, GrantStatus } from '../model/grant.ts'
import { nameOfReference, referencesIn } from '../model/secrets.ts'
import { exposedBy } from '../proofs/table.ts'

const present = (lines: (string | false | undefined | 0)[]) => lines.filter((line) => typeof line === 'string')

/** What stands between the holder of a pass and a node certificate. */
export const limitsOf = (spec: GrantSpec, { instance }: Pass) =>
  present([
    spec.allowedSources && `an address in ${spec.allowedSources.join(', ')}`,
    spec.proof && "its platform's proof of identity",
    spec.approval === 'manual' && "an admin's approval",
    (spec.nodeName ?? spec.nodeNamePattern) && `the name ${spec.nodeName ?? spec.nodeNamePattern}`,
    spec.singleUse || instance ? 'to be the first to use it' : spec.maxNodes && `one of ${spec.maxNodes} places`,
  ])

/** Where in a grant a secret may have been. It never gives the values. */
export const exposureOf = (spec: GrantSpec, { forgotten }: GrantStatus = {}) =>
  present([
    spec.role === 'control-plane' &&
      "the cluster's keys, and so cluster-admin for good, if the holder passed the grant's checks: this grant joins control-plane nodes",
    spec.proxy &&
      !spec.proxy.passwordFrom &&
      /^https?:\/\/[^/]*@/.test(spec.proxy.url) &&
      "the proxy's user name and password",
    ...(spec.files ?? []).map(({ path, contentFrom }) => !contentFrom && `the content of ${path}`),
    ...(spec.env ?? []).map(({ name, valueFrom }) => !valueFrom && `the variable ${name}`),
    ...new Set(
      referencesIn(spec).map(
        (one) => `the Secret value ${nameOfReference(one)}, if the holder passed the grant's checks`,
      ),
    ),
    forgotten &&
      `the grant's Secret values to ${forgotten.machines} more machines than are listed, whose records were dropped by ${forgotten.at}. The service's log names each under join.forget`,
    spec.preJoin?.length && 'the preJoin commands',
    spec.postJoin?.length && 'the postJoin commands',
    spec.onFailure?.command && 'the onFailure command',
    spec.providerId?.command && 'the providerId command',
    spec.proof && exposedBy(spec.proof),
    spec.kubeletArgs && 'the kubelet flags',
    (spec.registryMirrors ?? spec.repositories) && 'the addresses of mirrors',
    "the rest of the grant's spec, the service's URL, and the cluster's endpoint, version and public CA certificate",
  ])
