import { type Command, Option } from 'commander'
import type { Cluster } from '../../cluster/cluster.ts'
import { earlierAddressesIn, OWN_CA } from '../../cluster/settings.ts'
import { DISTRIBUTIONS } from '../../distributions/table.ts'
import { checkInstall, type Installation, install, printableManifests, storedSettings } from '../../install/install.ts'
import { requireClusterAdmin } from '../../install/objects.ts'
import { allowedIn, CAPABILITY_NAMES, describeCapability } from '../../manifests/capabilities.ts'
import { SSO_KEYS, SSO_SETTINGS, type SsoSettings } from '../../model/sso.ts'
import { openCluster } from '../api.ts'
import { UsageError } from '../io/exit.ts'
import { fields } from '../io/layout.ts'
import { printExactly, remark, show, toJson, toYaml, warn } from '../io/output.ts'
import {
  collect,
  examples,
  type KubeconfigOptions,
  type OutputOptions,
  withKubeconfig,
  withOutput,
} from '../options.ts'
import { defaultUrlCa, describeTrust, urlCaOf } from '../service-trust.ts'

export interface InstallFlags extends SsoSettings {
  url?: string
  forgetUrl?: string[]
  /** A file, `service` or `public`. */
  urlCa?: string
  nodeEndpoint?: string
  distribution?: string
  console?: string
  /** Each is `KEY=VALUE`. */
  set?: string[]
  allow?: string[]
  disallow?: string[]
  /** Patterns. They replace those that the cluster has, and an empty one removes them all. */
  reserveName?: string[]
  allowUnconfined?: boolean
}

type Settings = Record<string, string | undefined>

function setting(text: string): [string, string] {
  const [, key, value = ''] = /^([A-Za-z][-\w.]*)=(.*)$/s.exec(text) ?? []
  if (!key) throw new UsageError(`--set ${text}: write it as --set KEY=VALUE, or --set KEY= to unset it.`)
  return [key, value]
}

/** The flags that have the names of their settings. */
const SAME_NAME = ['url', 'nodeEndpoint', 'distribution', 'console', ...SSO_KEYS] as const

async function settingsOf({ urlCa, reserveName, set = [], ...flags }: InstallFlags): Promise<Settings> {
  const named = {
    ...Object.fromEntries(SAME_NAME.map((key) => [key, flags[key]])),
    urlCA: urlCa === undefined ? undefined : await urlCaOf(urlCa),
    reservedNames: reserveName?.filter(Boolean).join(','),
  }
  return Object.fromEntries([...set.map(setting), ...Object.entries(named).filter(([, value]) => value !== undefined)])
}

export const checkInstallFlags = async (cluster: Cluster, flags: InstallFlags) =>
  checkInstall(cluster, { ...flags, settings: await settingsOf(flags) })

/** Installs as the flags say, with the service's own CA where machines are to trust that. It prints nothing. */
export async function installWithFlags(cluster: Cluster, flags: InstallFlags): Promise<Installation> {
  const settings = await settingsOf(flags)
  await requireClusterAdmin(cluster)
  settings.urlCA ??= defaultUrlCa(settings.url, await storedSettings(cluster))
  const installation = await install(cluster, { ...flags, settings })
  if (settings.urlCA === OWN_CA) await (await import('../../runtimes/node/service-ca.ts')).ensureServiceCa(cluster)
  return installation
}

async function printManifests(options: InstallFlags & OutputOptions): Promise<void> {
  const settings = await settingsOf(options)
  settings.urlCA ??= defaultUrlCa(settings.url, {})
  const items = printableManifests({ ...options, settings })
  if (options.output === 'json') printExactly(toJson({ apiVersion: 'v1', kind: 'List', items }))
  else printExactly((await Promise.all(items.map(toYaml))).join('---\n'))
  remark(describeTrust(settings))
  warn(allowedIn({ allow: options.allow?.join(',') }).map(describeCapability))
  if (options.allowUnconfined) warn(['These have no admission policies, so the service amounts to cluster-admin.'])
}

async function run(options: InstallFlags & KubeconfigOptions & OutputOptions & { print?: boolean }): Promise<void> {
  if (options.print) return printManifests(options)
  const cluster = await openCluster(options)
  const installation = await installWithFlags(cluster, options)
  const { settings, distribution, kubernetesVersion, nodeEndpoint, warnings } = installation
  const summary = fields({
    Cluster: `${distribution}, Kubernetes ${kubernetesVersion}`,
    'Service URL': settings.url,
    'Earlier URLs':
      earlierAddressesIn(settings)
        .map(({ url }) => url)
        .join(', ') || undefined,
    'Node endpoint': nodeEndpoint,
    Console: settings.console === 'off' ? 'off' : `${settings.url}/console`,
    "Admins' issuer": settings.adminIssuer,
    'Reserved names': settings.reservedNames?.replaceAll(',', ', '),
    Allowed: allowedIn(settings).join(', ') || undefined,
  })
  await show(options, installation, () => `Installed kubejoin in context "${cluster.name}".\n${summary}`)
  remark(describeTrust(settings))
  warn(warnings)
}

/** The flags that `installWithFlags` reads, apart from `--url`. */
export const addInstallFlags = (command: Command) =>
  command
    .option('--url-ca <file>', 'the CA that machines trust there: a file, "service" for its own, or "public"')
    .option('--node-endpoint <host:port>', 'where nodes reach the API server (default: as the cluster says)')
    .option('--distribution <name>', `${DISTRIBUTIONS.map(({ name }) => name).join(', ')} (default: detected)`)
    .option('--set <key=value>', "a distribution's own setting; an empty value unsets (repeatable)", collect)
    .option('--allow <name>', `give the service a wider right: ${CAPABILITY_NAMES.join(', ')} (repeatable)`, collect)
    .option('--disallow <name>', 'take such a right back (repeatable)', collect)
    .option(
      '--reserve-name <pattern>',
      'names that no pass may take, such as "cp-*"; give them all, or "" for none (repeatable)',
      collect,
    )
    .option('--allow-unconfined', 'let the service work as cluster-admin where no policy confines it, as before 1.30')

function addPeopleFlags(command: Command): void {
  const add = (flag: string, help: string) =>
    command.addOption(new Option(flag, help).helpGroup('The console and single sign-on:'))
  add('--console <on|off>', 'whether the service serves /console (default: on)')
  for (const { flag, help, byDefault } of Object.values(SSO_SETTINGS))
    add(flag, byDefault ? `${help} (default: ${byDefault})` : help)
}

export function define(command: Command): void {
  command.option('--url <url>', 'where machines reach the service; needed the first time')
  command.option('--forget-url <url>', 'an earlier address that no user-data holds any more (repeatable)', collect)
  addInstallFlags(command).option('--print', 'print the manifests instead, without a cluster')
  addPeopleFlags(command)
  withKubeconfig(withOutput(command)).action(run)
  examples(
    command,
    'kubejoin install --url https://192.0.2.5:8443',
    'kubejoin install --url https://join.example.com --url-ca public',
    'kubejoin install --node-endpoint api.example.com:6443    # other settings are kept',
    'kubejoin install --admin-issuer https://login.example.com --admin-audience kubejoin-console',
    'kubejoin install --forget-url https://192.0.2.5:8443',
    'kubejoin install --allow any-token-revocation',
    'kubejoin install --url https://join.example.com --url-ca public --print > kubejoin.yaml',
  )
}
