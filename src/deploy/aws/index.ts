import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { GetFunctionCommand, UpdateFunctionCodeCommand } from '@aws-sdk/client-lambda'
import { zipSync } from 'fflate'
import type { Store } from '../../kubeconfig/clusters.ts'
import { kubeconfigOf } from '../../kubeconfig/credential.ts'
import type { ClusterEntry, Kubeconfig } from '../../kubeconfig/format.ts'
import { withContext, withoutContext } from '../../kubeconfig/store/contexts.ts'
import { openStore } from '../../kubeconfig/store/store.ts'
import { doubling, poll } from '../../lib/poll.ts'
import { Problem } from '../../lib/problems.ts'
import { parseJson } from '../../lib/text.ts'
import { MINUTE, SECOND } from '../../lib/time.ts'
import { GROUP } from '../../model/names.ts'
import type { Member, Outline, Platform } from '../platform.ts'
import { type Account, explain, openAccount } from './client.ts'
import { type AwsOptions, requireAddress, requireReachable, stackOptionsOf } from './options.ts'
import { actionsFor, type Purpose, requirePermissions } from './permissions.ts'
import { outputOf, stackNamed } from './stack.ts'
import { StackOptions, templateOf } from './template.ts'

/** Where the function reaches the API server, if not where the admin does. */
export interface Route {
  apiServer?: string
  /** PEM, or `public`. */
  ca?: string
}

const CLUSTER_ID = `${GROUP}/cluster-id`

const membersOf = ({ contexts, clusters }: Kubeconfig): Member[] =>
  contexts.map(({ name, context }) => {
    const { extensions } = clusters.find((entry) => entry.name === context?.cluster)?.cluster ?? {}
    const found = extensions?.find((one) => one.name === CLUSTER_ID)?.extension as { uid?: string } | undefined
    return { name, id: found?.uid }
  })

async function readMembers(store: Store | undefined): Promise<Member[]> {
  let members: Member[] = []
  // Unlike `read`, this takes a secret that has no value yet.
  await store?.update(async (stored) => {
    members = stored ? membersOf(stored) : []
    return undefined
  })
  return members
}

async function uploadBundle({ lambda }: Account, FunctionName: string, dist: string): Promise<void> {
  const code = await readFile(join(dist, 'lambda/index.mjs'))
  // Lambda runs as another user, so the file must be readable by all.
  const ZipFile = zipSync({ 'index.mjs': code }, { os: 3, attrs: 0o100644 << 16, mtime: '2000-01-02' })
  async function settled() {
    const { Configuration: now } = await lambda.send(new GetFunctionCommand({ FunctionName }))
    return now?.State !== 'Pending' && now?.LastUpdateStatus !== 'InProgress' && now
  }
  const wait = () => poll(settled, { within: 10 * MINUTE, pause: doubling(200, 2 * SECOND) })
  // Lambda refuses a change while an earlier one is under way.
  await wait()
  await lambda.send(new UpdateFunctionCodeCommand({ FunctionName, ZipFile }))
  const after = await wait()
  if (after && after.LastUpdateStatus !== 'Failed') return
  throw new Problem(
    'conflict',
    `Lambda did not take the code (${after?.LastUpdateStatusReason ?? 'it is still busy'}). Correct that, and run this again.`,
  )
}

function routeOf({ apiServer, apiServerCa }: AwsOptions, earlier: Route = {}): Route {
  const kept = apiServer === undefined ? earlier : { apiServer: apiServer || undefined }
  return { ...kept, ...(apiServerCa && { ca: apiServerCa }) }
}

/** What a run with these flags would make. It calls nothing. */
export function outline(options: Omit<AwsOptions, 'dist' | 'progress'> & { destroy?: boolean }): Outline {
  const { name, destroy } = options
  const stackOptions = stackOptionsOf(options)
  if (!destroy) requireAddress(options.region, stackOptions)
  const template = templateOf(name, stackOptions)
  const needs = actionsFor(destroy ? 'destroy' : 'deploy', { arn: '', account: '', region: '' }, name, stackOptions)
  return {
    resources: [
      `CloudFormation stack ${name}, with:`,
      ...Object.entries(template.Resources).map(([id, { Type }]) => `  ${id} (${Type})`),
    ],
    permissions: [...new Set(needs.flatMap(({ actions }) => actions))],
    template,
  }
}

