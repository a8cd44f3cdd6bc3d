import { type Command, Option } from 'commander'
import type { UserDataView } from '../../api/routes/passes.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { OWN_CA, parseSettings } from '../../cluster/settings.ts'
import { storedSettings } from '../../install/install.ts'
import { requireClusterAdmin } from '../../install/objects.ts'
import { hostPort } from '../../lib/addresses.ts'
import { nameField } from '../../lib/fields.ts'
import { describeIssues, isProblem, Problem } from '../../lib/problems.ts'
import { DAY, timestamp } from '../../lib/time.ts'
import { fileSource } from '../../runtimes/node/kubeconfig-files.ts'
import { chooseOwnAddress } from '../../runtimes/node/own-address.ts'
import { listen } from '../../runtimes/node/server.ts'
import { listenAddressFor } from '../../runtimes/node/service.ts'
import { DEFAULT_FORMAT, FORMAT_NAMES } from '../../userdata/formats/table.ts'
import { localApi, openCluster } from '../api.ts'
import { UsageError } from '../io/exit.ts'
import { worksUntil } from '../io/layout.ts'
import { logTo } from '../io/log.ts'
import { keepOutputPrivate, printExactly, remark, warn } from '../io/output.ts'
import { examples, type KubeconfigOptions, notEmpty, withKubeconfig } from '../options.ts'
import { addInstallFlags, type InstallFlags, installWithFlags } from './install.ts'
import { addServeFlags, type ServeFlags, serveOptionsOf, serveUntilStopped } from './serve.ts'

type Flags = InstallFlags & ServeFlags & KubeconfigOptions & { grant: string; format: string }

const DEFAULT_PORT = 8443
const GRANT_LIFE = 30 * DAY

const endsTlsItself = ({ tlsCert, behindProxy }: Flags) => !tlsCert && !behindProxy

async function chooseUrl(cluster: Cluster, flags: Flags): Promise<{ url: string; why: string }> {
  if (flags.url) return { url: flags.url, why: 'you gave it' }
  const { url, urlCA } = await storedSettings(cluster)
  if (url?.startsWith('https:') && urlCA !== OWN_CA && endsTlsItself(flags))
    throw new UsageError(
      `This cluster's service is at ${url}, with a certificate that is not its own. To move it here, which changes all user-data, give --url.`,
    )
  if (url) return { url, why: 'the cluster is set up for it' }
  if (!endsTlsItself(flags)) throw new UsageError('With --tls-cert or --behind-proxy, give the address with --url.')
  const { host, port = DEFAULT_PORT } = flags.listen ?? {}
  if (host && !/^(0\.0\.0\.0|::)$/.test(host))
    return { url: `https://${hostPort(host, port)}`, why: '--listen names it' }
  const { items } = await cluster.nodes.page({ limit: 20 })
  const own = chooseOwnAddress(items.flatMap(({ status }) => status?.addresses ?? []).map(({ address }) => address))
  if (!own) throw new UsageError('This machine has no network address that others could reach. Give one with --url.')
  return { url: `https://${hostPort(own.host, port)}`, why: own.why }
}

async function userDataOfFirstGrant(cluster: Cluster, { grant, format }: Flags): Promise<UserDataView> {
  const api = await localApi(cluster)
  await api.createGrant({ name: grant, spec: { expiresAt: timestamp(Date.now() + GRANT_LIFE) } }).catch((error) => {
    if (!isProblem(error, 'already_exists')) throw error
  })
  return api.renderUserData({ name: grant, format }).catch((error) => {
    if (!isProblem(error, 'grant_revoked', 'grant_expired')) throw error
    throw new Problem(
      error.code,
      `Grant "${grant}" is revoked or expired. Start another with: kubejoin up --grant NAME`,
    )
  })
}

async function run(flags: Flags): Promise<void> {
  const serveOptions = serveOptionsOf(flags)
  const name = nameField.safeParse(flags.grant)
  if (!name.success) throw new UsageError(`--grant ${describeIssues(name.error.issues)}.`)
  if (flags.listen?.port === 0) throw new UsageError('User-data holds the port, so --listen needs a fixed one.')
  const cluster = await openCluster(flags)
  await requireClusterAdmin(cluster)
  const { url, why } = await chooseUrl(cluster, flags)
  parseSettings({ url }, 'invalid_request')
  // Tried first, so that a busy port leaves the cluster's settings as they were.
  await (await listen(listenAddressFor(new URL(url), serveOptions), async () => new Response())).close(0)

  const urlCa = flags.urlCa ?? (url.startsWith('https:') && endsTlsItself(flags) ? OWN_CA : undefined)
  const { warnings } = await installWithFlags(cluster, { ...flags, url, urlCa })
  remark(`Installed kubejoin in context "${cluster.name}".`)
  remark(`Machines will call ${url}, because ${why}. To change that: kubejoin up --url https://HOST:PORT`)
  const view = await userDataOfFirstGrant(cluster, flags)
  warn([...new Set([...warnings, ...view.warnings])])

  await serveUntilStopped({
    ...serveOptions,
    source: fileSource(flags.kubeconfig),
    context: cluster.name,
    log: logTo(process.stderr),
  })
  keepOutputPrivate()
  printExactly(view.userData)
  remark(
    `Boot a machine with the user-data of grant "${flags.grant}". It holds a secret, and ${worksUntil(view.expiresAt)}.`,
  )
  remark('Machines can join while this runs. Watch them with: kubejoin join list --watch')
}

export function define(command: Command): void {
  command
    .option('--url <url>', "where machines reach the service (default: as before, or this machine's address)", notEmpty)
    .option('--grant <name>', 'the grant to print user-data for; made, for 30 days, if it is absent', 'first')
    .addOption(
      new Option('--format <name>', 'what will read the user-data').choices(FORMAT_NAMES).default(DEFAULT_FORMAT),
    )
  addInstallFlags(command.optionsGroup('As for install:'))
  addServeFlags(command.optionsGroup('As for serve:'))
  withKubeconfig(command).action(run)
  examples(command, 'kubejoin up > user-data.txt', 'kubejoin up --url https://host.lima.internal:8443 --format curl')
}
