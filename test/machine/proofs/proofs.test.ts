import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { boot, LAB_ADDRESS, startControlPlane, startKubejoin, waitFor, waitForReady } from '../../lab/index.ts'
import { ACCOUNT, newRegion } from '../../platforms/aws.ts'
import { newAzure } from '../../platforms/azure.ts'
import { gcpClaims, ISSUER, SUBSCRIPTION, startIssuer } from '../../platforms/issuer.ts'
import { startMetadata } from '../../platforms/metadata.ts'
import { newInstance, startSts } from '../../platforms/sts.ts'
import { leaveCluster } from '../host/site.ts'

let plane, kubejoin, issuer, region
beforeAll(async () => {
  plane = await startControlPlane()
  kubejoin = await startKubejoin(plane)
  issuer = await startIssuer()
  region = await newRegion()
  writeFileSync(join(plane.dir, 'region.pem'), region.certificate)
})
afterAll(async () => {
  issuer?.stop()
  await kubejoin?.stop()
  await plane?.stop()
})

async function userDataOf(grant: string, flags: string[], format = 'cloud-config') {
  await kubejoin.cli(['grant', 'create', grant, ...flags])
  return kubejoin.cli(['user-data', grant, '--format', format])
}

/** A mock metadata service, and the flag that sends machines to it. */
async function metadataFor(platform) {
  const mock = await startMetadata(LAB_ADDRESS, platform)
  onTestFinished(mock.stop)
  return Object.assign(mock, { flags: ['--proof-metadata-url', mock.url] })
}

const awsFlags = () => ['--aws-account', ACCOUNT, '--aws-region', `eu-west-1=${join(plane.dir, 'region.pem')}`]
const oidcFlags = () => ['--oidc-issuer', ISSUER, '--proof-jwks-url', issuer.url, '--oidc-claim', 'sub=node/*']
const joinsOf = async (grant) => JSON.parse(await kubejoin.cli(['join', 'list', '--grant', grant, '-o', 'json'])).items

test('an EC2 instance boots and joins under its instance id, with its provider id', async () => {
  const instance = await region.launch()
  const metadata = await metadataFor({ aws: instance })

  const machine = await boot({
    name: 'ip-10-0-1-7',
    userData: await userDataOf('aws', [...awsFlags(), ...metadata.flags]),
  })
  onTestFinished(() => machine.stop())

  expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
  expect((await waitForReady(plane, instance.id)).spec.providerID).toBe(`aws:///eu-west-1a/${instance.id}`)
  expect(await joinsOf('aws')).toMatchObject([{ state: 'joined', identity: `aws:${ACCOUNT}/eu-west-1/${instance.id}` }])
})

test('a machine boots, shows its code, and joins only once an admin approves that code', async () => {
  const machine = await boot({ name: 'metal', userData: await userDataOf('manual', ['--approval', 'manual']) })
  onTestFinished(() => machine.stop())
  const [, code] = await waitFor('the code', async () => /--code (\w{4}-\w{4})/.exec(await machine.output()), {
    timeout: 300_000,
  })

  expect(await joinsOf('manual')).toMatchObject([{ state: 'waiting', code, source: machine.address }])
  expect((await plane.api('GET', '/api/v1/nodes/metal')).status).toBe(404)
  await kubejoin.cli(['join', 'approve', 'metal', '--code', code])

  expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
  await waitForReady(plane, machine)
})

