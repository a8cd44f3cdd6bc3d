// A deployment is one Worker, function or DaemonSet, with all that it needs. It serves one or more clusters, its members.
import type { Cluster } from '../cluster/cluster.ts'

export interface Member {
  /** What the service calls the cluster. */
  name: string
  /** The uid of its namespace kube-system. Absent if the cluster was added by other means. */
  id?: string
}

/** The cluster that is being added to a deployment, or upgraded in it. */
export interface Target extends Required<Member> {
  cluster: Cluster
}

/** What a platform finds of a deployment. */
export interface Found {
  /** The account, and the region if there is one. */
  place: string
  members: Member[]
}

/** What to do for one cluster, once everything has been checked. */
export interface Plan<Route> {
  /** How the service reaches the cluster. The cluster keeps this, so that an upgrade needs no flags. Undefined if there is nothing to keep. */
  route: Route
  /** For `--dry-run`, where planning needs no account. */
  preview?: { url: string; resources: string[]; notes: string[] }
  /** Makes whatever decides the service's addresses. The first is the best. */
  provision(): Promise<string[]>
  /** Puts the service to work for the cluster. A service that runs outside it gets its token from `issueToken`. */
  connect(issueToken: () => Promise<string>): Promise<void>
  /** Wraps the wait for the service, for a platform that has something to try if it fails. Gives warnings. `pods` are the uids of the pods that may answer. */
  settle?(waitUntilReady: (pods?: string[]) => Promise<void>): Promise<string[]>
  /** Removes what the service needed before this run, and no longer does. */
  prune?(): Promise<void>
  /** What to look at if the service never becomes ready. */
  advice: string
}

/** One cloud, or the cluster itself. `find` comes first. Every change can be repeated, and none depends on what an earlier run remembered. */
export interface Platform<Route = unknown> {
  kind: 'cloudflare' | 'aws' | 'cluster'
  /** The deployment's name. */
  name: string
  /** Checks the credentials, and changes nothing. */
  find(): Promise<Found>
  /** Checks the permissions and the options, and changes nothing. */
  plan(target: Target, earlier: Route | undefined): Promise<Plan<Route>>
  /** Checks the permissions that `disconnect` and `destroy` need. */
  checkRemoval(route?: Route): Promise<void>
  /** Names what removing a member deletes. With the last member, that is the whole deployment. */
  partsOf(member: string, isLast: boolean): string[]
  /** Takes one cluster out of the deployment. */
  disconnect(member: string): Promise<void>
  /** Removes the deployment, which has no other members. */
  destroy(member: string): Promise<void>
  /** Removes what the platform runs in the cluster. */
  leave?(cluster: Cluster, member: string): Promise<void>
  /** Throws an error of the cloud's SDK as a Problem, and any other as it is. */
  explain(error: unknown): never
}

/** What a deployment would consist of. */
export interface Outline {
  resources: string[]
  permissions: string[]
  /** CloudFormation's. */
  template?: object
}

export interface Progress {
  step(text: string): void
  note(text: string): void
  warn(text: string): void
}

/** What every platform is given. */
export interface PlatformOptions {
  name: string
  domain?: string
  /** False forgets the address that an earlier run was given. */
  apiServer?: string | false
  /** The folder of the built package, which holds the bundles. */
  dist: string
  progress: Progress
}
