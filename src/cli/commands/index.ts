import type { Command } from 'commander'
import { withSmallHeap } from '../small-heap.ts'

/** The headings of `kubejoin --help`. */
const GROUP = { setUp: 'Setting up:', join: 'Joining machines:', operate: 'Operating:' } as const

/** A top-level command. Its module is loaded only when it is asked for, and adds its flags, subcommands and action. */
export interface Entry {
  name: string
  summary: string
  group: (typeof GROUP)[keyof typeof GROUP]
  load(): Promise<{ define(command: Command, load: typeof loadCommand): void }>
}

const entry = (group: Entry['group'], name: string, summary: string, load: Entry['load']): Entry => ({
  group,
  name,
  summary,
  load,
})

const { setUp, join, operate } = GROUP

export const COMMANDS: Entry[] = [
  entry(setUp, 'demo', 'Watch a machine join a throwaway cluster on this computer', () => import('./demo/index.ts')),
  entry(
    setUp,
    'up',
    'Install, serve from this machine, and print a first user-data',
    withSmallHeap(() => import('./up.ts')),
  ),
  entry(
    setUp,
    'deploy',
    'Run the service in the cluster, on Cloudflare Workers or on AWS Lambda',
    () => import('./deploy/index.ts'),
  ),
  entry(setUp, 'install', 'Install or upgrade kubejoin, or change its settings', () => import('./install.ts')),
  entry(
    setUp,
    'serve',
    'Run the service',
    withSmallHeap(() => import('./serve.ts')),
  ),
  entry(setUp, 'kubeconfig', "Issue the service's own kubeconfig", () => import('./kubeconfig.ts')),
  entry(setUp, 'uninstall', 'Remove kubejoin, with all grants, tokens and history', () => import('./uninstall.ts')),
  entry(join, 'grant', 'Say who may join and how their nodes are set up', () => import('./grant/index.ts')),
  entry(join, 'user-data', 'Print what a machine needs in order to join under a grant', () => import('./user-data.ts')),
  entry(
    join,
    'script',
    'Print the script that a machine runs, to read it, check a machine or prepare an image',
    () => import('./script.ts'),
  ),
  entry(join, 'machine', "Keep a grant's inventory of machines", () => import('./machine/index.ts')),
  entry(join, 'join', "See, approve and wait for machines' joins", () => import('./join/index.ts')),
  entry(join, 'token', 'Mint a token to paste by hand; list and revoke tokens', () => import('./token.ts')),
  entry(operate, 'console', 'Open the web console, with your own kubeconfig', () => import('./console.ts')),
  entry(operate, 'status', 'Show grants, nodes, joins and health on one screen', () => import('./status.ts')),
  entry(operate, 'doctor', 'Check everything that a join depends on', () => import('./doctor.ts')),
  entry(operate, 'node', 'Evict, readmit, replace and remove nodes', () => import('./node/index.ts')),
  entry(operate, 'inspect', 'Say what leaked user-data is worth, spending nothing', () => import('./inspect.ts')),
  entry(operate, 'freeze', 'Stop all joins, and delete all tokens', () => import('./freeze.ts')),
  entry(operate, 'thaw', 'Resume joins after a freeze', () => import('./thaw.ts')),
  entry(operate, 'keys', 'Rotate the key that signs passes', () => import('./keys.ts')),
  entry(operate, 'ca', "Rotate the CA of the service's own certificates", () => import('./ca.ts')),
  entry(operate, 'webhook', 'Send the webhook a test message', () => import('./webhook.ts')),
  entry(operate, 'backup', 'Save all that user-data depends on to a file', () => import('./backup.ts')),
  entry(operate, 'restore', 'Put a backup into the same cluster or a new one', () => import('./restore.ts')),
  entry(operate, 'sweep', 'Clean up now, as the service does on a timer', () => import('./sweep.ts')),
  entry(setUp, 'completion', 'Print a completion script for bash, zsh or fish', () => import('./completion/index.ts')),
]

/** Has a top-level command's module define it. Shell completion is given this function, to look into the other commands. */
export async function loadCommand(command: Command): Promise<void> {
  const loaded = await COMMANDS.find(({ name }) => name === command.name())?.load()
  loaded?.define(command, loadCommand)
}
