import { describeNewToken } from '../../../api/wording/joins.ts'
import { describeTokenRevocation } from '../../../api/wording/revocations.ts'
import { Action, previewed } from '../parts/action.tsx'
import { Copy } from '../parts/copy.tsx'
import { Opener } from '../parts/dialog.tsx'
import { Text, Tick, type Values } from '../parts/form.tsx'
import { useConsole } from '../session.ts'
import { fully } from './grants.tsx'

export function NewToken() {
  const { api } = useConsole()
  async function act({ ttl, description, lima }: Values) {
    const token = await api.createToken({ ttl, description, format: lima ? 'lima' : undefined })
    const more = (
      <>
        <pre>{token.command}</pre>
        <Copy read={async () => token.command} />
      </>
    )
    return { report: [describeNewToken(token)], warnings: token.warnings, more }
  }
  return (
    <Action title="New token" verb="Create token" act={act}>
      <p>A classic token, for pasting by hand. Until it expires, it joins any number of machines under any name.</p>
      <Text name="ttl" label="Lasts for" hint="From 1m to 24h. Empty for 15m." />
      <Text name="description" label="Description" />
      <Tick name="lima">Give a line that starts a Lima machine</Tick>
    </Action>
  )
}

interface Token {
  id: string
  isForeign?: boolean
}

function RevokeToken({ id, isForeign }: Token) {
  const { api } = useConsole()
  const steps = previewed(async ({ reason }, dryRun) => {
    const request = { id, reason, any: isForeign ? 'true' : undefined, dryRun: dryRun && 'true' } as const
    const revocation = await fully(() => api.revokeToken(request), dryRun)
    const { complete, warning } = revocation
    return { complete, report: describeTokenRevocation(id, revocation), warnings: warning ? [warning] : [] }
  })
  return (
    <Action title={`Revoke token ${id}`} verb="Revoke token" danger {...steps}>
      <p>
        {isForeign
          ? 'kubejoin did not make it, so whatever still uses it will stop working.'
          : "If it is a join's, that join ends for good."}
      </p>
    </Action>
  )
}

export const RevokeTokenButton = (token: Token) => (
  <Opener needs={['revokeToken']} look="danger" about={token.id} dialog={<RevokeToken {...token} />}>
    Revoke token
  </Opener>
)
