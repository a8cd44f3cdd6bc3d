// An RKE2 server gives the certificate of this user to every join token and node, and RKE2's RBAC lets the user create a
// token for any ServiceAccount. Only the network plugins of Windows nodes do that.
import * as z from 'zod'
import type { Cluster } from '../../cluster/cluster.ts'
import type { Settings } from '../../cluster/settings.ts'
import type { Manifest } from '../../kube/objects.ts'
import { someOf } from '../../lib/text.ts'
import { confine } from '../../manifests/builders.ts'
import { ownSettings } from '../settings.ts'
import type { Implied } from '../types.ts'

export const CONTROLLER_USER = 'system:rke2-controller'
export const TOKENS_POLICY = 'kubejoin-rke2-tokens'
export const TOKENS_RISK = 'every worker and join token can get a token for any ServiceAccount, even after an eviction'

export const settingFields = {
  rke2ControllerTokens: z
    .enum(['refuse', 'allow'], 'must be refuse or allow')
    .describe("Whether workers' controller user may get ServiceAccount tokens. By default, only beside Windows Nodes."),
}

export const statedChoice = (settings: Settings) => ownSettings(settingFields, settings).rke2ControllerTokens

export const listWindowsNodes = async (cluster: Cluster) =>
  (await cluster.nodes.list({ labels: 'kubernetes.io/os=windows', metadataOnly: true })).map(
    ({ metadata }) => metadata.name,
  )

/** A node sets that label itself, so the warning names the Nodes for the admin to recognise. */
export const describeWindowsException = (nodes: string[]) =>
  `The cluster has Windows Nodes (${someOf(nodes)}), whose networks need ServiceAccount tokens. So ${TOKENS_RISK}.`

export const REFUSE_TOKENS =
  'If they are not really Windows machines, run: kubejoin install --set rke2ControllerTokens=refuse'

export async function allowForWindows(cluster: Cluster, settings: Settings): Promise<Implied | undefined> {
  const nodes = statedChoice(settings) ? [] : await listWindowsNodes(cluster)
  if (nodes.length === 0) return undefined
  return { settings: { rke2ControllerTokens: 'allow' }, warning: `${describeWindowsException(nodes)} ${REFUSE_TOKENS}` }
}

export const controllerPolicies = (settings: Settings): Manifest[] =>
  statedChoice(settings) === 'allow'
    ? []
    : confine(
        { name: 'controller', expression: `request.userInfo.username == "${CONTROLLER_USER}"` },
        {
          name: TOKENS_POLICY,
          resources: ['serviceaccounts/token'],
          operations: ['CREATE'],
          validations: [
            {
              expression: 'false',
              message:
                "RKE2's workers may not get ServiceAccount tokens as this user. After adding a Windows node, run kubejoin install again",
            },
          ],
        },
      )
