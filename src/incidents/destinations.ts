// Whether the address and the CA beside a pass still lead to the service.
import * as z from 'zod'
import type { Context } from '../cluster/context.ts'
import { overlapOf, readOwnCa } from '../cluster/own-ca.ts'
import { addressesIn, OWN_CA, readSettings, withCaText } from '../cluster/settings.ts'
import { parseCertificates } from '../lib/certificates.ts'
import { parseJson } from '../lib/text.ts'
import { timestamp } from '../lib/time.ts'
import { caIdOf, type ServiceAddress } from '../model/addresses.ts'
import type { Destination } from './secrets-in-text.ts'

export const InspectedDestination = z.object({
  url: z.string(),
  ca: z.string().optional().describe("As in a join's `userData`. Absent where the image's own CAs decide."),
  standing: z
    .enum(['current', 'earlier', 'unknown-address', 'untrusted', 'no-answer', 'unchecked'])
    .describe('The service has just answered user-data that is `current` or `earlier`.'),
  detail: z.string(),
})
export type InspectedDestination = z.infer<typeof InspectedDestination>
type Judgement = [InspectedDestination['standing'], detail: string]

export const isStranded = ({ standing }: InspectedDestination) =>
  ['unknown-address', 'untrusted', 'no-answer'].includes(standing)

const certificatesIn = (bundle = '') => parseCertificates(bundle).map(({ pem }) => pem)

/** What the settings say of the CA that user-data trusts at this address. */
async function judgeCa({ cluster, now }: Context, stored: ServiceAddress, trusted?: string): Promise<Judgement> {
  const holds = (bundle?: string) => certificatesIn(bundle).some((pem) => certificatesIn(trusted).includes(pem))
  const { urlCA } = await withCaText(cluster, stored)
  if (trusted === undefined || caIdOf(trusted) === caIdOf(urlCA)) return ['current', '']
  // Only a call can show whether a certificate that is not the service's own is valid for another CA too.
  if (stored.urlCA !== OWN_CA || holds(urlCA)) return ['earlier', ' New user-data has another CA.']
  const overlap = overlapOf(await readOwnCa(cluster), now())
  if (overlap && holds(overlap.cert)) return ['earlier', ` Its CA works until ${timestamp(overlap.until)}.`]
  return ['untrusted', "It does not hold the service's CA, which may have been replaced."]
}

async function judge(ctx: Context, { url, ca }: Destination): Promise<Judgement> {
  const addresses = addressesIn(await readSettings(ctx.cluster))
  const stored = addresses.find((address) => address.url === url)
  // Anyone may have written the text, so only the service's own addresses are called.
  if (!stored) return ['unknown-address', 'The service neither has nor remembers this address, so it was not called.']
  const [standing, aboutCa] = await judgeCa(ctx, stored, ca)
  if (standing === 'untrusted') return [standing, aboutCa]
  const trusted = ca ?? (await withCaText(ctx.cluster, stored)).urlCA
  const dialled = await ctx.dial?.(`${url}/healthz`, trusted || undefined)
  switch (dialled?.outcome) {
    case undefined:
      return ['unchecked', `This runtime cannot call the address. Run inspect without --server.${aboutCa}`]
    case 'unreachable':
      return ['unchecked', `The address cannot be reached from here (${dialled.reason}).${aboutCa}`]
    case 'absent':
      return ['no-answer', `Nothing answers there (${dialled.reason}).`]
    case 'untrusted':
      return ['untrusted', `It does not trust the certificate there (${dialled.reason}).`]
    case 'wrong-name':
      return ['untrusted', 'The certificate there is for another name.']
    case 'answered':
      if ((parseJson(dialled.body) as { status?: unknown } | undefined)?.status !== 'ok')
        return ['no-answer', `What answers there is not kubejoin (HTTP ${dialled.status}).`]
      return stored === addresses[0]
        ? [standing, `The service answers there.${aboutCa}`]
        : ['earlier', `The service answers there, but has moved to ${addresses[0]?.url}.${aboutCa}`]
  }
}

export async function inspectDestination(ctx: Context, destination: Destination): Promise<InspectedDestination> {
  const { url, ca } = destination
  const [standing, detail] = await judge(ctx, destination)
  return { url, ca: ca === undefined ? undefined : caIdOf(ca), standing, detail }
}
