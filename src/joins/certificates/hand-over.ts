// Brings the lists up to date at the moments when a name changes hands, so that they do not wait for a sweep.
import type { Cluster } from '../../cluster/cluster.ts'
import type { Context } from '../../cluster/context.ts'
import { recordEvent, subjectOf } from '../../cluster/events.ts'
import type { Join } from '../../model/join.ts'
import { FORMER_SECRET, LABEL } from '../../model/names.ts'
import { auditFieldsOf } from '../record.ts'
import { readEntries } from './entries.ts'
import { hasTakenName, readLedger } from './ledger.ts'

/** Refuses the certificates that earlier joins had for this join's name. Where there are none, it costs one read. */
export async function refuseEarlier(ctx: Context, join: Join): Promise<void> {
  const { nodeName } = join.spec
  const former = await readEntries(ctx.cluster, FORMER_SECRET)
  if (!former.some((entry) => entry.nodeName === nodeName && entry.joinId !== join.metadata.name)) return
  const ledger = await readLedger(ctx.cluster, ctx.now())
  ledger.see(join)
  const isFull = (await ledger.saveCertificates()).some((entry) => entry.nodeName === nodeName)
  if (hasTakenName(join) && !isFull) return ctx.audit('certificates.refuse', 'allowed', auditFieldsOf(join))
  const cause = isFull ? 'the list of refused certificates is full' : "the Node may be that machine's"
  const detail = `An earlier machine's certificate still counts as node ${nodeName}, because ${cause}. Run: kubejoin doctor`
  ctx.audit('certificates.refuse', 'failed', { ...auditFieldsOf(join), detail })
  await recordEvent(ctx, subjectOf('NodeJoin', join), 'CertificatesNotRefused', detail, 'Warning')
}

/** Brings the lists into line with all joins, or with those of one name. */
export async function updateLists(cluster: Cluster, now: number, nodeName?: string): Promise<void> {
  const ledger = await readLedger(cluster, now)
  for await (const join of cluster.joins.each({ labels: nodeName && `${LABEL.node}=${nodeName}` })) ledger.see(join)
  await ledger.save(nodeName)
}
