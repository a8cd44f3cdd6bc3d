import { allPages } from '../../../api/client.ts'
import { SECOND } from '../../../lib/time.ts'
import type { TokenSummary } from '../../../tokens/summary.ts'
import { NewToken, RevokeTokenButton } from '../dialogs/tokens.tsx'
import { useLive } from '../live.ts'
import { Opener } from '../parts/dialog.tsx'
import { Icon } from '../parts/icons.tsx'
import { Empty, Loaded, Notice, Warnings } from '../parts/states.tsx'
import { type Columns, PagedTable } from '../parts/table.tsx'
import { Badge, counted, Time } from '../parts/text.tsx'
import { useConsole } from '../session.ts'

const KINDS: Record<TokenSummary['kind'], string> = {
  classic: 'pasted by hand',
  join: 'for one join',
  foreign: "another tool's",
  unrecorded: "kubejoin's, with no record",
}

function expiryOf({ expiresAt, neverExpires }: TokenSummary) {
  if (neverExpires) return <Badge state="never" tone="bad" />
  return expiresAt ? <Time at={expiresAt} /> : <span class="dim">unknown</span>
}

const COLUMNS: Columns<TokenSummary> = {
  Token: ({ id }) => <code>{id}</code>,
  State: ({ state }) => <Badge state={state} tone={state === 'live' ? 'good' : 'plain'} />,
  Kind: ({ kind }) => KINDS[kind],
  For: ({ nodeName, grant, description, createdBy, warning }) => (
    <div>
      {nodeName ? `${nodeName}, under ${grant}` : description}
      {createdBy && <small>by {createdBy}</small>}
      {warning && <small>{warning}</small>}
    </div>
  ),
  Expiry: expiryOf,
}

const Actions = ({ id, kind, state }: TokenSummary) =>
  state === 'live' && <RevokeTokenButton id={id} isForeign={kind === 'foreign'} />

/** Tokens that work come first, and among them those that work the longest or for an unknown time. */
const rankOf = ({ state, expiresAt }: TokenSummary) => `${state === 'live' ? 1 : 0} ${expiresAt ?? 'never'}`

export function Tokens() {
  const { api } = useConsole()
  async function load() {
    let warnings: string[] | undefined
    const tokens = await allPages(async (page) => {
      const answer = await api.listTokens({ all: 'true', ...page })
      warnings = answer.warnings
      return answer
    })
    return { tokens: tokens.sort((a, b) => rankOf(b).localeCompare(rankOf(a))), warnings }
  }
  const live = useLive(load, [], 10 * SECOND)
  const lasting = live.data?.tokens.filter(({ neverExpires }) => neverExpires).length
  return (
    <>
      {lasting ? (
        <Notice tone="warn">
          {counted(lasting, 'token')} will never expire. Whoever has such a token can join under any name. Give new
          machines a grant's user-data, and then revoke it.
        </Notice>
      ) : null}
      <Warnings tone="plain" of={live.data?.warnings} />
      <div class="card">
        <div class="buttons">
          <Opener needs={['createToken']} dialog={<NewToken />}>
            <Icon name="add" />
            New token
          </Opener>
        </div>
        <Loaded live={live} what="tokens">
          {({ tokens }) =>
            tokens.length > 0 ? (
              <PagedTable rows={tokens} columns={COLUMNS} keyOf={({ id, kind }) => kind + id} actions={Actions} />
            ) : (
              <Empty title="No token was found">
                A join has a token only for the minutes that it takes. A classic token is for pasting by hand.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </>
  )
}
