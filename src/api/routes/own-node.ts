import * as z from 'zod'
import { readOwnNode } from '../../joins/check.ts'
import { compareNode, settingsOf } from '../../joins/compare-node.ts'
import type { KubeNode } from '../../kube/objects.ts'
import { nameField } from '../../lib/fields.ts'
import { ExpectedNode } from '../../model/node-facts.ts'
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
    differences: z
      .record(z.string(), z.string())
      .optional()
      .describe("How it differs from `expected`, by the kubelet's flag. In text, each is `difference.FLAG`."),
  })
  .meta({ id: 'OwnNode' })

const viewOf = (node: KubeNode): z.infer<typeof OwnNode> => ({
  state: 'joined',
  ready: node.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false,
  ...settingsOf(node),
})

export const ownNodeRoute = passRoute(
  {
    id: 'checkNode',
    method: 'post',
    path: '/v1/joins/{nodeName}/check',
    tag: 'Machines',
    summary: "Get a joined machine's own Node, and report warnings",
    description: 'With `Accept: text/plain` the answer is `key=value` lines, with commas in lists.',
    params: z.object({ nodeName: nameField }),
    body: {
      schema: z.strictObject({
        machineKey,
        expected: ExpectedNode.optional(),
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
    const node = await readOwnNode(ctx, pass, params.nodeName, body)
    const differences = body.expected && compareNode(node, body.expected)
    if (!wantsText(request)) return json({ ...viewOf(node), differences })
    const lines = Object.entries(differences ?? {}).map(([flag, difference]) => [`difference.${flag}`, difference])
    return text(keyValues({ ...viewOf(node), ...Object.fromEntries(lines) }))
  },
)
