import type { Command } from 'commander'
import { examples } from '../../options.ts'
import { defineAws } from './aws.ts'
import { defineCloudflare } from './cloudflare.ts'
import { defineCluster } from './cluster.ts'

export function define(command: Command): void {
  defineCluster(command.command('cluster').description('Deploy or upgrade the service in the cluster itself'))
  defineCloudflare(command.command('cloudflare').description('Deploy or upgrade the service as a Cloudflare Worker'))
  defineAws(command.command('aws').description('Deploy or upgrade the service as an AWS Lambda function'))
  examples(
    command,
    'kubejoin deploy cluster',
    'kubejoin deploy cloudflare',
    'kubejoin deploy aws --region eu-west-1 --dry-run',
  )
}
