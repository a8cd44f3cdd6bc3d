import type { Command } from 'commander'

/** The headings of `kubejoin --help`. */
export const GROUP = { setUp: 'Setting up:', join: 'Joining machines:', operate: 'Operating:' } as const

/** A top-level command. Its module is loaded only when it is asked for, and adds its flags, subcommands and action. */
export interface Entry {
  name: string
  summary: string
  group: (typeof GROUP)[keyof typeof GROUP]
  load(): Promise<{ define(command: Command): void }>
}
