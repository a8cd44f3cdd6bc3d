import type { Context } from '../../cluster/context.ts'
import { OWN_CA, readServiceAddress, readSettings } from '../../cluster/settings.ts'
import { isLoopback } from '../../lib/addresses.ts'
import { parseCertificates } from '../../lib/certificates.ts'
import type { Dialled } from '../../lib/dial.ts'
import { isProblem } from '../../lib/problems.ts'
import { parseJson } from '../../lib/text.ts'
import { DAY, SECOND, timestamp } from '../../lib/time.ts'
import { SERVICE_USER } from '../../model/names.ts'
import { type Check, failed, ok, unchecked, type Verdict, warning } from '../finding.ts'

export const NO_DIAL = unchecked(
  'This runtime cannot examine a TLS connection.',
  'Run kubejoin doctor with a kubeconfig, without --server.',
)

export async function dialService({ cluster, dial }: Context) {
  const { url, urlCA } = await readServiceAddress(cluster)
  return { url, urlCA, dialled: await dial?.(`${url}/readyz`, urlCA) }
}

function judgeAnswer(url: string, status: number, body: string): Verdict {
  const answer = parseJson(body) as { status?: unknown; code?: string; detail?: string } | undefined
  if (status === 200 && answer?.status === 'ok') return ok(`The service is ready at ${url}.`)
  if (answer?.code && answer.detail)
    return failed(
      `The service at ${url} is not ready: ${answer.detail}`,
      'Mend that where the service runs; its log says more.',
    )
  return failed(
    `What answers at ${url} is not kubejoin (HTTP ${status}).`,
    'Check the proxy in front of the service, or correct the address with: kubejoin install --url URL',
  )
}

export function judgeDialled(url: string, dialled: Dialled | undefined): Verdict {
  switch (dialled?.outcome) {
    case undefined:
      return NO_DIAL
    case 'answered':
      return judgeAnswer(url, dialled.status, dialled.body)
    case 'wrong-name':
      return failed(
        `The certificate at ${url} is not for that name, but for ${dialled.names.join(', ')}.`,
        'Give the service a certificate for the name, or correct the address with: kubejoin install --url URL',
      )
    case 'untrusted':
      return failed(
        `Machines will not trust the certificate at ${url} (${dialled.reason}).`,
        'Renew it, or name its CA with: kubejoin install --url-ca FILE',
      )
    case 'absent':
      return failed(
        `Nothing answers at ${url} (${dialled.reason}).`,
        'Start the service, or correct the address with: kubejoin install --url URL',
      )
    case 'unreachable':
      return unchecked(
        `${url} cannot be reached from here (${dialled.reason}).`,
        "Run the doctor from the nodes' network.",
      )
  }
}

async function checkAnswer(ctx: Context): Promise<Verdict[]> {
  const { url, dialled } = await dialService(ctx)
  const local = isLoopback(new URL(url).hostname)
    ? [warning(`No other machine can reach ${url}.`, 'Set an address that they can with: kubejoin install --url URL')]
    : []
  return [judgeDialled(url, dialled), ...local]
}

export const checkServiceUrl: Check = (ctx) =>
  checkAnswer(ctx).catch((error) => {
    if (!isProblem(error, 'service_misconfigured')) throw error
    return failed(error.message, 'No user-data can be rendered until that is mended.')
  })

function judgeExpiry(what: string, at: number, now: number, notice: number, fix: string): Verdict {
  const detail = `${what} ${at <= now ? 'expired' : 'expires'} at ${timestamp(at)}.`
  if (at - now > notice) return ok(detail)
  return (at - now > notice / 4 ? warning : failed)(detail, fix)
}

export const checkServiceCertificate: Check = async (ctx) => {
  const { url, urlCA = '', dialled } = await dialService(ctx)
  if (url.startsWith('http:')) return ok('The service has no certificate, as it is plain HTTP on loopback.')
  const at = dialled?.outcome === 'answered' ? dialled.certificateExpiresAt : undefined
  const own = at
    ? judgeExpiry(
        "The service's certificate",
        at,
        ctx.now(),
        8 * DAY,
        'Renew it, or find out why its renewal has stopped.',
      )
    : dialled
      ? unchecked("The service's certificate could not be read.", 'See the service-url check.')
      : NO_DIAL
  const ends = parseCertificates(urlCA).map(({ x509 }) => Date.parse(x509.validTo))
  if (ends.length === 0) return own
  const fix =
    (await readSettings(ctx.cluster)).urlCA === OWN_CA
      ? 'Make a new one with: kubejoin ca rotate --overlap 30d'
      : 'Give the old and a new CA in one file with kubejoin install --url-ca FILE, and render all user-data again.'
  return [own, judgeExpiry('The CA in user-data', Math.max(...ends), ctx.now(), 60 * DAY, fix)]
}

export const checkServiceToken: Check = async ({ cluster, now }) => {
  const { sub, iat, exp, 'kubernetes.io': boundTo } = (await cluster.tokenClaims()) ?? {}
  if (sub !== SERVICE_USER)
    return cluster.identity === 'service'
      ? unchecked(
          "The service runs with an admin's kubeconfig, not a token of its own.",
          'Give it one with: kubejoin kubeconfig',
        )
      : unchecked(
          'Only the service has its token.',
          "Run the doctor with --server, or with the service's own --kubeconfig.",
        )
  if (!exp || !iat)
    return warning("The service's token never expires.", 'Replace it with one from: kubejoin kubeconfig')
  if ((boundTo as { pod?: unknown } | undefined)?.pod) return ok("The kubelet renews the service's token.")
  // A stored token is renewed when half its life is left. If only a third is left, nothing is renewing it.
  const notice = Math.min(((exp - iat) * SECOND) / 3, 30 * DAY)
  return judgeExpiry("The service's token", exp * SECOND, now(), notice, 'Issue a new one with: kubejoin kubeconfig')
}
