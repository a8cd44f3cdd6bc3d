// `kubejoin deploy aws` on Node 20, against the stand-in for AWS and two real clusters. The tests build on each other.
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { startAws } from '../../clouds/aws.ts'
import { adminOf, credentialsIn, tracesIn } from '../../clouds/command.ts'
import { findProgram, startControlPlane } from '../../lab/index.ts'
import { aged } from '../../lab/tokens.ts'

const TOPIC = 'arn:aws:sns:eu-west-1:123456789012:pager'
const SecretId = 'kubejoin-kubeconfig'
let a, b, cloud, admin, second, needed, url

const stored = async () =>
  parse((await cloud.secrets.getSecretValue({ SecretId, VersionStage: 'AWSCURRENT' })).SecretString)

beforeAll(async () => {
  ;[a, b, cloud] = await Promise.all([startControlPlane(), startControlPlane(), startAws()])
  const node = await findProgram({ name: 'node', conda: 'nodejs=20', version: { matches: /^v20\./ } })
  ;[admin, second] = [adminOf(a, cloud, node), adminOf(b, cloud)]
})
afterAll(() => Promise.all([cloud?.stop(), a?.stop(), b?.stop()]))

describe('before the first change', () => {
  afterEach(async () => expect([await cloud.inventory(), await tracesIn(a)]).toEqual([[], []]))

  test('a dry run needs no account and no cluster', async () => {
    const plan = await admin.deploy('--dry-run', {
      AWS_ACCESS_KEY_ID: undefined,
      AWS_REGION: undefined,
      KUBECONFIG: '/none',
    })
    expect(plan.resources).toContain('  Url (AWS::Lambda::Url)')
    expect(cloud.outage.calls).toEqual([])
    needed = plan.permissions
  })

  test('a missing region, missing credentials and wrong ones are named', async () => {
    expect(await admin.refused('', { AWS_REGION: undefined })).toMatch('Give --region')
    expect(await admin.refused('', { AWS_ACCESS_KEY_ID: undefined })).toMatch('No AWS credentials')
    expect(await admin.refused('', { AWS_SECRET_ACCESS_KEY: 'wrong' })).toMatch('does not accept the credentials')
  })

  test("every missing permission is named, also for a role's session", async () => {
    const lacking = ['iam:PassRole', 'events:PutRule']
    const Action = [...needed.filter((action) => !lacking.includes(action)), 'iam:SimulatePrincipalPolicy']
    const [RoleName, Version] = ['deployer', '2012-10-17']
    const { Role } = await cloud.iam.createRole({ RoleName, Path: '/sso/', AssumeRolePolicyDocument: '{}' })
    const PolicyDocument = JSON.stringify({ Version, Statement: [{ Effect: 'Allow', Action, Resource: '*' }] })
    await cloud.iam.putRolePolicy({ RoleName, PolicyName: 'rights', PolicyDocument })
    const { Credentials } = await cloud.sts.assumeRole({ RoleArn: Role.Arn, RoleSessionName: 'admin' })

    for (const credentials of [await cloud.userWith(Action), cloud.variablesOf(Credentials)])
      expect(await admin.refused(`--api-server ${a.server}`, credentials)).toMatch(
        `lacks these permissions: ${lacking.join(', ')}.`,
      )
    await cloud.iam.deleteRolePolicy({ RoleName, PolicyName: 'rights' })
    await cloud.iam.deleteRole({ RoleName })
  })

  test('a region with no function URLs asks for a domain, which needs none', async () => {
    for (const flags of ['--dry-run', `--api-server ${a.server}`])
      expect(await admin.refused(`--region eu-central-2 ${flags}`)).toMatch(
        'no function URLs in eu-central-2. Give --domain',
      )
    const { resources } = await admin.deploy(
      '--dry-run --region eu-central-2 --domain join.example.com --hosted-zone Z0123',
    )
    expect(resources.join()).not.toContain('Url')
  })

  test('an address that the function could not reach is refused', async () => {
    expect(await admin.refused()).toMatch(/Only this machine.*--api-server/)
    expect(await admin.refused('--api-server https://10.0.0.10:6443')).toMatch(/private address.*--subnet/)
  })

  test("somebody else's stack is neither updated nor destroyed", async () => {
    const TemplateBody = JSON.stringify({ Resources: { Queue: { Type: 'AWS::SQS::Queue' } } })
    await cloud.stacks.createStack({ StackName: 'kubejoin', TemplateBody })
    for (const flags of ['', '--destroy --yes']) expect(await admin.refused(flags)).toMatch('did not make')
    expect(await cloud.inventory()).toEqual(['stack/kubejoin'])
    await cloud.stacks.deleteStack({ StackName: 'kubejoin' })
  })
})

