import * as z from 'zod'
import { findGrant } from '../../auth/grants.ts'
import { requireAccess } from '../../auth/rights.ts'
import { isMissing, ListedMachine, listMachines } from '../../inventory/list.ts'
import { Import, removeMachine, saveMachines } from '../../inventory/save.ts'
import { listUnlisted } from '../../inventory/unlisted.ts'
import { MAY_APPROVE } from '../../joins/manual-approval.ts'
import { Act, nameField } from '../../lib/fields.ts'
import { isWithin } from '../../model/grant.ts'
import { Entry, MAX_MACHINES } from '../../model/machine.ts'
import { adminRoute } from '../route.ts'
import { grantInQuery, MAY_LIST, Named } from '../schemas.ts'

const tag = 'Inventory'
const resource = 'joinmachines'
const EXAMPLE = { nodeName: 'r7-01', serial: '7XK2PQ3', macs: ['3c:ec:ef:10:22:01'], labels: { slot: '1' } }

const SKIPS_APPROVAL = 'give an entry accepted, because that skips manual approval'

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
    async (ctx, { params, body }) => {
      if (body.machines.some(({ accepted }) => accepted))
        await requireAccess(ctx, MAY_APPROVE, { what: SKIPS_APPROVAL, grants: () => [params.name] })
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
      access: { ...MAY_LIST, resource },
      grantsOf: grantInQuery,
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
    async (ctx, { query: { grant, missing, unlisted }, within }) => {
      const all = await listMachines(ctx, grant)
      // A misspelt grant must not look like a rack with nothing missing.
      if (grant && all.length === 0) await findGrant(ctx.cluster, grant)
      const others = unlisted === 'true' ? await listUnlisted(ctx.cluster, all, grant) : []
      const items = [...(missing === 'true' ? all.filter(isMissing) : all), ...others]
      return { items: items.filter((machine) => isWithin(within, machine.grant)) }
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
