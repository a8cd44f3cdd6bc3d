import * as z from 'zod'
import { sendTest } from '../../alerts/send.ts'
import { adminRoute } from '../route.ts'

export const webhookRoute = adminRoute(
  {
    id: 'testWebhook',
    method: 'post',
    path: '/webhook/test',
    tag: 'Operations',
    summary: 'Send the webhook a test message',
    access: { verb: 'create', resource: 'nodejoins/sweep' },
    answers: {
      200: {
        description: 'Check `delivered`.',
        schema: z.object({ delivered: z.boolean(), detail: z.string() }).meta({ id: 'WebhookTest' }),
        example: { delivered: true, detail: 'The webhook took the message.' },
      },
    },
  },
  sendTest,
)
