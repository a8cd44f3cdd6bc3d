// The record of a machine that has reported or been refused, and has not asked for anything yet.
import type { Pass } from '../auth/passes.ts'
import type { Context } from '../cluster/context.ts'
import { ignoreProblem } from '../lib/problems.ts'
import type { Join } from '../model/join.ts'
import { closeJoin } from './close.ts'
import { poolOf } from './limits.ts'
import { changedMeanwhile, createJoin, joinId, specOf } from './record.ts'
import type { Transition } from './transition.ts'

/** Who a machine says it is. */
export interface Caller {
  nodeName: string
  machineKey: string
  /** The name under which the machine reported earlier, if it had another. */
  formerName?: string
}

async function dropFormer(ctx: Context, id: string, { spec }: Join): Promise<void> {
  const former = await ctx.cluster.joins.get(id)
  if (!former || !poolOf(former)) return
  if (!former.status.secrets) await ctx.cluster.joins.delete(id, { resourceVersion: former.metadata.resourceVersion })
  else if (former.status.state === 'waiting')
    await closeJoin(ctx, former, { state: 'expired', event: `the machine went on as ${spec.nodeName}`, quiet: true })
}

/** Drops the record that a machine had under an earlier name. One that shows who got a Secret's value is ended and kept. */
export const dropFormerRecord = (ctx: Context, id: string, successor: Join) =>
  dropFormer(ctx, id, successor).catch(ignoreProblem)

/** Creates the caller's record, with `first` applied to it. The caller then calls `keepWithinLimits`. */
export async function startRecord(ctx: Context, pass: Pass, caller: Caller, first?: Transition): Promise<Join> {
  const { nodeName, machineKey, formerName = nodeName } = caller
  const id = joinId(pass, machineKey, nodeName)
  const spec = await specOf(ctx, pass, nodeName)
  const join = (await createJoin(ctx, id, spec, first)) ?? (await ctx.cluster.joins.get(id))
  if (!join) throw changedMeanwhile()
  if (formerName !== nodeName) await dropFormerRecord(ctx, joinId(pass, machineKey, formerName), join)
  return join
}
