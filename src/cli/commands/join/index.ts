import type { Command } from 'commander'
import { describeApproval, describeDenial } from '../../../api/wording/joins.ts'
import { NO_NAME } from '../../../model/join.ts'
import { allPages, openApi } from '../../api.ts'
import { plain } from '../../io/layout.ts'
import { show } from '../../io/output.ts'
import { type ApiOptions, examples, notEmpty, withApi, withReason } from '../../options.ts'
import { describeJoin, isJoinId, successorOf } from './describe.ts'
import { defineList } from './list.ts'
import { defineWait } from './wait.ts'

const REFERENCE = "a node name, or a join's id"

async function showJoin(reference: string, options: ApiOptions): Promise<void> {
  const api = await openApi(options)
  const found = await api.getJoin({ join: reference })
  const named =
    found.nodeName === NO_NAME ? [] : await allPages((page) => api.listJoins({ node: found.nodeName, ...page }))
  const join = (!isJoinId(reference) && found.trusted && successorOf(found, named)) || found
  const namesakes = named.filter(({ id }) => id !== join.id)
  await show(options, { ...join, namesakes }, () => describeJoin(join, namesakes))
}

async function approve(reference: string, options: ApiOptions & { code?: string; reason?: string }): Promise<void> {
  const { code, reason } = options
  const join = await (await openApi(options)).approveJoin({ join: reference, code, reason })
  await show(options, join, () => plain(describeApproval(join)))
}

async function deny(reference: string, options: ApiOptions & { code?: string; reason?: string }): Promise<void> {
  const { code, reason } = options
  const join = await (await openApi(options)).denyJoin({ join: reference, code, reason })
  await show(options, join, () => plain(describeDenial(join)))
}

export function define(command: Command): void {
  defineList(command)

  const showing = command
    .command('show')
    .description('Show a join: its timeline, its credentials, its failure, and who else had its name')
    .argument('<name>', REFERENCE)
  examples(withApi(showing).action(showJoin), 'kubejoin join show w1')

  const approving = command
    .command('approve')
    .description('Let in a machine that waits for manual approval')
    .argument('<name>', REFERENCE)
    .option(
      '--code <code>',
      'only the machine that shows this code on its console; needed for a control-plane machine, or one that replaces a Node',
      notEmpty,
    )
  examples(withApi(withReason(approving)).action(approve), 'kubejoin join approve w1 --code K7QD-2MXB')

  const denying = command
    .command('deny')
    .description('Turn a waiting machine away for good')
    .argument('<name>', REFERENCE)
    .option('--code <code>', 'only the machine that has this approval code', notEmpty)
  examples(withApi(withReason(denying)).action(deny), 'kubejoin join deny w1 --reason "not ours"')

  defineWait(command)
  examples(command, 'kubejoin join list --watch', 'kubejoin join show w1', 'kubejoin join wait w1')
}
