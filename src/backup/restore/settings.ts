// Which of the backup's settings a restore installs. The cluster's own always stay.

import { quote } from 'shlex'
import type { Cluster } from '../../cluster/cluster.ts'
import { readVersion } from '../../cluster/facts.ts'
import { addressesIn, Settings } from '../../cluster/settings.ts'
import { DISTRIBUTIONS } from '../../distributions/table.ts'
import { isPolicy } from '../../install/manifests.ts'
import { pathOf } from '../../install/objects.ts'
import { allowedIn } from '../../manifests/capabilities.ts'
import { SETTINGS_CONFIG_MAP } from '../../model/names.ts'
import { type Contents, named } from '../contents.ts'
import type { Situation } from './situation.ts'

type Values = Record<string, string>

const settingsIn = ({ configMaps }: Contents): Values =>
  Object.fromEntries(Object.entries(named(configMaps, SETTINGS_CONFIG_MAP)?.data ?? {}).filter(([, value]) => value))

/** Whether a distribution's own setting adds a right, or takes a policy away. */
function widens(setting: Values, version: string): boolean {
  return DISTRIBUTIONS.some(({ manifests = () => [] }) => {
    const [before, after] = [manifests({}, version), manifests(setting, version)]
    const [had, has] = [new Set(before.map(pathOf)), new Set(after.map(pathOf))]
    return (
      after.some((one) => !isPolicy(one) && !had.has(pathOf(one))) ||
      before.some((one) => isPolicy(one) && !has.has(pathOf(one)))
    )
  })
}

const FLAGS: Values = { nodeEndpoint: '--node-endpoint', distribution: '--distribution' }

export interface SettingsPlan {
  /** For `install`. */
  changes: Values
  allowUnconfined: boolean
  /** The flags of `install` that would set what is not carried over. */
  leftOut: string[]
  /** The addresses in the backup's user-data that the service no longer has as its own. */
  earlierUrls: string[]
}

export async function planSettings(cluster: Cluster, situation: Situation): Promise<SettingsPlan> {
  const [saved, present] = [settingsIn(situation.backup), settingsIn(situation.present)]
  const { url, urlCA, earlierUrls, allow, allowUnconfined, reservedNames, ...others } = saved
  const version = await readVersion(cluster)
  const isCarried = ([key, value]: [string, string]) =>
    Object.hasOwn(Settings.shape, key)
      ? situation.sameCluster || !FLAGS[key]
      : situation.sameCluster && !widens({ [key]: value }, version)
  // An installation that goes on from the backup has unset a setting, or forgotten an address, on purpose.
  const goesOn = situation.sameInstallation && Boolean(present.url)
  const missing = goesOn ? [] : Object.entries(others).filter(([key]) => !present[key])
  const all = [...addressesIn(present), ...(goesOn ? [] : addressesIn(saved))]
  const [address, ...earlier] = all.filter((one, index) => all.findIndex(({ url }) => url === one.url) === index)
  const reserved = new Set([present.reservedNames, reservedNames].flatMap((list) => list?.split(',') ?? []))
  return {
    changes: {
      ...Object.fromEntries(missing.filter(isCarried)),
      url: address?.url ?? '',
      urlCA: address?.urlCA ?? '',
      earlierUrls: earlier.length > 0 ? JSON.stringify(earlier) : '',
      reservedNames: [...reserved].join(','),
    },
    allowUnconfined: Boolean(present.allowUnconfined),
    leftOut: [
      ...allowedIn({ allow })
        .filter((name) => !allowedIn(present).includes(name))
        .map((name) => `--allow ${name}`),
      ...missing
        .filter((setting) => !isCarried(setting))
        .map(([key, value]) => (FLAGS[key] ? `${FLAGS[key]} ${quote(value)}` : `--set ${quote(`${key}=${value}`)}`)),
    ],
    earlierUrls: url && url !== address?.url ? [url] : [],
  }
}
