// What the command does on its own computer, for a caller that has only a browser. These routes store nothing.
import * as z from 'zod'
import { adminRoute } from '../route.ts'
import { Named } from '../schemas.ts'
import { warningsField } from '../views.ts'

const MIB = 1024 * 1024
const anyMap = z.record(z.string(), z.unknown())
const shortText = z.string().min(1).max(256)
const texts = z.array(z.string()).max(256)

export const formRoutes = [
  adminRoute(
    {
      id: 'draftGrant',
      method: 'post',
      path: '/grant-drafts',
      tag: 'Grants',
      summary: "Turn the flags of `grant create` into a grant's spec",
      description: 'It reads and stores nothing. It needs a valid token, and no right.',
      access: undefined,
      quiet: true,
      body: {
        schema: z.strictObject({
          name: z.string().max(256).optional().describe('For a new grant, which gets the usual expiry.'),
          spec: anyMap.optional().describe('The spec to start from.'),
          flags: z
            .record(z.string(), z.union([z.string(), texts, z.literal(true)]))
            .optional()
            .describe('By name in camel case.'),
          unset: z.array(z.string().max(512)).max(256).optional(),
          files: z.record(z.string(), z.base64()).optional().describe('The files that flags name, in base64.'),
        }),
        example: { name: 'gpu', flags: { maxNodes: '3', taint: ['gpu=yes:NoSchedule'] } },
        limit: MIB,
      },
      answers: {
        200: {
          description: 'A valid spec, or else the faults.',
          schema: z
            .object({
              spec: anyMap.optional(),
              named: z.array(z.string()).describe('The fields that the flags speak of, for a PUT of the spec.'),
              faults: z.array(z.object({ flag: z.string().optional(), detail: z.string() })),
            })
            .meta({ id: 'GrantDraft' }),
          example: { named: ['maxNodes'], faults: [{ flag: 'maxNodes', detail: 'Give a whole number.' }] },
        },
      },
    },
    async (ctx, { body }) => (await import('../../grants/flags/draft.ts')).draftGrant(body, ctx.now()),
  ),

  adminRoute(
    {
      id: 'readMachineFile',
      method: 'post',
      path: '/grants/{name}/machine-file',
      tag: 'Inventory',
      summary: 'Turn a file that `machine import` reads into entries',
      description: 'It stores nothing.',
      access: { verb: 'create', resource: 'joinmachines' },
      params: Named,
      quiet: true,
      body: {
        schema: z.strictObject({
          fileName: shortText,
          content: z.base64(),
          columns: z.array(shortText).max(64).optional().describe('Each as `--column` takes it.'),
          labelColumns: z.array(shortText).max(64).optional(),
          group: shortText.optional(),
        }),
        example: { fileName: 'rack.csv', content: btoa('name,serial\nr7-01,7XK2PQ3') },
        limit: 5 * MIB,
      },
      answers: {
        200: {
          description: 'Entries to import.',
          schema: z.object({ machines: z.array(anyMap), warnings: warningsField }).meta({ id: 'MachineFile' }),
          example: { machines: [{ nodeName: 'r7-01', serial: '7XK2PQ3' }], warnings: [] },
        },
      },
    },
    async (_, { params, body: { fileName, content, columns, labelColumns, group } }) => {
      const { readMachines, fieldColumn, labelColumn } = await import('../../inventory/files/file.ts')
      const choices = { fields: columns?.map(fieldColumn), labels: labelColumns?.map(labelColumn), group }
      const { entries, warnings } = readMachines(Buffer.from(content, 'base64'), fileName, params.name, choices)
      return { machines: entries, warnings }
    },
  ),
]
