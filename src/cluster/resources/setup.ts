import * as z from 'zod'
import { durationField } from './fields.ts'

/** The fields of a grant's spec that say how its machines are set up. */
export const setupFields = {
  nodeSoftware: z.string().max(32).optional().describe("What the machine runs. By default, the distribution's own."),
  waitFor: durationField('0', '7d')
    .default('10m')
    .describe('How long a machine retries passing faults, a full grant, a taken name or a freeze.'),
}
