import { type Entry, GROUP } from './entry.ts'
import { OPERATIONS } from './operations/index.ts'

export const COMMANDS: Entry[] = [
  {
    name: 'demo',
    summary: 'Watch a machine join a throwaway cluster on this computer',
    group: GROUP.setUp,
    load: () => import('./demo.ts'),
  },
  {
    name: 'up',
    summary: 'Install, serve from this machine, and print a first user-data',
    group: GROUP.setUp,
    load: () => import('./up.ts'),
  },
  {
    name: 'install',
    summary: 'Install or upgrade kubejoin in a cluster, or change its settings',
    group: GROUP.setUp,
    load: () => import('./install.ts'),
  },
  {
    name: 'serve',
    summary: 'Run the service',
    group: GROUP.setUp,
    load: () => import('./serve.ts'),
  },
  {
    name: 'kubeconfig',
    summary: "Issue the service's own kubeconfig",
    group: GROUP.setUp,
    load: () => import('./kubeconfig.ts'),
  },
  {
    name: 'grant',
    summary: 'Say who may join and how their nodes are set up',
    group: GROUP.join,
    load: () => import('./grant.ts'),
  },
  {
    name: 'user-data',
    summary: 'Print what a machine needs in order to join under a grant',
    group: GROUP.join,
    load: () => import('./user-data.ts'),
  },
  ...OPERATIONS,
]
