import * as z from 'zod'
import { urlField } from '../../lib/fields.ts'
import { flag, joinField, type ValuesOf } from '../../lib/grant-field.ts'
import type { GrantSpec } from '../../model/grant.ts'

const Snap = z
  .strictObject({
    channel: z
      .string()
      .regex(
        /^1\.\d{1,3}(-strict)?\/(stable|candidate|beta|edge)$/,
        'must be the channel of one version, such as 1.34/stable or 1.34-strict/stable',
      )
      .optional()
      .describe("By default, the stable channel of the cluster's version."),
    storeProxy: z
      .strictObject({
        url: urlField().describe('Its address, http or https.'),
        id: z
          .string()
          .regex(/^[\w-]{1,64}$/, 'must be the id that the store proxy shows in its status')
          .describe('Its store id.'),
      })
      .optional()
      .describe('A Snap Store Proxy to install from.'),
  })
  .describe('Where the MicroK8s snap comes from.')

/** The fields of a grant that only MicroK8s reads. */
export const microk8sFields = {
  snap: joinField(
    Snap.optional(),
    flag('--snap-channel <channel>', "MicroK8s's channel, such as 1.34/stable", { path: 'channel' }),
    flag('--snap-store-proxy <url>', 'a Snap Store Proxy', { path: 'storeProxy.url', essential: true }),
    flag('--snap-store-id <id>', "that proxy's store id", { path: 'storeProxy.id' }),
  ),
}
export type Microk8sSpec = GrantSpec & ValuesOf<typeof microk8sFields>
