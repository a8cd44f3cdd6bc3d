// Follows docs/serverless.md with OpenTofu and the real providers, against moto and a real cluster.
import { copyFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { templateOf } from '../../../src/deploy/aws/template.ts'
import { simulatedMachine, startControlPlane, startKubejoin } from '../../lab/index.ts'
import { deploy } from '../runtimes/deploy.ts'
import { describeModule, describeStack } from './parity.ts'
import { openModule, startAws } from './tofu.ts'

// moto does not speak the provider's protocol for alarms, and never reports a domain name as available.
const BEYOND_MOTO = [
  'module.every_option.aws_apigatewayv2_api_mapping.this[0]',
  'module.every_option.aws_apigatewayv2_domain_name.this[0]',
  'module.every_option.aws_cloudwatch_metric_alarm.errors',
  'module.every_option.aws_route53_record.this[0]',
  'module.kubejoin.aws_cloudwatch_metric_alarm.errors',
  'module.like_stack.aws_apigatewayv2_api_mapping.this[0]',
  'module.like_stack.aws_apigatewayv2_domain_name.this[0]',
  'module.like_stack.aws_cloudwatch_metric_alarm.errors',
  'module.like_stack.aws_route53_record.this[0]',
]
const alarmActions = ['arn:aws:sns:eu-west-1:123456789012:pager']
let aws, plane, kubejoin, module, service

const stateOf = ({ cwd }) => JSON.parse(readFileSync(join(cwd, 'terraform.tfstate'), 'utf8'))
const resource = (root, type, name = undefined) =>
  stateOf(root).resources.find((one) => one.type === type && one.module === (name && `module.${name}`)).instances[0]
    .attributes
const output = (name) => stateOf(service).outputs[name].value
const rightsOf = (name) => JSON.parse(resource(service, 'aws_iam_role_policy', name).policy).Statement

beforeAll(async () => {
  aws = await startAws()
  plane = await startControlPlane()
  module = await openModule(aws, plane.kubeconfig)
  service = module.at('example/service')
  copyFileSync(new URL('every-option.tf', import.meta.url), join(service.cwd, 'every-option.tf'))
  service.set({ alarm_actions: alarmActions })
  await service.init()
  await service.tofu('apply', '-auto-approve', ...BEYOND_MOTO.map((address) => `-exclude=${address}`))
  kubejoin = await startKubejoin(plane, { serve: false })
  await kubejoin.cli(['install', '--url', output('url'), '--url-ca', 'public'])
  await kubejoin.cli(['grant', 'create', 'workers'])
})
afterAll(() => Promise.all([aws?.stop(), plane?.stop()]))

test('the module is valid and formatted', async () => {
  expect(await service.tofu('validate')).toMatch(/^Success! The configuration is valid\.\s*$/)
  expect(await module.at('.').tofu('fmt', '-check', '-diff', '-recursive')).toBe('')
})

test("the bundle, with the function's variables and the stored kubeconfig, joins a node and runs its schedule", async () => {
  await kubejoin.cli(['kubeconfig', '--name', 'lab', '--store', output('store')], { env: aws.env })
  const [{ variables }] = resource(service, 'aws_lambda_function', 'kubejoin').environment
  const lambda = await deploy('Lambda', { ...aws.env, ...variables })
  onTestFinished(lambda.stop)
  const pass = (await kubejoin.cli(['user-data', 'workers', '--format', 'pass'])).trim()

  await simulatedMachine({ service: lambda.api, server: plane.server, pass, name: 'w1' }).join()
  await lambda.schedule()

  expect(await kubejoin.cli(['join', 'list'])).toMatch(/w1.* joined/)
})

test('a second plan of the service holds only what moto could not make', async () => {
  const plan = await service.tofu('plan', '-out=second')
  expect(plan.match(/(?<=^ {2}# )module\S+/gm), plan).toEqual(BEYOND_MOTO)
})

test('the module and the stack of "kubejoin deploy aws" have the same resources and rights', async () => {
  const modules = JSON.parse(await service.tofu('show', '-json', 'second')).planned_values.root_module.child_modules
  const described = (name) => describeModule(modules.find(({ address }) => address === `module.${name}`).resources)
  const more = { domain: { name: 'stack.example.com', zoneId: 'Z0' }, vpc: { subnets: [], securityGroups: [] } }

  expect(describeStack(templateOf('kubejoin', { alarmActions }))).toEqual(described('kubejoin'))
  expect(describeStack(templateOf('like-stack', { ...more, alarmActions: [] }))).toEqual(described('like_stack'))
})

test('the role reaches only its own log group and secret', () => {
  const own = [
    `${resource(service, 'aws_cloudwatch_log_group', 'kubejoin').arn}:*`,
    resource(service, 'aws_secretsmanager_secret', 'kubejoin').arn,
  ]
  expect(rightsOf('kubejoin').flatMap(({ Resource }) => Resource)).toEqual(own)
  expect(
    rightsOf('kubejoin')
      .flatMap(({ Action }) => Action)
      .join(),
  ).not.toContain('*')
})

test("the rights that a VPC needs on every resource are denied to the function's code", () => {
  const [allowed, denied, ...others] = rightsOf('every_option').filter(({ Resource }) => Resource.includes('*'))
  expect(denied).toMatchObject({ Effect: 'Deny', Action: allowed.Action })
  expect(others).toEqual([])
})

test('a function URL has both permissions that AWS asks for, and a domain takes its place', async () => {
  // moto routes by the service that the signature names, and checks no more of it.
  const headers = { authorization: 'AWS4-HMAC-SHA256 Credential=testing/20260101/eu-west-1/lambda/aws4_request' }
  async function publicActions(name) {
    const { Policy } = await (await fetch(`${aws.endpoint}/2015-03-31/functions/${name}/policy`, { headers })).json()
    return JSON.parse(Policy).Statement.flatMap(({ Principal, Action }) => (Principal === '*' ? Action : []))
  }
  expect((await publicActions('kubejoin')).sort()).toEqual(['lambda:InvokeFunction', 'lambda:InvokeFunctionUrl'])
  expect(await publicActions('every-option')).toEqual([])
  expect(output('every_option_url')).toBe('https://join.example.com')
})

test("the example's group gets the grant's user-data, and a second plan is empty, even after an extension", async () => {
  const workers = module.at('example/workers')
  const context = (await plane.kubectl(['config', 'current-context'])).trim()
  const first = async (action, tag) => {
    const body = new URLSearchParams({ Action: action, Version: '2016-11-15' })
    const headers = { authorization: 'AWS4-HMAC-SHA256 Credential=testing/20260101/eu-west-1/ec2/aws4_request' }
    return new RegExp(`<${tag}>(.*?)<`).exec(
      await (await fetch(aws.endpoint, { method: 'POST', headers, body })).text(),
    )[1]
  }
  workers.set({
    context,
    image_id: await first('DescribeImages', 'imageId'),
    subnet_ids: [await first('DescribeSubnets', 'subnetId')],
    security_group_ids: [await first('DescribeSecurityGroups', 'groupId')],
  })
  await workers.init()
  const printed = await workers.tofu('apply', '-auto-approve')

  const { user_data, iam_instance_profile } = resource(workers, 'aws_launch_template')
  expect(iam_instance_profile[0].arn).toMatch(/instance-profile\/kubejoin-workers$/)
  expect(atob(user_data)).toBe(await kubejoin.cli(['user-data', 'workers']))
  expect(printed).toMatch(/user_data += \(sensitive value\)/)
  await kubejoin.cli(['grant', 'edit', 'workers', '--ttl', '300d'])
  expect(await workers.tofu('plan')).toContain('No changes.')
})
