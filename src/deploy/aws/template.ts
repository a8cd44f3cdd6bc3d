// The CloudFormation stack. It has the same resources and rights as the OpenTofu module in infra/lambda.
import * as z from 'zod'

/** The stack's options. It keeps them in an output, so that an upgrade needs no flags. */
export const StackOptions = z.object({
  domain: z.object({ name: z.string(), zoneId: z.string() }).optional(),
  vpc: z.object({ subnets: z.array(z.string()), securityGroups: z.array(z.string()) }).optional(),
  alarmActions: z.array(z.string()),
  withoutUrl: z.boolean().optional(),
})
export type StackOptions = z.infer<typeof StackOptions>

const ref = (resource: string) => ({ Ref: resource })
const attribute = (resource: string, name = 'Arn') => ({ 'Fn::GetAtt': [resource, name] })
const joined = (...parts: unknown[]) => ({ 'Fn::Join': ['', parts] })
const resource = (type: string, Properties: object) => ({ Type: `AWS::${type}`, Properties })
const policy = (...Statement: object[]) => ({ Version: '2012-10-17', Statement })

const invokeBy = (Principal: string, more: object) =>
  resource('Lambda::Permission', { FunctionName: ref('Function'), Action: 'lambda:InvokeFunction', Principal, ...more })

// The bundle is too large for a template, and would need a bucket. It replaces this once the stack exists.
const UNTIL_UPLOADED = "exports.handler = async () => ({ statusCode: 503, body: 'kubejoin is being deployed' })"

const INTERFACE_ACTIONS = [
  'ec2:AssignPrivateIpAddresses',
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:UnassignPrivateIpAddresses',
]

// Lambda needs these on every resource to attach the function. The second statement keeps them from its code.
const VPC_RIGHTS = [
  { Sid: 'AttachToVpc', Effect: 'Allow', Action: INTERFACE_ACTIONS, Resource: ['*'] },
  {
    Sid: 'NotFromTheCode',
    Effect: 'Deny',
    Action: INTERFACE_ACTIONS,
    Resource: ['*'],
    Condition: { Null: { 'lambda:SourceFunctionArn': 'false' } },
  },
]

const OWN_RIGHTS = [
  { Sid: 'Log', Effect: 'Allow', Action: ['logs:CreateLogStream', 'logs:PutLogEvents'], Resource: [attribute('Logs')] },
  {
    Sid: 'ReadAndRenewKubeconfig',
    Effect: 'Allow',
    Action: [
      'secretsmanager:GetSecretValue',
      'secretsmanager:PutSecretValue',
      'secretsmanager:UpdateSecretVersionStage',
    ],
    Resource: [ref('Kubeconfig')],
  },
]

const functionResources = (name: string, { vpc }: StackOptions) => ({
  // It has no value here, so the token is never in the stack.
  Kubeconfig: resource('SecretsManager::Secret', { Name: `${name}-kubeconfig`, Description: "kubejoin's kubeconfig" }),
  Logs: resource('Logs::LogGroup', { LogGroupName: `/aws/lambda/${name}`, RetentionInDays: 90 }),
  // CloudFormation names it, because roles are global and another region may have a function of this name.
  Role: resource('IAM::Role', {
    AssumeRolePolicyDocument: policy({
      Effect: 'Allow',
      Action: 'sts:AssumeRole',
      Principal: { Service: 'lambda.amazonaws.com' },
    }),
    Policies: [{ PolicyName: 'kubejoin', PolicyDocument: policy(...OWN_RIGHTS, ...(vpc ? VPC_RIGHTS : [])) }],
  }),
  Function: resource('Lambda::Function', {
    FunctionName: name,
    Description: 'Joins machines to Kubernetes',
    Role: attribute('Role'),
    Runtime: 'nodejs24.x',
    Architectures: ['arm64'],
    Handler: 'index.handler',
    Code: { ZipFile: UNTIL_UPLOADED },
    MemorySize: 512,
    Timeout: 60,
    Environment: { Variables: { KUBEJOIN_STORE: joined('aws-secrets-manager:', ref('Kubeconfig')) } },
    ...(vpc && { VpcConfig: { SubnetIds: vpc.subnets, SecurityGroupIds: vpc.securityGroups } }),
  }),
})

const urlResources = () => ({
  // Passes authenticate callers. AWS_IAM would take over the Authorization header that carries them.
  Url: resource('Lambda::Url', { TargetFunctionArn: attribute('Function'), AuthType: 'NONE' }),
  CallUrl: invokeBy('*', { Action: 'lambda:InvokeFunctionUrl', FunctionUrlAuthType: 'NONE' }),
  InvokeThroughUrl: invokeBy('*', { InvokedViaFunctionUrl: true }),
})