test('one command, with only the permissions that it lists, makes a function that a machine joins through', async () => {
  const flags = `--cluster-name a --api-server ${a.server} --alarm-action ${TOPIC}`
  ;({ url } = await admin.deploy(flags, await cloud.userWith(needed)))
  expect(admin.printed()).toContain('its permissions were not checked')
  expect(url).toMatch(/^https:\/\/\w+\.lambda-url\.eu-west-1\.on\.aws$/)
  expect(await cloud.inventory()).toEqual([
    'alarm/kubejoin-errors',
    'function/kubejoin',
    'logs//aws/lambda/kubejoin',
    'role/kubejoin',
    'rule/kubejoin-upkeep',
    'secret/kubejoin-kubeconfig',
    'stack/kubejoin',
  ])
  await admin.run('grant create workers')
  await admin.join(url, 'workers', 'w1')
})

test("the schedule renews the token, with the role's own rights", async () => {
  const config = await stored()
  const old = await aged(a, config.users[0].user.token, { life: 3600, left: 1200 })
  config.users[0].user.token = old
  await cloud.secrets.putSecretValue({ SecretId, SecretString: stringify(config) })
  expect(await cloud.invoke('kubejoin', { source: 'aws.events' })).toEqual({})
  expect((await stored()).users[0].user.token).not.toBe(old)
})

test('an upgrade with no flags keeps the URL, the user-data and the options, and ends the old token', async () => {
  const userData = await admin.run('user-data workers')
  expect(await admin.deploy()).toMatchObject({ url, clusters: ['a'], warnings: [] })
  expect([await admin.run('user-data workers'), (await credentialsIn(a)).length]).toEqual([userData, 1])
  expect(await cloud.alarms()).toContain(TOPIC)
})

test('another region is refused, because it would get a second deployment', async () => {
  expect(await admin.refused('--region us-east-2')).toMatch(/is in .*eu-west-1, not in .*us-east-2/)
})

test('a second cluster that the function cannot reach fails with the reason, although the first is ready', async () => {
  // A warm instance would not read its secret again within the 10 seconds.
  await cloud.stopFunction()
  expect(await second.refused('--cluster-name b --api-server https://127.0.0.1:1 --timeout 10s')).toMatch(
    /not ready within 10 s.*Cannot reach the API server.*security group/,
  )
})

test('with the right address it is served beside the first', async () => {
  expect(await second.deploy(`--api-server ${b.server}`)).toMatchObject({ url, clusters: ['a', 'b'] })
  await admin.join(url, 'workers', 'w2')
})

test('taking it out leaves nothing in it, and the first cluster served', async () => {
  expect(await second.deploy('--destroy --yes')).toMatchObject({ clusters: ['a'], installation: 'uninstalled' })
  expect([await tracesIn(b), (await stored()).users.map(({ name }) => name)]).toEqual([[], ['a']])
  await admin.join(url, 'workers', 'w3')
})

test('destroying the last, with only the permissions that it lists, leaves nothing in the account, and keeps the grants', async () => {
  const { permissions } = await admin.deploy('--destroy --dry-run')
  await admin.deploy('--destroy --yes', await cloud.userWith(permissions))
  expect([await cloud.inventory(), await credentialsIn(a)]).toEqual([[], []])
  expect(await admin.run('grant list')).toContain('workers')
  expect(await admin.run('deploy aws --destroy')).toBe('There is no deployment "kubejoin" to remove.\n')
})

test('no secret was printed or logged', () => {
  const everything = admin.printed() + second.printed() + cloud.functionLog()
  expect(everything).not.toContain('eyJ')
  expect(everything).not.toContain(cloud.env.AWS_SECRET_ACCESS_KEY)
})
