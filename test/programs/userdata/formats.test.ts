import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { GrantSpec } from '../../../src/distributions/grant-spec.ts'
import { distributionNamed } from '../../../src/distributions/target.ts'
import { limaCommand, refuseUnlessLimaFits } from '../../../src/userdata/formats/lima.ts'
import { renderUserData } from '../../../src/userdata/formats/table.ts'
import { attempt, findProgram, run } from '../../lab/index.ts'

const spec = (fields = {}) => GrantSpec.parse({ expiresAt: '2030-01-01T00:00:00Z', ...fields })
const stub = {
  pass: `eyJ${'a'.repeat(400)}`,
  url: 'https://join.example.com',
  urlCA: readFileSync(new URL('../../vectors/ca-single.pem', import.meta.url), 'utf8'),
  grantName: 'workers',
  spec: spec(),
}
const facts = {
  endpoint: 'https://192.168.104.2:6443',
  kubernetesVersion: 'v1.34.3',
  caCertHashes: ['sha256:aa', 'sha256:bb'],
}
const cluster: any = { cache: { get: async () => facts } }
const rendered = (format, options = {}, changes = {}) =>
  renderUserData(format, { ...stub, ...changes }, options, cluster)
const render = async (format, options?, changes?) => (await rendered(format, options, changes)).userData

test.each(['mime', 'include', 'maas', 'nocloud', 'ignition', 'lima', 'capi'])(
  '%s fits in 12 KB with a private CA, and does not change with the rest of the grant',
  async (format) => {
    const userData = await render(format, { imageTrustsCa: true })
    const edited = spec({
      expiresAt: '2040-01-01T00:00:00Z',
      labels: { a: 'b' },
      proof: { gcp: { projects: ['my-project'] } },
    })
    expect(Buffer.byteLength(userData)).toBeLessThan(12_000)
    expect(await render(format, { imageTrustsCa: true }, { spec: edited })).toBe(userData)
  },
)

test.each(['include', 'nocloud'])('%s is refused with a private CA, unless the image trusts it', async (format) => {
  await expect(render(format)).rejects.toThrow(/private CA.*--image-trusts-ca/)
  expect(await render(format, {}, { urlCA: undefined })).toBe(await render(format, { imageTrustsCa: true }))
})

test('nocloud leaves the system UUID for cloud-init to fill in', async () => {
  expect(await render('nocloud', { imageTrustsCa: true })).toBe(
    `ds=nocloud;s=${stub.url}/v1/nocloud/${stub.pass}/__dmi.system-uuid__/\n`,
  )
})

test("maas is one line of base64, of a message that has no list to replace MAAS's own, or else warns", async () => {
  const own = { with: ['#cloud-config\nruncmd: [own]\n'] }
  expect(await render('maas')).toBe(`${btoa(await render('mime'))}\n`)
  expect(await render('mime')).not.toContain('text/cloud-config')
  expect(await render('maas', own)).toBe(`${btoa(await render('mime', own))}\n`)
  expect((await rendered('maas')).warnings.join()).not.toContain('replaces')
  expect((await rendered('maas', own)).warnings.join()).toContain("replaces MAAS's own")
})

test('cloud-config says that it replaces lists of vendor data, and mime and sh have nothing to say', async () => {
  expect((await rendered('cloud-config')).warnings).toEqual([expect.stringMatching(/vendor data.*--format mime/)])
  for (const format of ['mime', 'sh']) expect((await rendered(format)).warnings).toEqual([])
})

test("capi has only the keys that Cluster API's Docker provider can read, and runs the stub by runcmd", async () => {
  const { value } = parse(await render('capi')).stringData
  // That provider takes each line like this for the start of a module, and fails on a module that it does not know.
  expect(value.match(/^[a-zA-Z_]*:.*/gm)).toEqual(['write_files:', 'runcmd:'])
  expect(parse(value).runcmd[0]).toMatch(new RegExp(`^sh ${parse(value).write_files[0].path} `))
})

