import { createList } from '../cluster/lists.ts'
import { type Ledger, readLedger } from '../joins/certificates/ledger.ts'
import { NOTES } from '../joins/notes.ts'
import { advance } from '../joins/record.ts'
import type { Join } from '../model/join.ts'
import { EVICTED_SECRET } from '../model/names.ts'
import type { Run } from './run.ts'

/**
 * Records the certificates that were signed or renewed, and keeps the lists that admission reads up to date. Start it
 * before the joins are listed, call `see` with each, and then `finish`. Its faults do not stop the rest of the sweep.
 */
export async function trackCertificates({ ctx, act, part }: Run) {
  const { cluster } = ctx
  let ledger: Ledger | undefined
  await part(async () => {
    ledger = await readLedger(cluster, ctx.now())
  })

  async function see(join: Join): Promise<void> {
    if (!ledger) return
    const { signed, renewals } = ledger.see(join)
    const notes = [NOTES.noteSerials(signed), NOTES.noteRenewals(renewals)]
    if (notes.some((note) => note(join, ctx.now())))
      await act(undefined, async () => {
        let noted = join
        for (const note of notes) noted = await advance(ctx, noted, note)
      })
  }

  const finish = () =>
    part(async () => {
      await ledger?.save()
      // Where a policy's list is absent, recent API servers look for it in etcd on every write that the policy sees.
      await cluster.cache.get('evicted-list', async () => {
        if (!(await cluster.secrets.get(EVICTED_SECRET))) await createList(cluster, EVICTED_SECRET)
      })
    })

  /** While the lists cannot be read, any machine that gave up its name may. */
  const mayReturn = (join: Join) => (ledger ? ledger.mayReturn(join) : join.status.released !== undefined)

  return { see, mayReturn, finish }
}