describe('one machine, made new between tests', () => {
  let machine
  afterAll(() => machine?.stop())

  async function runStub(stub: string, prefix = '') {
    await leaveCluster(machine)
    return machine.exec(`${prefix} sh 2>&1`, { input: stub })
  }

  test("boots and joins with an OIDC token that its agent writes late, and the token is in no one's output", async () => {
    const flags = [
      ...oidcFlags(),
      '--proof-audience',
      'kubejoin',
      '--oidc-token-file',
      '/srv/token',
      '--oidc-node-name-claim',
      'host',
    ]
    machine = await boot({ name: 'spire', userData: await userDataOf('file', flags) })
    await waitFor('the wait for a token', async () => (await machine.output()).includes('gave no proof'), {
      timeout: 300_000,
    })
    const token = await issuer.sign({ aud: 'kubejoin', sub: 'node/1', host: 'rack7-1' })

    await machine.write({ '/srv/token': `\uFEFF${token}\r\n` })

    expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
    await waitForReady(plane, 'rack7-1')
    expect((await machine.output()).match(/\/srv\/token: No such file/g)).toHaveLength(1)
    expect((await machine.output()) + kubejoin.log()).not.toContain(token.split('.')[2])
  })

  test("joins with GCP's token, which it fetches past the environment's proxy", async () => {
    const metadata = await metadataFor({ gcp: (aud) => issuer.sign({ ...gcpClaims('gce-1'), aud }) })
    const stub = await userDataOf(
      'gcp',
      ['--gcp-project', 'my-project', '--proof-jwks-url', issuer.url, ...metadata.flags],
      'sh',
    )
    const proxy = await metadataFor({})

    expect((await runStub(stub, `http_proxy=${proxy.url}`)).stdout).toContain('Node gce-1 has joined')

    expect((await waitForReady(plane, 'gce-1')).spec.providerID).toBe('gce://my-project/europe-west1-b/gce-1')
    expect(proxy.asked).toEqual([])
  })

  test("joins by its AWS role, whose credentials are in no one's output", async () => {
    const instance = newInstance()
    const [metadata, sts] = [await metadataFor({ instance }), await startSts([instance])]
    onTestFinished(sts.stop)
    const flags = ['--aws-role', 'nodes', '--aws-account', ACCOUNT, '--aws-sts-url', sts.url, ...metadata.flags]

    const { stdout } = await runStub(await userDataOf('role', flags, 'sh'))

    expect(stdout).toContain(`Node ${instance.id} has joined`)
    expect((await waitForReady(plane, instance.id)).spec.providerID).toBe(`aws:///eu-west-1a/${instance.id}`)
    const { secretAccessKey, sessionToken } = instance.credentials
    for (const secret of [secretAccessKey, sessionToken.slice(0, 40)])
      expect(stdout + kubejoin.log()).not.toContain(secret)
  })

  test("joins with Azure's attested document, after waiting out one from Azure's cache", async () => {
    const azure = await newAzure()
    const cached = ['1234567890']
    const metadata = await metadataFor({ attest: (nonce) => azure.attest(cached.pop() ?? nonce) })
    writeFileSync(join(plane.dir, 'azure.pem'), azure.issuing.pem)
    const flags = ['--azure-subscription', SUBSCRIPTION, '--azure-ca', join(plane.dir, 'azure.pem'), ...metadata.flags]

    const { stdout } = await runStub(await userDataOf('attested', flags, 'sh'))

    expect(stdout).toMatch(/with another nonce.*Node spire has joined/s)
    expect(await joinsOf('attested')).toMatchObject([{ identity: expect.stringContaining(`azure:${SUBSCRIPTION}/`) }])
  })

  // The service refuses this on a verified claim, which shows that the proof arrived whole without another join.
  test('sends what a token command prints, and tells the command the audience', async () => {
    await machine.write({ '/srv/tokens/ours': await issuer.sign({ aud: 'ours', sub: 'pod/1' }) })
    const flags = [
      ...oidcFlags(),
      '--proof-audience',
      'ours',
      '--oidc-token-command',
      'cat "/srv/tokens/$KUBEJOIN_AUDIENCE"',
    ]

    expect((await runStub(await userDataOf('command', flags, 'sh'))).stdout).toContain('sub claim is "pod/1"')
  })

  test('with wget alone, sends the AWS document, and says why when the metadata service refuses', async () => {
    await machine.run('rm /usr/bin/curl')
    const metadata = await metadataFor({ aws: await region.launch({ accountId: '999999999999' }) })
    const stub = await userDataOf('wget', [...awsFlags(), ...metadata.flags], 'sh')

    expect((await runStub(stub)).stdout).toContain('account is "999999999999"')

    metadata.instead = ({ answer }) => answer(403)
    expect((await runStub(stub)).stdout).toContain(
      'answered HTTP 403 for /latest/api/token. Check that this is an EC2 instance',
    )
  })
})
