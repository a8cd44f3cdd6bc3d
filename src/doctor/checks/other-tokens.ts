import type { TokenSummary } from '../../tokens/summary.ts'
import { listUnrecordedTokens } from '../../tokens/unrecorded.ts'
import { type Check, orElse, unchecked, warning } from '../finding.ts'

const SHOWN = 20

function judge({ id, neverExpires, warning: purpose }: TokenSummary) {
  const fate = neverExpires ? 'never expires' : 'may never expire'
  const detail = `Bootstrap token ${id} is not kubejoin's, and ${fate}. A freeze does not stop it.`
  return warning(detail, purpose ?? `Move its machines to a grant, and then run: kubejoin token revoke ${id} --any`)
}

export const checkOtherTokens: Check = async (ctx) => {
  const { items, warnings } = await listUnrecordedTokens(ctx)
  const lasting = items.filter(({ kind, expiresAt }) => kind === 'foreign' && !expiresAt)
  return orElse(
    [
      ...lasting.slice(0, SHOWN).map(judge),
      lasting.length > SHOWN &&
        warning(`There are ${lasting.length - SHOWN} more such tokens.`, 'See them with: kubejoin token list --all'),
      ...warnings.map((detail) => unchecked(detail, 'See "Tokens that kubejoin did not make" in the runbook.')),
    ],
    'Every bootstrap token in the cluster expires.',
  )
}
