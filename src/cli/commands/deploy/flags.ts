// The flags that the ways of deploying share.
import { domainToASCII } from 'node:url'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { contextName } from '../../api-server.ts'
import {
  duration,
  type KubeconfigOptions,
  type OutputOptions,
  withKubeconfig,
  withOutput,
  withYes,
} from '../../options.ts'
import { addInstallFlags, type InstallFlags } from '../install.ts'

export interface DeployFlags extends InstallFlags, KubeconfigOptions, OutputOptions {
  name: string
  clusterName?: string
  domain?: string
  apiServer?: string | false
  timeout: string
  dryRun?: boolean
  destroy?: boolean
  lostCluster?: string
  yes?: boolean
}

/** Checks a flag's value against its shape. */
export const shaped = (shape: RegExp, advice: string) => (text: string) => {
  if (shape.test(text.trim())) return text.trim()
  throw new InvalidArgumentError(advice)
}

const deploymentName = shaped(
  /^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$/,
  'Use up to 40 small letters, digits and hyphens, beginning with a letter.',
)

const hostName = shaped(
  /^(?=.{1,253}$)([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?\.)+[a-z][-a-z0-9]+$/,
  'Give a host name alone, such as join.example.com.',
)

function domain(text: string): string {
  const bare = text.trim().replace(/^https:\/\/|\.?\/?$/g, '')
  return hostName(/[/?#\\]/.test(bare) ? '' : domainToASCII(bare))
}

/** The flags of every deployment. `own` adds those that the platform describes itself. */
export function withRunFlags(command: Command, own: (command: Command) => Command): Command {
  own(command.option('--timeout <duration>', 'how long to wait for the service to be ready', duration, '5m'))
  withOutput(withYes(command))
  return withKubeconfig(addInstallFlags(command.optionsGroup('Installing in the cluster:')).optionsGroup('Options:'))
}

/** The flags of both clouds. `own` adds the cloud's own, which come first in the help. */
export function withDeployFlags(command: Command, own: (command: Command) => Command): Command {
  command
    .option('--name <name>', "the deployment's name, which its resources carry", deploymentName, 'kubejoin')
    .option('--cluster-name <name>', "the cluster's name in the service (default: your context's)", contextName)
    .option('--domain <host>', "a name of your own for the service's URL", domain)
  own(command).option('--no-api-server', 'forget the --api-server of an earlier run')
  return withRunFlags(command, (more) =>
    more
      .option('--dry-run', 'only say what it would do; it needs no account and calls nothing')
      .option('--destroy', 'take this cluster out of the deployment; with the last one, remove it all')
      .addOption(
        new Option('--lost-cluster <name>', 'with --destroy: take out this cluster, which no longer exists')
          .argParser(contextName)
          .conflicts('clusterName'),
      ),
  )
}