describe('mime', () => {
  test.each([
    ['runcmd: [own]\n', /File 2 of --with would be ignored by cloud-init/],
    ['', /would be ignored/],
    ['\n#cloud-config\na: b\npassword: hunter22: x\n', /^File 2 of --with is not valid YAML. Correct line 4.$/],
    ['#!/bin/sh\necho gr\uFFFD\uFFFDe', /save it as UTF-8/],
  ])('refuses the file %j', async (text, reason) => {
    await expect(render('mime', { with: ['#!/bin/sh\n', text] })).rejects.toThrow(reason)
  })

  test("nests a message of the user's own under another boundary", async () => {
    const inner = await render('mime')
    const outer = await render('mime', { with: [inner] })
    expect(outer).toContain(inner)
    expect(new Set(outer.match(/boundary="[^"]+"/g)).size).toBe(2)
  })

  test('warns when EC2 would refuse it', async () => {
    expect((await rendered('mime')).warnings).toEqual([])
    expect((await rendered('mime', { with: [`#!/bin/sh\n${': padding\n'.repeat(1500)}`] })).warnings).toEqual([
      expect.stringMatching(/EC2 takes 16384/),
    ])
  })
})

test('ignition-validate accepts the ignition config, which says what the image must hold', async () => {
  const program = await findProgram({ name: 'ignition-validate', debian: 'ignition' })
  const { userData, warnings } = await rendered('ignition')

  expect(await attempt(program, ['-'], { input: userData })).toEqual({ status: 0, stdout: '', stderr: '' })
  expect((await attempt(program, ['-'], { input: userData.replace('/etc/', 'etc/') })).status).toBe(1)
  expect(JSON.parse(userData)).toMatchObject({ ignition: { version: '3.3.0' }, storage: { files: [{ mode: 0o600 }] } })
  expect(warnings).toEqual([expect.stringMatching(/must already hold/), expect.stringMatching(/--skip-prepare/)])
  expect(parse(await render('capi', { bootstrapFormat: 'ignition' })).stringData).toEqual({
    format: 'ignition',
    value: userData,
  })
})

test("OpenTofu's templatefile leaves mime, sh and cloud-config as they are", async () => {
  const tofu = await findProgram({ name: 'tofu', conda: 'opentofu' })
  const cwd = mkdtempSync(join(tmpdir(), 'templatefile-'))
  const proxy = { url: 'http://user:p%40ss@proxy.example.com:3128' }
  for (const format of ['mime', 'sh', 'cloud-config']) {
    const userData = await render(format, {}, { spec: spec({ proxy }) })
    writeFileSync(join(cwd, 'user-data'), userData)
    const input = 'base64encode(templatefile("user-data", {}))\n'
    expect(atob(JSON.parse(await run(tofu, ['console'], { cwd, input, env: { CHECKPOINT_DISABLE: '1' } })))).toBe(
      userData,
    )
  }
})

describe('Lima', () => {
  const target = (name: string): any => ({ distribution: distributionNamed(name), facts })

  test.each([undefined, 'shared'])(
    'gets a template for network %s with nothing that Go would expand',
    async (network) => {
      const template = await render('lima', { network })
      expect(parse(template).networks).toEqual([{ lima: network ?? 'user-v2' }])
      expect(parse(template).provision.at(-1)).toEqual({ mode: 'system', script: await render('sh') })
      expect(template).not.toContain('{{')
    },
  )

  test('is refused a service on loopback, with the name that would work', async () => {
    await expect(render('lima', {}, { url: 'https://127.0.0.1:8443' })).rejects.toThrow(
      '--url https://host.lima.internal:8443',
    )
  })

  test('gets the parameters of its k3s template, and none for a distribution that it has no template for', () => {
    expect(limaCommand('abcdef', { endpoint: facts.endpoint, token: 'K10ff::abcdef.secret' }, target('k3s'))).toBe(
      'limactl start --name worker-abcdef --network lima:user-v2 template:k3s --param url=https://192.168.104.2:6443 --param token=K10ff::abcdef.secret',
    )
    expect(() => refuseUnlessLimaFits(target('k0s'))).toThrow(/only k3s and kubeadm.*--format lima/)
  })
})

describe('for an autoscaler', () => {
  const pool = { labels: { 'hcloud/node-group': 'gpu' }, taints: [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }] }

  test("hetzner-autoscaler has the mime stub, and the grant's labels and taints", async () => {
    const { userData, warnings } = await rendered('hetzner-autoscaler', {}, { spec: spec(pool) })
    expect([JSON.parse(userData), warnings]).toEqual([{ cloudInit: await render('mime'), ...pool }, []])
  })

  test.each([
    [{ labels: {} }, '--label hcloud/node-group=POOL'],
    [{ maxNodes: 1 }, 'no room for a replacement'],
    [{ nodeName: 'w1' }, 'the same name'],
    [{ approval: 'manual' }, 'waits for an admin'],
  ])('a grant with %j gets a warning', async (fields, warning) => {
    const { warnings } = await rendered('hetzner-autoscaler', {}, { spec: spec({ ...pool, ...fields }) })
    expect(warnings).toEqual([expect.stringContaining(warning)])
  })

  test('secret is a plain Secret with the mime stub', async () => {
    expect(parse(await render('secret', { secretNamespace: 'karpenter' }))).toEqual({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'workers-bootstrap', namespace: 'karpenter' },
      stringData: { userData: await render('mime') },
    })
  })
})
