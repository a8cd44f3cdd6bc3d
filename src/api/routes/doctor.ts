import * as z from 'zod'
import { Diagnosis, PARTS } from '../../doctor/finding.ts'
import { adminRoute } from '../route.ts'

export const doctorRoute = adminRoute(
  {
    id: 'getDiagnosis',
    method: 'get',
    path: '/diagnosis',
    tag: 'Operations',
    summary: 'Check everything that a join depends on',
    description: 'It mints one token that nobody sees, and deletes it again.',
    access: { verb: 'get', resource: 'diagnoses' },
    query: z.strictObject({
      part: z.enum(PARTS).optional().describe('Only this part, where a request may not make the calls for all.'),
    }),
    answers: {
      200: {
        description: 'The findings. Check `healthy`.',
        schema: Diagnosis,
        example: {
          healthy: true,
          findings: [
            { check: 'pinning', status: 'ok', detail: "A join's token gets a certificate for its own name only." },
          ],
        },
      },
    },
  },
  // The doctor imports all the manifests, so it is loaded only when it is asked for.
  async (ctx, { query }) => (await import('../../doctor/diagnose.ts')).diagnose(ctx, query.part),
)
