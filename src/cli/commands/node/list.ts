import type { Command } from 'commander'
import type { NodeSummary } from '../../../nodes/list.ts'
import { allPages, openApi } from '../../api.ts'
import { type Columns, relative, showList } from '../../io/layout.ts'
import { type ApiOptions, examples, notEmpty, withApi } from '../../options.ts'

const COLUMNS: Columns<NodeSummary> = {
  NAME: ({ name }) => name,
  STATUS: ({ ready, cordoned }) => `${ready ? 'Ready' : 'NotReady'}${cordoned ? ',Cordoned' : ''}`,
  ROLES: ({ roles }) => roles.join(','),
  VERSION: ({ version }) => version,
  GRANT: ({ grant }) => grant,
  STANDING: ({ standing }) => standing,
  DRIFT: ({ drift }) => drift && (drift.join(',') || 'none'),
  REGISTERED: ({ createdAt }) => relative(createdAt),
}

async function list({ grant, ...options }: ApiOptions & { grant?: string }): Promise<void> {
  const api = await openApi(options)
  const nodes = (await allPages((page) => api.listNodes(page))).filter((node) => !grant || node.grant === grant)
  await showList(options, nodes, COLUMNS, grant ? `No Node joined under grant "${grant}".` : 'There is no Node.')
}

export function defineList(node: Command): void {
  const command = node
    .command('list')
    .description('List Nodes, each with its grant, version, standing and drift')
    .option('--grant <name>', 'only those that joined under this grant', notEmpty)
  examples(withApi(command).action(list), 'kubejoin node list', 'kubejoin node list --grant workers -o json')
}
