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
    name: 'install',
    summary: 'Install or upgrade kubejoin in a cluster, or change its settings',
    group: GROUP.setUp,
    load: () => import('./install.ts'),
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
