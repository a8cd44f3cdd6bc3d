import type { GrantView } from '../../../api/views.ts'
import { describeChanges } from '../../../api/wording/grants.ts'
import { plain } from '../../io/layout.ts'

export const FORCE_HELP = 'also remove or loosen checks that someone else added'

/** A sentence about a saved grant, and its changes. */
export const withChanges = (sentence: string, grant: GrantView) => plain([sentence, ...describeChanges(grant)])
