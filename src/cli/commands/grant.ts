import type { Command } from 'commander'
import { defineApply } from '../grants/apply.ts'
import { defineCreate } from '../grants/create.ts'
import { defineEdit } from '../grants/edit.ts'
import { defineList } from '../grants/list.ts'
import { defineDelete, defineRevoke } from '../grants/revoke.ts'
import { defineRotate } from '../grants/rotate.ts'
import { defineShow } from '../grants/show.ts'
import { examples } from '../options.ts'

export function define(command: Command): void {
  defineCreate(command)
  defineApply(command)
  defineList(command)
  defineShow(command)
  defineEdit(command)
  defineRotate(command)
  defineRevoke(command)
  defineDelete(command)
  examples(command, 'kubejoin grant create workers --max-nodes 10', 'kubejoin grant list', 'kubejoin grant edit --help')
}
