import type { Command } from 'commander'
import type { Cluster } from '../../../cluster/cluster.ts'
import { OWN_CA } from '../../../cluster/settings.ts'
import type { Choices } from '../../../deploy/cluster/options.ts'
import { parseDuration } from '../../../lib/time.ts'
import { UsageError } from '../../io/exit.ts'
import { examples, notEmpty } from '../../options.ts'
import { type DeployFlags, shaped, withRunFlags } from './flags.ts'
import { runDeploy } from './run.ts'

const image = shaped(
  /^(?=.{1,400}$)(([\w.-]+|\[[0-9a-f:]+\])(:\d+)?\/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?$/,
  'Give an image with no https://, such as registry.example.com/library/node.',
)

// Whoever has a Node with a pod has the service's rights, so a kubelet must not be able to set the label.
const nodeLabel = shaped(
  /^node-restriction\.kubernetes\.io\/[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/,
  "Give a label's name that no kubelet can set, such as node-restriction.kubernetes.io/kubejoin.",
)

function run(flags: DeployFlags & Choices): Promise<void> {
  if (flags.urlCa && flags.urlCa !== OWN_CA)
    throw new UsageError('The pods issue their own certificates, so leave --url-ca out. The Helm chart takes yours.')
  return runDeploy(
    { ...flags, name: 'kubejoin', clusterName: flags.destroy ? undefined : 'default', urlCa: OWN_CA },
    {
      async open(common, cluster) {
        const { inCluster } = await import('../../../deploy/cluster/index.ts')
        return inCluster(cluster as Cluster, { ...flags, ...common, readyWithin: parseDuration(flags.timeout) })
      },
    },
  )
}

export function defineCluster(command: Command): void {
  command
    .option('--url <url>', "where machines reach the pods (default: as before, or a node's address)", notEmpty)
    .option('--image <name>', "a mirror of the Node image; without a digest, it gets this release's", image)
    .option('--no-image', 'forget the --image of an earlier run')
    .option('--node-label <name>', 'run on the Nodes with this label (default: on the control plane)', nodeLabel)
    .option('--no-node-label', 'forget the --node-label of an earlier run')
  withRunFlags(command, (own) =>
    own
      .option('--dry-run', 'only say what it would do')
      .option('--destroy', 'remove the pods; keys, grants and evictions stay'),
  ).action(run)
  command.options.find(({ long }) => long === '--url-ca')?.hideHelp()
  examples(
    command,
    'kubejoin deploy cluster',
    'kubejoin deploy cluster --url https://join.example.com:8443',
    'kubejoin deploy cluster --image registry.example.com/library/node',
    'kubejoin deploy cluster --destroy',
  )
}
