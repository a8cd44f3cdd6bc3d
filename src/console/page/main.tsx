import { render } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { isProblem, messageOf } from '../../lib/problems.ts'
import { SECOND, sleep } from '../../lib/time.ts'
import { noteSignOut, tokenOnArrival } from './credentials.ts'
import { Loading, Notice } from './parts/states.tsx'
import { openSession, type Session } from './session.ts'
import { Shell } from './shell.tsx'
import { SignIn } from './sign-in.tsx'

function Page() {
  const [state, setState] = useState<{ arriving?: boolean; session?: Session; refusal?: string; outage?: string }>({
    arriving: true,
  })
  const refuse = (refusal?: string) => setState({ refusal })

  function signOut() {
    noteSignOut()
    refuse()
  }

  /** An outage says nothing against the token, and a reload cannot get another. So this waits for it to end. */
  async function openPatiently(token: string): Promise<Session> {
    for (;;) {
      try {
        return await openSession(token, refuse)
      } catch (error) {
        if (!isProblem(error, 'cluster_unavailable', 'overloaded')) throw error
        setState({ outage: error.message })
        await sleep(2 * SECOND)
      }
    }
  }

  async function enter(found: Promise<string | undefined> | string) {
    try {
      const token = await found
      setState({ session: token ? await openPatiently(token) : undefined })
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
  if (state.outage)
    return (
      <main class="sign-in">
        <Notice tone="bad">{`${state.outage} The page keeps trying.`}</Notice>
      </main>
    )
  if (state.session) return <Shell session={state.session} signOut={signOut} />
  return <SignIn refusal={state.refusal} enter={enter} />
}

render(<Page />, document.body.appendChild(document.createElement('div')))
