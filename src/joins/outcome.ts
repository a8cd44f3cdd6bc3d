import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { oneLine, printable, redact } from '../lib/text.ts'
import type { Join } from '../model/join.ts'
import { MOST_WARNINGS, type ReportedOutcome } from '../model/outcome.ts'
import { NOTES } from './notes.ts'
import { advance } from './record.ts'

const MOST_EVENTS = 4

/** Records a machine's step, its check and its warnings in one write. The first few new warnings also become Events. */
export async function noteReport(ctx: Context, join: Join, report: ReportedOutcome & { step?: string }): Promise<Join> {
  const cleaned = report.warnings?.map((warning) => oneLine(redact(printable(warning))).trim()).filter(Boolean)
  const warnings = cleaned && [...new Set(cleaned)].slice(0, MOST_WARNINGS)
  const saved = await advance(ctx, join, NOTES.reportStep(report.step, { check: report.check, warnings }))
  const subject = { ...subjectOf('NodeJoin', saved), pool: saved.spec.grantUid }
  const added = warnings?.filter((warning) => !join.status.warnings?.includes(warning)) ?? []
  for (const warning of added.slice(0, MOST_EVENTS))
    await recordEvent(ctx, subject, 'MachineWarning', `${saved.spec.nodeName}: ${warning}`, 'Warning')
  return saved
}
