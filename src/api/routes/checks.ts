import * as z from 'zod'
import { foreseeJoin } from '../../joins/foresee.ts'
import { json, keyValues, text, wantsText } from '../answers.ts'
import { passRoute } from '../route.ts'
import { JOINING, JoinRequest, KEY_EXAMPLE } from './machines.ts'

const Forecast = z
  .object({
    state: z.literal('checked'),
    nodeName: z.string().describe('The name that the machine would get.'),
    address: z.string().optional().describe('From its inventory entry.'),
    refusals: z.array(z.object({ code: z.string(), detail: z.string() })).describe('Empty if it would get a token.'),
    waits: z.array(z.string()).describe('What it would wait for.'),
  })
  .meta({ id: 'JoinCheck' })

const numbered = (key: string, texts: string[]) =>
  Object.fromEntries(texts.map((one, index) => [`${key}.${index}`, one]))

export const checkRoute = passRoute(
  {
    id: 'checkMachine',
    method: 'post',
    path: '/v1/checks',
    tag: 'Machines',
    summary: 'Ask whether a machine would get a token',
    description:
      'It records, mints and spends nothing, and gives no secret. With `Accept: text/plain` the answer is `key=value` lines, with `refusal.N` and `wait.N`.',
    body: { schema: JoinRequest, example: { nodeName: 'w1', machineKey: KEY_EXAMPLE } },
    answers: {
      200: {
        description: 'All that stands in its way now.',
        schema: Forecast,
        example: { state: 'checked', nodeName: 'w1', refusals: [], waits: [] },
        text: ['text/plain'],
      },
    },
    problems: JOINING,
  },
  async (ctx, { pass, body, request }) => {
    ctx.note({ node: body.nodeName })
    const forecast: z.infer<typeof Forecast> = { state: 'checked', ...(await foreseeJoin(ctx, pass, body)) }
    if (!wantsText(request)) return json(forecast)
    const { refusals, waits, ...facts } = forecast
    const reasons = refusals.map(({ code, detail }) => `${code}: ${detail}`)
    return text(keyValues({ ...facts, ...numbered('refusal', reasons), ...numbered('wait', waits) }))
  },
)
