import { type Cluster, createCluster } from '../cluster/cluster.ts'
import type { Connection, CredentialOwner } from '../kube/client.ts'
import { coalescer, unshared } from '../kube/reads.ts'
import { isProblem, messageOf, type Problem } from '../lib/problems.ts'
import { MINUTE, SECOND } from '../lib/time.ts'
import { chooseContext, contextProblem, type ReadFile, type ResolvedContext, resolveContext } from './access.ts'
import type { Kubeconfig } from './format.ts'
import { actAsService } from './service-account.ts'

/** Where a kubeconfig is kept. */
export interface Source {
  read(): Promise<Kubeconfig>
  readFile?: ReadFile
}

/** A source of the service's kubeconfig that can also be written. */
export interface Store extends Source {
  /** Saves `change(current)` unless it is undefined, starting again if another writer came first. */
  update(change: (current: Kubeconfig | undefined) => Promise<Kubeconfig | undefined>): Promise<void>
}

export interface ClusterSetOptions {
  source: Source
  identity: CredentialOwner
  /** Use only this context. Without it, a caller gets the current context and the service gets them all. */
  context?: string
  /** Throws a Problem for a context that this runtime cannot use. */
  connect(resolved: ResolvedContext, isDefault: boolean): Connection
  shareReads?: boolean
  /** Told of faults that the service carries on through. */
  warn?(detail: string): void
}

const REREAD_AFTER = MINUTE
const REREAD_AFTER_401 = 2 * SECOND
// A 401 this soon after the credentials changed may answer a call that carried the old ones, so the call is repeated.
const RETRY_WINDOW = 15 * SECOND

interface Member {
  cluster: Cluster
  /** The resolved context as JSON. The connection is replaced when this changes. */
  fingerprint: string
  changedAt: number
  connection: Connection
  problem?: Problem
}

/**
 * The clusters of a kubeconfig, the default first. It is read again each minute and after a 401; if that fails, the last
 * good reading stays in use. A context that cannot be used answers every call with the reason, and harms no other.
 */
export function clusterSet(options: ClusterSetOptions): () => Promise<Cluster[]> {
  const { source, identity, shareReads = true, warn } = options
  const shared = shareReads ? coalescer() : unshared
  let members = new Map<string, Member>()
  let readAt = 0
  let forcedAt = 0

  function connect(resolved: ResolvedContext, isDefault: boolean): Connection {
    if (identity === 'caller') return options.connect(resolved, isDefault)
    return actAsService(options.connect({ ...resolved, actAs: {} }, isDefault), resolved, shared)
  }

  async function memberFor(config: Kubeconfig, name: string, isDefault: boolean): Promise<Member> {
    const old = members.get(name)
    try {
      const resolved = await resolveContext(config, name, source.readFile)
      const fingerprint = JSON.stringify([resolved, isDefault])
      return old?.fingerprint === fingerprint
        ? old
        : withConnection(name, old, fingerprint, connect(resolved, isDefault))
    } catch (error) {
      const problem = isProblem(error) ? error : contextProblem(name, messageOf(error))
      const refuse = () => Promise.reject(problem)
      return { ...withConnection(name, undefined, '', { server: '', fetch: refuse, headers: refuse }), problem }
    }
  }

  function withConnection(name: string, old: Member | undefined, fingerprint: string, connection: Connection): Member {
    // New credentials keep the cluster's caches. A new address may be another cluster.
    if (old?.connection.server === connection.server)
      return Object.assign(old, { fingerprint, connection, changedAt: Date.now() })
    const member: Member = {
      fingerprint,
      connection,
      changedAt: 0,
      cluster: createCluster({
        name,
        identity,
        shareReads,
        connection: {
          server: connection.server,
          pageSize: connection.pageSize,
          fetch: (url, init) => member.connection.fetch(url, init),
          headers: () => member.connection.headers(),
          async refresh() {
            await shared('reread', rereadAfter401)
            return Date.now() - member.changedAt < RETRY_WINDOW || Boolean(await member.connection.refresh?.())
          },
        },
      }),
    }
    return member
  }

  async function read(): Promise<void> {
    readAt = Date.now()
    const config = await source.read()
    const first = chooseContext(config, options.context)
    const others = identity === 'caller' || options.context ? [] : config.contexts.map(({ name }) => name)
    const next = await Promise.all(
      [...new Set([first, ...others])].map((name) => memberFor(config, name, name === first)),
    )
    if (next.every(({ problem }) => problem)) throw next[0]?.problem
    for (const { cluster, problem } of next)
      if (problem && problem.message !== members.get(cluster.name)?.problem?.message) warn?.(problem.message)
    members = new Map(next.map((member) => [member.cluster.name, member]))
  }

  const reread = () => read().catch((error) => warn?.(`Keeping the last good kubeconfig. ${messageOf(error)}`))

  async function rereadAfter401(): Promise<void> {
    if (Date.now() - forcedAt < REREAD_AFTER_401) return
    await reread()
    forcedAt = Date.now()
  }

  return async () => {
    if (members.size === 0) await shared('read', async () => members.size === 0 && read())
    else if (Date.now() - readAt > REREAD_AFTER) await reread()
    return [...members.values()].map(({ cluster }) => cluster)
  }
}
