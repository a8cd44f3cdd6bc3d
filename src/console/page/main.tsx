import { render } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { messageOf } from '../../lib/problems.ts'
import { noteSignOut, tokenOnArrival } from './credentials.ts'
import { Loading } from './parts/states.tsx'
import { openSession, type Session } from './session.ts'
import { Shell } from './shell.tsx'
import { SignIn } from './sign-in.tsx'

function Page() {
  const [state, setState] = useState<{ arriving?: boolean; session?: Session; refusal?: string }>({ arriving: true })
  const refuse = (refusal?: string) => setState({ refusal })

  function signOut() {
    noteSignOut()
    refuse()
  }

  async function enter(found: Promise<string | undefined> | string) {
    try {
      const token = await found
      setState({ session: token ? await openSession(token, refuse) : undefined })
    } catch (error) {
      refuse(messageOf(error))
    }
  }

  useEffect(() => {
    enter(tokenOnArrival())
    // A new link that is pasted into this tab changes only the fragment, so the page is not loaded again.
    addEventListener('hashchange', () => location.hash.startsWith('#link=') && location.reload())
  }, [])

  if (state.arriving) return <Loading what="the console" />
  if (state.session) return <Shell session={state.session} signOut={signOut} />
  return <SignIn refusal={state.refusal} enter={enter} />
}

render(<Page />, document.body.appendChild(document.createElement('div')))
