// A controller reads its settings from its own k0s.yaml, and the leader applies them to the whole cluster. k0s does not
// publish that file, so the grant has to bring it.
import { parse } from 'yaml'
import * as z from 'zod'
import { textField } from '../../../lib/fields.ts'
import { flag, rejoinField, type ValuesOf } from '../../../lib/grant-field.ts'
import type { GrantSpec } from '../../../model/grant.ts'

const section = <Shape extends z.ZodRawShape>(shape: Shape) => z.looseObject(shape).nullish()
const switchable = section({ enabled: z.boolean().nullish() })

const ClusterConfig = z.looseObject({
  kind: z.literal('ClusterConfig'),
  spec: z.looseObject({
    api: section({ externalAddress: z.string().nullish(), k0sApiPort: z.int().min(1).max(65_535).nullish() }),
    storage: section({
      type: z.string().nullish(),
      etcd: section({}),
      kine: section({ dataSource: z.string().nullish() }),
    }),
    network: section({ controlPlaneLoadBalancing: switchable, nodeLocalLoadBalancing: switchable }),
  }),
})
export type ClusterConfig = z.infer<typeof ClusterConfig>

/** Undefined unless the text is one ClusterConfig. k0s reads YAML 1.1, in which `yes` is true. */
export function parseConfig(text = ''): ClusterConfig | undefined {
  try {
    return ClusterConfig.parse(parse(text, { version: '1.1', logLevel: 'error' }))
  } catch {
    return undefined
  }
}

/** The script puts the machine's own address in its place. */
export const OWN_ADDRESS = 'KUBEJOIN_OWN_ADDRESS'

/** The same configuration for another machine. */
export function forNewController({ spec, ...config }: ClusterConfig): string {
  const { api, storage } = spec
  const etcd = storage?.type === 'kine' ? {} : { etcd: { ...storage?.etcd, peerAddress: OWN_ADDRESS } }
  return JSON.stringify({
    ...config,
    spec: { ...spec, api: { ...api, address: OWN_ADDRESS }, storage: { ...storage, ...etcd } },
  })
}

const Controller = z
  .strictObject({
    config: textField(65_536)
      .refine(
        (text) => parseConfig(text) !== undefined,
        "must be a controller's k0s.yaml: one YAML document of kind ClusterConfig, with a spec",
      )
      .describe("An existing controller's k0s.yaml. Its own addresses are replaced with the machine's."),
    args: z
      .array(
        z
          .string()
          .regex(
            /^--[a-z][-a-z0-9]*(=[\w.,:/=@+-]*)?$/,
            'must be a flag without spaces, such as --enable-dynamic-config',
          ),
      )
      .max(32)
      .optional()
      .describe('The flags that the other controllers run with.'),
  })
  .describe('How a k0s controller is configured. It is for a grant whose role is control-plane.')

export const k0sFields = {
  k0sController: rejoinField(
    Controller.optional(),
    flag('--k0s-config <file>', "an existing k0s controller's k0s.yaml", {
      path: 'config',
      value: 'file',
      essential: true,
    }),
    flag('--k0s-arg <flag>', 'a flag that the other k0s controllers run with', { path: 'args', value: 'words' }),
  ),
}
export type K0sSpec = GrantSpec & ValuesOf<typeof k0sFields>
