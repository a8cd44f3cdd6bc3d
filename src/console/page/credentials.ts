// How the page gets its bearer token. An admin's token is only ever held in memory.
import { decodeJwt } from 'jose'
import {
  calculatePKCECodeChallenge,
  generateRandomCodeVerifier,
  generateRandomNonce,
  generateRandomState,
} from 'oauth4webapi'
import type { SignIn as Offer } from '../../api/routes/console.ts'
import { ask, config, PAGE_URL } from './service.ts'

/** What the page must remember while the person is away at the issuer. None of it works as a credential. */
interface Attempt {
  state: string
  nonce: string
  codeVerifier: string
  cluster: string
  /** The address to come back to. */
  from: string
  offer: Offer
}

const ATTEMPT = 'kubejoin.sign-in'
/** Survives a reload, which a one-time link cannot. It is worth nothing once the command has ended. */
const LOCAL_KEY = 'kubejoin.local-key'
/** Set from a sign-out to the next sign-in, in every tab, because the issuer's own session outlasts ours. */
const SIGNED_OUT = 'kubejoin.signed-out'

export const noteSignOut = () => localStorage.setItem(SIGNED_OUT, 'true')

export const chosenCluster = () => new URLSearchParams(location.search).get('cluster') || 'default'

/** Begins the authorization code flow, with PKCE. */
export async function leaveForIssuer(offer: Offer): Promise<void> {
  const [state, nonce, codeVerifier] = [generateRandomState(), generateRandomNonce(), generateRandomCodeVerifier()]
  const attempt: Attempt = { state, nonce, codeVerifier, cluster: chosenCluster(), from: location.href, offer }
  sessionStorage.setItem(ATTEMPT, JSON.stringify(attempt))
  const challenge = { code_challenge: await calculatePKCECodeChallenge(codeVerifier), code_challenge_method: 'S256' }
  const url = new URL(offer.authorizationUrl ?? '')
  if (localStorage.getItem(SIGNED_OUT)) url.searchParams.set('prompt', offer.promptAfterSignOut ?? 'login')
  for (const [name, value] of Object.entries({ state, nonce, redirect_uri: PAGE_URL, ...challenge }))
    url.searchParams.set(name, value)
  location.assign(url)
}

/** Begins again with the fallback scope. It never settles, because the page is about to be left. */
async function retryWith({ fallbackScope = '', ...offer }: Offer): Promise<never> {
  const url = new URL(offer.authorizationUrl ?? '')
  url.searchParams.set('scope', fallbackScope)
  await leaveForIssuer({ ...offer, authorizationUrl: url.href })
  return new Promise(() => {})
}

async function tokenFromIssuer(answer: URLSearchParams): Promise<string> {
  const attempt: Attempt | null = JSON.parse(sessionStorage.getItem(ATTEMPT) ?? 'null')
  sessionStorage.removeItem(ATTEMPT)
  history.replaceState(null, '', attempt?.from ?? PAGE_URL)
  // Otherwise a link could sign its reader in as somebody else.
  if (attempt?.state !== answer.get('state')) throw new Error('This tab did not begin that sign-in. Sign in again.')
  if (answer.get('error') === 'invalid_scope' && attempt.offer.fallbackScope) return retryWith(attempt.offer)
  const code = answer.get('code')
  if (!code) {
    const why = answer.get('error_description') ?? answer.get('error')
    throw new Error(`The issuer did not sign you in (${why}). Try again, or ask its admin for access.`)
  }
  const { cluster, codeVerifier, nonce } = attempt
  const body = { cluster, code, codeVerifier, redirectUri: PAGE_URL }
  const { idToken, bearer } = await ask<{ idToken: string; bearer: string }>('POST', '/console/sign-in', body)
  if (decodeJwt(idToken).nonce !== nonce) throw new Error('The issuer answered another sign-in. Sign in again.')
  localStorage.removeItem(SIGNED_OUT)
  return bearer
}

async function localKey(): Promise<string | undefined> {
  const link = /^#link=(.*)/.exec(location.hash)?.[1]
  if (link) {
    history.replaceState(null, '', PAGE_URL)
    sessionStorage.setItem(LOCAL_KEY, (await ask<{ key: string }>('POST', '/console/session', undefined, link)).key)
  }
  return sessionStorage.getItem(LOCAL_KEY) ?? undefined
}

/** The token that the page's address leads to, if any. The address is cleared of whatever was secret in it. */
export async function tokenOnArrival(): Promise<string | undefined> {
  if (config.local) return localKey()
  const answer = new URLSearchParams(location.search)
  return answer.has('state') ? tokenFromIssuer(answer) : undefined
}
