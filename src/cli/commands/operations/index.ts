import { type Entry, GROUP } from '../entry.ts'

const entry = (name: string, summary: string, load: Entry['load']): Entry => ({
  group: GROUP.operate,
  name,
  summary,
  load,
})

export const OPERATIONS: Entry[] = [
  entry('doctor', 'Check everything that a join depends on', () => import('./doctor.ts')),
  entry('node', 'Evict, readmit, replace and remove nodes', () => import('./node.ts')),
  entry('inspect', 'Say what leaked user-data is worth, spending nothing', () => import('./inspect.ts')),
  entry('freeze', 'Stop all joins, and delete all tokens', () => import('./freeze.ts')),
  entry('thaw', 'Resume joins after a freeze', () => import('./thaw.ts')),
  entry('keys', 'Rotate the key that signs passes', () => import('./keys.ts')),
]
