import * as z from 'zod'
import { rightsAmong } from '../../auth/admins.ts'
import { findGrant } from '../../auth/grants.ts'
import { isMissing, ListedMachine, listMachines } from '../../inventory/list.ts'
import { Import, removeMachine, saveMachines } from '../../inventory/save.ts'
import { listUnlisted } from '../../inventory/unlisted.ts'
import { Act, nameField } from '../../lib/fields.ts'
import { Problem } from '../../lib/problems.ts'
import { Entry, MAX_MACHINES } from '../../model/machine.ts'
import { adminRoute } from '../route.ts'
import { Named } from '../schemas.ts'

const tag = 'Inventory'
const resource = 'joinmachines'
const EXAMPLE = { nodeName: 'r7-01', serial: '7XK2PQ3', macs: ['3c:ec:ef:10:22:01'], labels: { slot: '1' } }

const APPROVE = { verb: 'create', resource: 'nodejoins/approve' }

const Given = Entry.safeExtend({
  source: z.string().max(128).optional().describe('Where it was written, such as `line 7`, for error messages.'),
  accepted: Act.optional().describe('An earlier approval of its TPM key. It needs the right to approve joins.'),
}).meta({ id: 'MachineEntry' })

export const inventoryRoutes = [
  adminRoute(
    {
      id: 'importMachines',
      method: 'post',
      path: '/grants/{name}/machines',
      tag,
      summary: "Add machines to a grant's inventory",
      description:
        "An entry replaces the one with the same node name. It keeps that one's TPM key, unless it gives another or describes another board. All are checked before any is written.",
      access: { verb: 'create', resource },
      params: Named,
      body: {
        schema: z.strictObject({
          machines: z.array(Given).max(MAX_MACHINES),
          dryRun: z.boolean().optional().describe('Make every check, and store nothing.'),
        }),
        example: { machines: [EXAMPLE] },
        limit: 5 * 1024 * 1024,
      },
      answers: {
        200: {
          description: 'What was done. Check `remaining`.',
          schema: Import,
          example: { added: 1, changed: 0, unchanged: 0, remaining: 0, warnings: [] },
        },
      },
      problems: ['conflict', 'grant_invalid'],
    },
    async (ctx, { params, body, user }) => {
      const approves = body.machines.some(({ accepted }) => accepted)
      if (approves && (await rightsAmong(ctx.cluster, user, [APPROVE])).length === 0)
        throw new Problem(
          'forbidden',
          `An entry with accepted skips manual approval, and ${ctx.actor} may not create ${APPROVE.resource}. Leave it out, and have an admin approve the machine.`,
        )
      return saveMachines(ctx, params.name, body.machines, body.dryRun)
    },
  ),

  adminRoute(
    {
      id: 'listMachines',
      method: 'get',
      path: '/machines',
      tag,
      summary: 'List the inventory, with how far each machine has come',
      access: { verb: 'list', resource },
      query: z.object({
        grant: nameField.optional(),
        unlisted: z.enum(['true', 'false']).optional().describe('Also machines that have asked, and fit no entry.'),
        missing: z.enum(['true', 'false']).optional().describe('Only machines that have not joined.'),
      }),
      answers: {
        200: {
          description: 'The machines, by grant and name.',
          schema: z.object({ items: z.array(ListedMachine) }).meta({ id: 'MachineList' }),
          example: { items: [{ grant: 'rack-7', ...EXAMPLE, state: 'missing' }] },
        },
      },
    },
    async (ctx, { query: { grant, missing, unlisted } }) => {
      const all = await listMachines(ctx, grant)
      // A misspelt grant must not look like a rack with nothing missing.
      if (grant && all.length === 0) await findGrant(ctx.cluster, grant)
      const others = unlisted === 'true' ? await listUnlisted(ctx.cluster, all, grant) : []
      return { items: [...(missing === 'true' ? all.filter(isMissing) : all), ...others] }
    },
  ),

  adminRoute(
    {
      id: 'removeMachine',
      method: 'delete',
      path: '/grants/{name}/machines/{nodeName}',
      tag,
      summary: "Take a machine out of a grant's inventory",
      description: 'Its Node, if it has one, stays.',
      access: { verb: 'delete', resource },
      params: Named.extend({ nodeName: nameField }),
      answers: {
        200: {
          description: 'The machine that was taken out.',
          schema: z.object({ grant: z.string(), nodeName: z.string() }).meta({ id: 'RemovedMachine' }),
          example: { grant: 'rack-7', nodeName: 'r7-01' },
        },
      },
    },
    async (ctx, { params: { name: grant, nodeName } }) => {
      ctx.note({ node: nodeName })
      await removeMachine(ctx, grant, nodeName)
      return { grant, nodeName }
    },
  ),
]
