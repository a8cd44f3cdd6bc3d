import { type Command, InvalidArgumentError } from 'commander'
import type { OwnCa } from '../../cluster/own-ca.ts'
import { OWN_CA, presentAddressIn, readFreshSettings } from '../../cluster/settings.ts'
import { poll } from '../../lib/poll.ts'
import { DAY, parseDuration, SECOND, timestamp } from '../../lib/time.ts'
import { caIdOf } from '../../model/addresses.ts'
import { dial } from '../../runtimes/node/dial.ts'
import { openCluster } from '../api.ts'
import { when } from '../io/layout.ts'
import { remark, show, warn } from '../io/output.ts'
import {
  duration,
  examples,
  type KubeconfigOptions,
  type OutputOptions,
  withKubeconfig,
  withOutput,
} from '../options.ts'

type Options = KubeconfigOptions & OutputOptions

const LONGEST_OVERLAP = 3650 * DAY
const TAKEN_UP_WITHIN = 40 * SECOND

const load = () => import('../../runtimes/node/rotate-ca.ts')

function overlapLength(text: string): number {
  const length = parseDuration(duration(text))
  if (length <= LONGEST_OVERLAP) return length
  throw new InvalidArgumentError('Give at most 3650d.')
}

function report(options: Options, { cert, earlier }: OwnCa, warnings: string[] = []) {
  const overlap = earlier && { ca: caIdOf(earlier.cert), until: timestamp(earlier.until) }
  warn(warnings)
  return show(options, { ca: caIdOf(cert), earlier: overlap, warnings }, () =>
    [
      `New user-data holds CA ${caIdOf(cert)}. Render each grant's again with: kubejoin user-data GRANT`,
      overlap
        ? `User-data with CA ${overlap.ca} works until ${when(overlap.until)}. kubejoin doctor shows whether machines still come with it.`
        : 'User-data with any earlier CA no longer works.',
    ].join('\n'),
  )
}

/** Waits until user-data with the new CA can join. Gives warnings. */
async function waitUntilServed(url: string, ca: string): Promise<string[]> {
  remark(`Waiting for ${url} to take up the new CA...`)
  const answer = async () => {
    const dialled = await dial(`${url}/healthz`, ca)
    return dialled.outcome !== 'untrusted' && dialled
  }
  const dialled = await poll(answer, { within: TAKEN_UP_WITHIN, pause: () => SECOND })
  if (dialled?.outcome === 'answered') return []
  return [
    dialled
      ? `${url} could not be checked from here. A running service takes up the new CA within 15 seconds. See: kubejoin doctor`
      : `${url} still has a certificate that new user-data does not trust. Upgrade or restart the service, and run kubejoin doctor.`,
  ]
}

async function rotate(options: Options & { overlap: number }): Promise<void> {
  const cluster = await openCluster(options)
  const { url, urlCA } = presentAddressIn(await readFreshSettings(cluster))
  const ca = await (await load()).rotateCa(cluster, options.overlap)
  if (urlCA === OWN_CA) return report(options, ca, await waitUntilServed(url, ca.cert))
  const unused = `User-data for ${url} does not follow the service's own CA, so it has not changed. Name another CA with: kubejoin install --url-ca service|FILE`
  warn([unused])
  await show(
    options,
    { ca: caIdOf(ca.cert), warnings: [unused] },
    () => `The service's own CA is now ${caIdOf(ca.cert)}.`,
  )
}

async function moveEnd(length: number, options: Options): Promise<void> {
  await report(options, await (await load()).setOverlap(await openCluster(options), length))
  remark('A running service follows within 15 seconds.')
}

export function define(command: Command): void {
  const rotating = command
    .command('rotate')
    .description('Make a new CA for the service')
    .requiredOption(
      '--overlap <duration>',
      'how long user-data with the old CA goes on working; 0 for a leak',
      overlapLength,
    )
  const rotations = ['kubejoin ca rotate --overlap 30d', 'kubejoin ca rotate --overlap 0    # its key has leaked']
  examples(withKubeconfig(withOutput(rotating)).action(rotate), ...rotations)
  const moving = command
    .command('overlap')
    .description("Make the last rotation's overlap longer or shorter")
    .argument('<duration>', 'from now; 0 ends it, and deletes the old key', overlapLength)
  examples(withKubeconfig(withOutput(moving)).action(moveEnd), 'kubejoin ca overlap 7d', 'kubejoin ca overlap 0')
  examples(command, ...rotations, 'kubejoin ca overlap 7d')
}
