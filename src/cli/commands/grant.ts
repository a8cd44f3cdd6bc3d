import type { Command } from 'commander'
import { defineCreate } from '../grants/create.ts'
import { examples } from '../options.ts'

export function define(command: Command): void {
  for (const defineOne of [defineCreate]) defineOne(command)
  examples(
    command,
    'kubejoin grant create workers --max-nodes 10',
    'kubejoin grant list',
    'kubejoin grant show workers',
  )
}
