import { type Command, InvalidArgumentError } from 'commander'
import { readSettings } from '../../cluster/settings.ts'
import { issueCredential, kubeconfigOf, TOKEN_LIFE } from '../../kubeconfig/credential.ts'
import { printKubeconfig } from '../../kubeconfig/format.ts'
import { withContext } from '../../kubeconfig/store/contexts.ts'
import { openStore } from '../../kubeconfig/store/store.ts'
import { isThisMachine } from '../../lib/addresses.ts'
import { DAY, MINUTE, parseDuration } from '../../lib/time.ts'
import { NAMESPACE } from '../../model/names.ts'
import { openCluster } from '../api.ts'
import { apiServerCaOf, clusterEntry, contextName, serverUrl } from '../api-server.ts'
import { when } from '../io/layout.ts'
import { keepOutputPrivate, printExactly, remark, warn } from '../io/output.ts'
import { examples, type KubeconfigOptions, notEmpty, withKubeconfig } from '../options.ts'

interface Flags extends KubeconfigOptions {
  name?: string
  apiServer?: string
  apiServerCa?: string
  ttl?: number
  store?: string
}

function life(text: string): number {
  const ms = parseDuration(text)
  if (ms >= 10 * MINUTE && ms <= 3650 * DAY) return ms
  throw new InvalidArgumentError('Give a duration from 10m to 3650d.')
}

async function run(flags: Flags): Promise<void> {
  const store = flags.store ? openStore(flags.store) : undefined
  const cluster = await openCluster(flags)
  await readSettings(cluster)
  const name = flags.name ?? cluster.name
  const entry = await clusterEntry(cluster, flags, { ...flags, ca: await apiServerCaOf(flags.apiServerCa) })
  if (!store) keepOutputPrivate()
  const lifeMs = flags.ttl ?? TOKEN_LIFE
  const { expiresAt, secret } = await issueCredential(cluster, { context: name, lifeMs }, async ({ token }) => {
    const config = kubeconfigOf(name, entry, token)
    if (store) await store.update(async (stored) => withContext(stored, config, { replace: Boolean(flags.name) }))
    else printExactly(printKubeconfig(config))
  })

  if (store) remark(`Wrote context "${name}" to ${flags.store}. The service's scheduled run renews its token.`)
  remark(`The token expires at ${when(expiresAt)}. Earlier ones still work.`)
  remark(`Revoke it with: kubectl -n ${NAMESPACE} delete secret ${secret.name}`)
  if (Date.parse(expiresAt) < Date.now() + lifeMs * 0.9 - 5 * MINUTE) warn(["The cluster shortened the token's life."])
  if (isThisMachine(new URL(entry.server ?? '').hostname))
    warn([`Only this machine can reach ${entry.server}. For a service elsewhere, give --api-server.`])
}

export function define(command: Command): void {
  command
    .option('--name <name>', "the cluster's name in the service (default: your context's)", contextName)
    .option('--api-server <url>', 'where the service reaches the API server (default: where you do)', serverUrl)
    .option('--api-server-ca <file>', 'the CA of that address, or "public" (default: the cluster\'s)', notEmpty)
    .option('--ttl <duration>', 'how long the token lasts (default: 90d)', life)
    .option('--store <address>', 'write it to aws-secrets-manager:NAME, beside other clusters', notEmpty)
  withKubeconfig(command).action(run)
  examples(
    command,
    'kubejoin kubeconfig --name prod > service.kubeconfig',
    'kubejoin kubeconfig --name prod --api-server https://10.0.0.10:6443 --store aws-secrets-manager:kubejoin',
    'kubejoin kubeconfig --api-server https://api.example.com --api-server-ca public | wrangler secret put KUBEJOIN_KUBECONFIG',
  )
}