/** `entryFor` says how a service is to reach the admin's cluster. */
export function aws(options: AwsOptions, entryFor: (route: Route) => Promise<ClusterEntry>): Platform<Route> {
  const { name, dist, progress } = options
  let account: Account
  let earlierOptions: StackOptions | undefined
  let secret: string | undefined
  const stack = () => stackNamed(account.cloudFormation, name, progress)
  const store = () => (secret ? openStore(`aws-secrets-manager:${secret}`, account.shared) : undefined)

  async function check(purpose: Purpose, stackOptions: StackOptions): Promise<void> {
    if (options.skipPermissionCheck) return
    const { iam, caller } = account
    const doubt = await requirePermissions(iam, caller, actionsFor(purpose, caller, name, stackOptions))
    if (doubt) progress.warn(doubt)
  }

  return {
    kind: 'aws',
    name,
    explain,

    async find() {
      account = await openAccount(options)
      const found = await stack()
        .settled()
        .catch(async (error) => {
          // Name all that is missing, and not only the first thing that was refused.
          if (error.name === 'AccessDenied') await check('deploy', { alarmActions: [] })
          throw error
        })
      earlierOptions = StackOptions.safeParse(parseJson(outputOf(found, 'Options') ?? '')).data
      secret = outputOf(found, 'Secret')
      const { account: id, region } = account.caller
      return { place: `AWS account ${id}, region ${region}`, members: await readMembers(store()) }
    },

    async plan(member, earlier) {
      const [stackOptions, route] = [stackOptionsOf(options, earlierOptions), routeOf(options, earlier)]
      const { domain, vpc, alarmActions } = stackOptions
      if (!earlierOptions) requireAddress(account.caller.region, stackOptions)
      const entry = await entryFor(route)
      requireReachable(entry.server ?? '', stackOptions, Boolean(route.apiServer))
      await check('deploy', stackOptions)
      return {
        route,
        advice: `Check that the firewall or security group of ${entry.server} admits the function${vpc ? ', and that its subnets have a NAT gateway or a Secrets Manager endpoint' : ''}.`,

        async provision() {
          progress.step(`Applying CloudFormation stack ${name}`)
          const applied = await stack().apply(templateOf(name, stackOptions))
          secret = outputOf(applied, 'Secret')
          if (alarmActions.length === 0)
            progress.warn(`Alarm ${name}-errors tells nobody. Give it an SNS topic with --alarm-action ARN.`)
          const functionUrl = outputOf(applied, 'FunctionUrl')?.replace(/\/$/, '')
          return [domain && `https://${domain.name}`, functionUrl].filter((url) => url !== undefined)
        },

        async connect(issueToken) {
          const token = await issueToken()
          progress.step("Storing the service's kubeconfig in Secrets Manager")
          const extensions = [{ name: CLUSTER_ID, extension: { uid: member.id } }]
          const added = kubeconfigOf(member.name, { ...entry, extensions }, token)
          await store()?.update(async (stored) => withContext(stored, added, { replace: true }))
          progress.step(`Uploading the code of function ${name}`)
          await uploadBundle(account, name, dist)
        },
      }
    },

    checkRemoval: () => check('destroy', earlierOptions ?? { alarmActions: [] }),

    partsOf: (member, isLast) =>
      isLast
        ? [
            `CloudFormation stack ${name}, with function ${name}, its URL, role, schedule and alarm, and secret ${name}-kubeconfig`,
            `Log group /aws/lambda/${name}, with the audit log`,
            ...(earlierOptions?.domain ? [`The certificate, API and DNS record of ${earlierOptions.domain.name}`] : []),
          ]
        : [`Context "${member}" in secret ${name}-kubeconfig`],

    async disconnect(member) {
      progress.step(`Taking "${member}" out of the service's kubeconfig`)
      await store()?.update(async (stored) => stored && withoutContext(stored, member))
    },

    async destroy() {
      progress.step(`Deleting CloudFormation stack ${name}`)
      await stack().remove()
      if (earlierOptions?.domain)
        progress.warn(
          `ACM's validation record for ${earlierOptions.domain.name} stays in the zone, because other certificates for that name use it too.`,
        )
    },
  }
}
