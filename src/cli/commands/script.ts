import { type Command, Option } from 'commander'
import { callerContext } from '../../cluster/caller.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { passForUpkeep } from '../../grants/pass.ts'
import { scriptOf } from '../../grants/script.ts'
import { hasPassed } from '../../lib/time.ts'
import { ACTIONS, type ActionName } from '../../machine/actions/table.ts'
import { localApi, openCluster } from '../api.ts'
import { worksUntil } from '../io/layout.ts'
import { keepOutputPrivate, printExactly, remark } from '../io/output.ts'
import { examples, type KubeconfigOptions, withKubeconfig } from '../options.ts'
import { printsUpdate, type UpdateFlags, withUpdateFlags } from './update-script.ts'

async function passFor(cluster: Cluster, name: string, action: ActionName) {
  if (action !== 'check') return (await localApi(cluster)).renderUserData({ name, format: 'pass' })
  const { text, id, grant } = await passForUpkeep(await callerContext(cluster), name, 'a check')
  return { userData: text, passId: id, expiresAt: grant.spec.expiresAt }
}

async function run(name: string, options: KubeconfigOptions & UpdateFlags & { action: ActionName }): Promise<void> {
  if (await printsUpdate(name, options)) return
  const action = ACTIONS[options.action]
  const cluster = await openCluster(options)
  const pass = action.holdsPass ? await passFor(cluster, name, options.action) : undefined
  const script = await scriptOf(cluster, name, action, pass?.userData.trim())
  if (pass) keepOutputPrivate()
  printExactly(`${script}\n`)
  if (!pass) return
  const life = hasPassed(pass.expiresAt, cluster.now()) ? 'has expired' : worksUntil(pass.expiresAt)
  remark(`This holds a secret, pass ${pass.passId}. It ${life}.`)
}

export function define(command: Command): void {
  const described = Object.entries(ACTIONS).map(([name, { does }]) => `${name}: ${does}`)
  command
    .argument('<grant>', "the grant's name")
    .addOption(new Option('--action <name>', described.join('; ')).choices(Object.keys(ACTIONS)).default('join'))
  withKubeconfig(withUpdateFlags(command)).action(run)
  examples(
    command,
    'kubejoin script workers | less',
    'kubejoin script workers --action check | ssh root@192.0.2.21 sh',
    'kubejoin script workers --action check | ssh root@192.0.2.21 KUBEJOIN_OUTPUT=json sh',
    'kubejoin script workers --action prepare > prepare.sh    # for an image builder',
    'kubejoin script workers --action update | ssh root@192.0.2.21 sh',
  )
}
