import * as z from 'zod'
import { readOwnNode } from '../../joins/check.ts'
import type { KubeNode } from '../../kube/objects.ts'
import { nameField } from '../../lib/fields.ts'
import { json, keyValues, text, wantsText } from '../answers.ts'
import { passRoute } from '../route.ts'
import { GRANT_REFUSALS, KEY_EXAMPLE, machineKey, reportedWarnings } from './machines.ts'

const OwnNode = z
  .object({
    state: z.literal('joined'),
    ready: z.boolean(),
    labels: z.array(z.string()).describe('As `key=value`.'),
    taints: z.array(z.string()).describe('As `key=value:Effect`, or `key:Effect`.'),
    addresses: z.array(z.string()).describe('Its internal addresses.'),
    providerId: z.string().optional(),
  })
  .meta({ id: 'OwnNode' })

const viewOf = ({ metadata, spec, status }: KubeNode): z.infer<typeof OwnNode> => ({
  state: 'joined',
  ready: status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false,
  labels: Object.entries(metadata.labels ?? {}).map(([key, value]) => `${key}=${value}`),
  taints: (spec?.taints ?? []).map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`),
  addresses: (status?.addresses ?? []).flatMap(({ type, address }) => (type === 'InternalIP' ? address : [])),
  providerId: spec?.providerID,
})

export const ownNodeRoute = passRoute(
  {
    id: 'checkNode',
    method: 'post',
    path: '/v1/joins/{nodeName}/check',
    tag: 'Machines',
    summary: "Get a joined machine's own Node, and report warnings",
    description:
      'The script compares the answer with what it asked for. With `Accept: text/plain` the answer is `key=value` lines, with commas in lists.',
    params: z.object({ nodeName: nameField }),
    body: {
      schema: z.strictObject({
        machineKey,
        warnings: reportedWarnings,
      }),
      example: { machineKey: KEY_EXAMPLE },
    },
    answers: {
      200: {
        description: 'The Node as it is now.',
        schema: OwnNode,
        example: { state: 'joined', ready: true, labels: ['pool=blue'], taints: [], addresses: ['192.0.2.21'] },
        text: ['text/plain'],
      },
    },
    problems: [...GRANT_REFUSALS, 'not_found'],
  },
  async (ctx, { pass, params, body, request }) => {
    const node = viewOf(await readOwnNode(ctx, pass, params.nodeName, body))
    return wantsText(request) ? text(keyValues(node)) : json(node)
  },
)
