import type { Command } from 'commander'
import type { GrantView } from '../../../api/views.ts'
import { maskPasswords } from '../../../api/wording/grants.ts'
import { isRotatedOut } from '../../../model/grant.ts'
import { openApi } from '../../api.ts'
import { describeAct, fields, section, when } from '../../io/layout.ts'
import { show, toYaml } from '../../io/output.ts'
import { type ApiOptions, examples, withApi } from '../../options.ts'

async function describe({ name, state, problem, createdAt, spec, status }: GrantView): Promise<string> {
  const { expiresAt, ...rest } = spec
  const { passes = [], spent, conditions: [ready] = [] } = status
  const working = passes
    .filter((pass) => state !== 'revoked' && !isRotatedOut(pass, Date.now()))
    .map(({ id, notAfter }) => `${id}   ${notAfter ? `until ${when(notAfter)}` : 'current'}`)
  const summary = fields({
    Name: name,
    State: state,
    Problem: problem ?? (state === 'active' && ready?.status === 'False' ? ready.message : undefined),
    Created: when(createdAt),
    Expires: when(expiresAt),
    Spent: spent && `${spent.at} by ${spent.nodeName}`,
    Paused: describeAct(status.paused),
    Rotated: describeAct(status.rotated),
    Revoked: describeAct(status.revoked),
  })
  return summary + section('Passes', working.join('\n')) + section('Spec', maskPasswords(await toYaml(rest)))
}

async function run(name: string, options: ApiOptions & { egress?: boolean }): Promise<void> {
  const api = await openApi(options)
  if (options.egress) {
    const egress = await api.getGrantEgress({ name })
    return show(options, egress, () => egress.hosts.join('\n'))
  }
  const grant = await api.getGrant({ name })
  await show(options, grant, () => describe(grant))
}

export function defineShow(grant: Command): void {
  const command = grant
    .command('show')
    .description("Show a grant's standing and its spec")
    .argument('<name>', "the grant's name")
    .option('--egress', 'list the hosts that its machines contact, for a firewall')
  withApi(command).action(run)
  examples(
    command,
    'kubejoin grant show workers',
    'kubejoin grant show workers --egress',
    'kubejoin grant show workers -o yaml > workers.yaml    # which grant apply reads',
  )
}
