import { type Command, Option } from 'commander'
import { guardScriptOf } from '../../grants/guard-script.ts'
import { openCluster } from '../api.ts'
import { printExactly } from '../io/output.ts'
import { examples, type KubeconfigOptions, withKubeconfig } from '../options.ts'
import { printsUpdate, type UpdateFlags, withUpdateFlags } from './update-script.ts'

async function run(grant: string, options: KubeconfigOptions & UpdateFlags): Promise<void> {
  if (await printsUpdate(grant, options)) return
  printExactly(`${await guardScriptOf(await openCluster(options), grant)}\n`)
}

export function define(command: Command): void {
  const action = new Option(
    '--action <name>',
    'update: bring a joined node into line with its grant; guard: replace the guard and kubejoin-reset, and stop nothing',
  )
  command
    .argument('<grant>', 'the grant that the node joined under')
    .addOption(action.choices(['update', 'guard']).makeOptionMandatory())
  withKubeconfig(withUpdateFlags(command)).action(run)
  examples(command, 'kubejoin script workers --action update | ssh root@192.0.2.21 sh')
}