const scheduleResources = (name: string, { alarmActions }: StackOptions) => ({
  Upkeep: resource('Events::Rule', {
    Name: `${name}-upkeep`,
    Description: "Sweeps, and renews kubejoin's token",
    ScheduleExpression: 'rate(5 minutes)',
    State: 'ENABLED',
    Targets: [{ Id: 'kubejoin', Arn: attribute('Function') }],
  }),
  InvokeOnSchedule: invokeBy('events.amazonaws.com', { SourceArn: attribute('Upkeep') }),
  // The next run does whatever a failed one left.
  NoRetries: resource('Lambda::EventInvokeConfig', {
    FunctionName: ref('Function'),
    Qualifier: '$LATEST',
    MaximumRetryAttempts: 0,
  }),
  Errors: resource('CloudWatch::Alarm', {
    AlarmName: `${name}-errors`,
    AlarmDescription: `kubejoin keeps failing. The cause is in log group /aws/lambda/${name}.`,
    Namespace: 'AWS/Lambda',
    MetricName: 'Errors',
    Dimensions: [{ Name: 'FunctionName', Value: ref('Function') }],
    Statistic: 'Sum',
    Period: 300,
    EvaluationPeriods: 3,
    ComparisonOperator: 'GreaterThanThreshold',
    Threshold: 0,
    TreatMissingData: 'ignore',
    AlarmActions: alarmActions,
  }),
})

/** A function URL cannot have a name of its own, so an HTTP API stands in front. It has no access log, as a path can hold a pass. */
const domainResources = (name: string, domain: NonNullable<StackOptions['domain']>) => ({
  Certificate: resource('CertificateManager::Certificate', {
    DomainName: domain.name,
    ValidationMethod: 'DNS',
    DomainValidationOptions: [{ DomainName: domain.name, HostedZoneId: domain.zoneId }],
  }),
  Api: resource('ApiGatewayV2::Api', { Name: name, ProtocolType: 'HTTP', DisableExecuteApiEndpoint: true }),
  Integration: resource('ApiGatewayV2::Integration', {
    ApiId: ref('Api'),
    IntegrationType: 'AWS_PROXY',
    IntegrationUri: attribute('Function'),
    PayloadFormatVersion: '2.0',
  }),
  Route: resource('ApiGatewayV2::Route', {
    ApiId: ref('Api'),
    RouteKey: '$default',
    Target: joined('integrations/', ref('Integration')),
  }),
  Stage: resource('ApiGatewayV2::Stage', { ApiId: ref('Api'), StageName: '$default', AutoDeploy: true }),
  InvokeThroughApi: invokeBy('apigateway.amazonaws.com', {
    SourceArn: joined(
      ...['arn:', ref('AWS::Partition'), ':execute-api:', ref('AWS::Region')],
      ...[':', ref('AWS::AccountId'), ':', ref('Api'), '/*'],
    ),
  }),
  Domain: resource('ApiGatewayV2::DomainName', {
    DomainName: domain.name,
    DomainNameConfigurations: [
      { CertificateArn: ref('Certificate'), EndpointType: 'REGIONAL', SecurityPolicy: 'TLS_1_2' },
    ],
  }),
  Mapping: resource('ApiGatewayV2::ApiMapping', { ApiId: ref('Api'), DomainName: ref('Domain'), Stage: ref('Stage') }),
  Alias: resource('Route53::RecordSet', {
    HostedZoneId: domain.zoneId,
    Name: domain.name,
    Type: 'A',
    AliasTarget: {
      DNSName: attribute('Domain', 'RegionalDomainName'),
      HostedZoneId: attribute('Domain', 'RegionalHostedZoneId'),
      EvaluateTargetHealth: false,
    },
  }),
})

/** Lambda answers 409 to two changes of one function's policy at once, so each permission waits for the one before it. */
function onePermissionAtATime(resources: Record<string, { Type: string }>): Record<string, { Type: string }> {
  const permissions = Object.entries(resources).filter(([, { Type }]) => Type === 'AWS::Lambda::Permission')
  const chained = permissions.slice(1).map(([id, one], at) => [id, { ...one, DependsOn: permissions[at]?.[0] }])
  return { ...resources, ...Object.fromEntries(chained) }
}

/** Marks a stack as one that this command made, from the moment that it exists. */
export const DESCRIPTION = 'kubejoin, as made by "kubejoin deploy aws"'

export const templateOf = (name: string, options: StackOptions) => ({
  AWSTemplateFormatVersion: '2010-09-09',
  Description: DESCRIPTION,
  Resources: onePermissionAtATime({
    ...functionResources(name, options),
    ...(!options.withoutUrl && urlResources()),
    ...scheduleResources(name, options),
    ...(options.domain && domainResources(name, options.domain)),
  }),
  Outputs: {
    ...(!options.withoutUrl && { FunctionUrl: { Value: attribute('Url', 'FunctionUrl') } }),
    Secret: { Value: ref('Kubeconfig') },
    Options: { Value: JSON.stringify(options) },
  },
})
