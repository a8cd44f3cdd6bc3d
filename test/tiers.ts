// Which command runs a test file. Its folder decides, apart from the exceptions here.

/** Cluster tests that are left to `npm run test:full`, because they are slow or need a large download. */
const SLOW_CLUSTER = [
  'test/cluster/{alerts,backup,console,deploy,distributions,faults,kubeconfig,runtimes}/**/*.test.ts',
  'test/cluster/cli/{confinement,demo,incidents-and-nodes,install,manual,moves,old-cluster,ownership,terminal}.test.ts',
  'test/cluster/api/{generated-client,routes}.test.ts',
  'test/cluster/joins/{admission,capacity,control-plane,limits}.test.ts',
  'test/cluster/nodes/{adopt,comeback,earlier-certificates,nodes,outage,retire,updates}.test.ts',
  'test/cluster/proofs/workers.test.ts',
  'test/cluster/grants/{operating,revocation}.test.ts',
  'test/cluster/auth/{holders,teams}.test.ts',
]

/** Cluster tests that even CI has no time for. Unlike those in `real`, they can reach a package registry. */
const SLOWEST_CLUSTER = ['test/cluster/deploy/package-sources.test.ts']

/** The few real boots that `npm test` has time for. */
const QUICK_MACHINE = ['test/machine/joins/join.test.ts']

const all = (folder: string) => [`test/${folder}/**/*.test.ts`]

/**
 * The files of each Vitest project. `npm run test:full` runs those whose name ends in `-full`, `npm run test:real` runs
 * those that end in `real`, `npm run test:vm` runs `vm`, and `npm test` the others.
 */
export const TIERS: Record<string, { include: string[]; exclude?: string[] }> = {
  unit: { include: all('unit') },
  programs: { include: all('programs') },
  cluster: { include: all('cluster'), exclude: SLOW_CLUSTER },
  machine: { include: QUICK_MACHINE },
  'cluster-full': { include: SLOW_CLUSTER, exclude: SLOWEST_CLUSTER },
  'cluster-real': { include: SLOWEST_CLUSTER },
  'machine-full': { include: all('machine'), exclude: QUICK_MACHINE },
  real: { include: all('real') },
  vm: { include: all('vm') },
}
