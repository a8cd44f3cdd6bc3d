import { useState } from 'preact/hooks'
import type { SignIn as Offer } from '../../api/routes/console.ts'
import { ADMIN_AUDIENCE, NAMESPACE } from '../../model/names.ts'
import { chosenCluster, leaveForIssuer } from './credentials.ts'
import { useLive } from './live.ts'
import { Field, Form } from './parts/form.tsx'
import { Brand } from './parts/icons.tsx'
import { Notice } from './parts/states.tsx'
import { ask, config } from './service.ts'

interface Props {
  /** Why the last attempt or session ended. */
  refusal?: string
  enter(token: string): void
}

function Ways({ enter }: Props) {
  const cluster = chosenCluster()
  const [fault, setFault] = useState('')
  const offer = useLive(() => ask<Offer>('GET', `/console/sign-in?${new URLSearchParams({ cluster })}`), [])
  const { authorizationUrl } = offer.data ?? {}

  function paste({ token = '' }: Record<string, string>) {
    // A terminal may have wrapped it, and a header may have come with it.
    const bare = token.replace(/^Bearer\s/i, '').replace(/\s/g, '')
    const fits = /^[!-~]+$/.test(bare)
    setFault(fits ? '' : 'That is not a token. Copy the whole output of the command below.')
    if (fits) enter(bare)
  }

  return (
    <>
      {cluster !== 'default' && <p class="dim">Cluster {cluster}</p>}
      {offer.error && <Notice tone="warn">{offer.error}</Notice>}
      {authorizationUrl && (
        <>
          <button type="button" class="primary" onClick={() => leaveForIssuer(offer.data ?? {})}>
            Sign in with {new URL(authorizationUrl).host}
          </button>
          <p class="divider">or</p>
        </>
      )}
      <Form onSubmit={paste}>
        {fault && <Notice tone="bad">{fault}</Notice>}
        <Field label="Admin token">
          <input name="token" type="password" autocomplete="off" required />
        </Field>
        <button type="submit" class={authorizationUrl ? '' : 'primary'}>
          Use this token
        </button>
      </Form>
      <p class="dim">The token is forgotten when you reload or close this tab. To get one, run:</p>
      <pre>{`kubectl -n ${NAMESPACE} create token kubejoin-admin --audience ${ADMIN_AUDIENCE}`}</pre>
    </>
  )
}

export const SignIn = (props: Props) => (
  <main class="sign-in">
    <Brand />
    <div class="card">
      <h1>{config.local ? 'Open a one-time link' : 'Sign in'}</h1>
      {props.refusal && <Notice tone="bad">{props.refusal}</Notice>}
      {config.local ? (
        <p>
          Each link opens one tab. Press Enter in the terminal where <code>kubejoin console</code> runs, and open the
          link that it prints.
        </p>
      ) : (
        <Ways {...props} />
      )}
    </div>
  </main>
)
