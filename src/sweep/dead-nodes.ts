import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { removeIfDead } from '../joins/dead-nodes.ts'
import { describeHold, HOLD_ADVICE, surveyDeadNodes } from '../joins/outage.ts'
import { timestamp } from '../lib/time.ts'
import type { Grant } from '../model/grant.ts'
import type { Run } from './run.ts'
import type { Surroundings } from './surroundings.ts'

/** Keeps the number of held Nodes in the grant's status, where the webhook finds it. A new hold is also an Event. */
async function reportHold(ctx: Context, grant: Grant, nodes: number): Promise<void> {
  let isNew = false
  await ctx.cluster.grants.update(
    grant,
    (current) => {
      const before = current.status?.heldBack
      isNew = !before && nodes > 0
      const heldBack = nodes > 0 ? { since: before?.since ?? timestamp(ctx.now()), nodes } : undefined
      return (before?.nodes ?? 0) === nodes ? undefined : { ...current, status: { ...current.status, heldBack } }
    },
    'status',
  )
  if (!isNew) return
  const message = `${describeHold(grant.metadata.name, nodes)} ${HOLD_ADVICE}`
  await recordEvent(ctx, subjectOf('JoinGrant', grant), 'DeadNodesHeld', message, 'Warning')
}

/** Removes dead Nodes. `suspects` names the grants in which the listing of joins has shown one. */
export async function sweepDeadNodes(run: Run, around: Surroundings, suspects: Set<string>): Promise<void> {
  const { ctx, act, report } = run
  const doomed: { grant: Grant; name: string }[] = []
  for (const [grantName, grant] of around.valid) {
    if (!suspects.has(grantName) && !grant.status?.heldBack) continue
    await act(undefined, async () => {
      const { removable = [], held = [] } = suspects.has(grantName) ? await surveyDeadNodes(ctx, grant) : {}
      doomed.push(...removable.map((name) => ({ grant, name })))
      report.nodesHeld += held.length
      await reportHold(ctx, grant, held.length)
    })
  }
  await run.drain()
  for (const { grant, name } of doomed)
    await act('nodesRemoved', async () => {
      const node = await ctx.cluster.nodes.get(name)
      return node !== undefined && removeIfDead(ctx, grant, node)
    })
  await run.drain()
}
