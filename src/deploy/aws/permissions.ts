import { GetRoleCommand, type IAMClient, SimulatePrincipalPolicyCommand } from '@aws-sdk/client-iam'
import { Problem } from '../../lib/problems.ts'
import type { StackOptions } from './template.ts'

export interface Caller {
  arn: string
  account: string
  region: string
}

/** What the command, or CloudFormation for it, does to one resource. */
interface Need {
  service: string
  resource: string
  deploy: string
  destroy: string
}

const partitionOf = ({ arn }: Caller) => arn.split(':')[1]

function needsOf(caller: Caller, name: string, { domain, vpc }: StackOptions): Need[] {
  const { region, account } = caller
  const arn = (service: string, path: string, where = `${region}:${account}`) => ({
    service,
    resource: `arn:${partitionOf(caller)}:${service}:${where}:${path}`,
  })
  const always = (actions: string) => ({ deploy: actions, destroy: actions })
  const anything = (service: string) => ({ service, resource: '*' })
  const withVpc = [
    {
      ...anything('ec2'),
      deploy: 'DescribeSecurityGroups DescribeSubnets DescribeVpcs',
      destroy: 'DescribeNetworkInterfaces',
    },
  ]
  const withDomain = [
    {
      ...anything('acm'),
      deploy: 'RequestCertificate DescribeCertificate',
      destroy: 'DeleteCertificate DescribeCertificate',
    },
    ...['/apis', '/domainnames'].map((path) => ({
      ...arn('apigateway', path, `${region}:`),
      deploy: 'GET POST',
      destroy: 'GET',
    })),
    {
      ...arn('route53', `hostedzone/${domain?.zoneId}`, ':'),
      ...always('ChangeResourceRecordSets GetHostedZone ListResourceRecordSets'),
    },
  ]
  return [
    {
      ...arn('cloudformation', `stack/${name}/0`),
      deploy: 'CreateStack UpdateStack DeleteStack DescribeStacks DescribeStackEvents',
      destroy: 'DeleteStack DescribeStacks DescribeStackEvents',
    },
    {
      ...arn('lambda', `function:${name}`),
      deploy:
        'CreateFunction GetFunction UpdateFunctionCode UpdateFunctionConfiguration CreateFunctionUrlConfig GetFunctionUrlConfig AddPermission PutFunctionEventInvokeConfig',
      destroy: 'DeleteFunction GetFunction DeleteFunctionUrlConfig RemovePermission DeleteFunctionEventInvokeConfig',
    },
    {
      ...arn('iam', `role/${name}-Role-0`, `:${account}`),
      deploy: 'CreateRole GetRole PutRolePolicy PassRole',
      destroy: 'DeleteRole DeleteRolePolicy',
    },
    {
      ...arn('secretsmanager', `secret:${name}-kubeconfig-000000`),
      deploy: 'CreateSecret DescribeSecret GetSecretValue PutSecretValue UpdateSecretVersionStage',
      destroy: 'DeleteSecret DescribeSecret GetSecretValue',
    },
    {
      ...arn('logs', `log-group:/aws/lambda/${name}:*`),
      deploy: 'CreateLogGroup PutRetentionPolicy',
      destroy: 'DeleteLogGroup',
    },
    { ...anything('logs'), ...always('DescribeLogGroups') },
    {
      ...arn('events', `rule/${name}-upkeep`),
      deploy: 'PutRule PutTargets DescribeRule',
      destroy: 'DeleteRule RemoveTargets DescribeRule',
    },
    {
      ...arn('cloudwatch', `alarm:${name}-errors`),
      deploy: 'PutMetricAlarm DescribeAlarms',
      destroy: 'DeleteAlarms DescribeAlarms',
    },
    ...(vpc ? withVpc : []),
    ...(domain ? withDomain : []),
  ]
}

export type Purpose = 'deploy' | 'destroy'

/** The actions that a purpose needs, by resource. */
export const actionsFor = (purpose: Purpose, caller: Caller, name: string, options: StackOptions) =>
  needsOf(caller, name, options).map((need) => ({
    resource: need.resource,
    actions: need[purpose].split(' ').map((action) => `${need.service}:${action}`),
  }))

/** The user or role whose policies apply. A session's ARN lacks the role's path, so IAM is asked for that. */
async function principalOf(iam: IAMClient, { arn }: Caller): Promise<string | undefined> {
  if (/^[^/]+:user\//.test(arn)) return arn
  const [, RoleName] = /:assumed-role\/([^/]+)\//.exec(arn) ?? []
  return RoleName && (await iam.send(new GetRoleCommand({ RoleName }))).Role?.Arn
}

async function deniedOf(iam: IAMClient, caller: Caller, needs: ReturnType<typeof actionsFor>) {
  const PolicySourceArn = await principalOf(iam, caller)
  if (!PolicySourceArn) return undefined
  const [denied, byOrganization] = [new Set<string>(), new Set<string>()]
  for (const { resource, actions } of needs) {
    const { EvaluationResults: results = [] } = await iam.send(
      new SimulatePrincipalPolicyCommand({
        PolicySourceArn,
        ActionNames: actions,
        ResourceArns: [resource],
        ContextEntries: [
          { ContextKeyName: 'aws:RequestedRegion', ContextKeyType: 'string', ContextKeyValues: [caller.region] },
        ],
      }),
    )
    // A verdict that turns on a condition which the simulator knows nothing of is no verdict.
    const refused = results.filter((one) => one.EvalDecision !== 'allowed' && !one.MissingContextValues?.length)
    // The simulator never says which keys an organization's policy lacked, so that policy's denial is no verdict either.
    for (const { EvalActionName = '', OrganizationsDecisionDetail: detail } of refused)
      (detail?.AllowedByOrganizations === false ? byOrganization : denied).add(EvalActionName)
  }
  return { denied: [...denied], byOrganization: [...byOrganization] }
}

/** Asks IAM's simulator, and throws if anything is missing. Gives a warning if the simulator could not tell. */
export async function requirePermissions(
  iam: IAMClient,
  caller: Caller,
  needs: ReturnType<typeof actionsFor>,
): Promise<string | undefined> {
  if (caller.arn.endsWith(`::${caller.account}:root`)) return undefined
  const verdict = await deniedOf(iam, caller, needs).catch((error) =>
    error.name === 'AccessDenied' ? undefined : Promise.reject(error),
  )
  if (!verdict)
    return `${caller.arn} may not call iam:SimulatePrincipalPolicy and iam:GetRole, so its permissions were not checked.`
  const { denied, byOrganization } = verdict
  if (denied.length === 0)
    return byOrganization.length > 0
      ? `A service control policy may forbid these actions: ${byOrganization.join(', ')}. IAM's simulator cannot tell.`
      : undefined
  throw new Problem(
    'forbidden',
    `${caller.arn} lacks these permissions: ${denied.join(', ')}. Have them added. If IAM's simulator is wrong about that, add --skip-permission-check.`,
  )
}
