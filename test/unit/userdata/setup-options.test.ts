import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Command } from 'commander'
import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { addGrantFlags } from '../../../src/cli/grant-flags.ts'
import { readBytes } from '../../../src/cli/io/files.ts'
import { GrantSpec } from '../../../src/distributions/grant-spec.ts'
import { kubelet } from '../../../src/distributions/kubelet/index.ts'
import { changesFromFlags } from '../../../src/grants/flags/apply.ts'
import { describeIssues } from '../../../src/lib/problems.ts'
import { setupFields } from '../../../src/model/setup.ts'
import { egressOf } from '../../../src/userdata/egress.ts'

const read = (path: string) => readFileSync(new URL(`../../../${path}`, import.meta.url), 'utf8')
const example = parse(/```yaml\n(.*?)```/s.exec(read('docs/machines.md'))[1]).spec
const pem = read('test/vectors/ca-single.pem')
const spec = (fields) => GrantSpec.safeParse({ expiresAt: '2030-01-01T00:00:00Z', ...fields })

test("the manual's full grant is valid", () => {
  expect(GrantSpec.parse(example)).toMatchObject(example)
})

test.each([
  [{ kubeletArgs: { 'node-ip': '192.0.2.1' } }, 'kubeletArgs.node-ip: is set by kubejoin. Use nodeIP'],
  [{ kubeletArgs: { 'max-pods': 110 } }, 'put quotes round'],
  [{ kubeletArgs: { v: '1 --kubeconfig=/x' } }, 'without spaces'],
  [{ kubeletArgs: { '--v': '1' } }, 'without "--"'],
  [{ providerId: { preset: 'aws', command: 'true' } }, 'exactly one of'],
  [{ providerId: { template: 'x://{$(id)}' } }, 'keys in braces'],
  [{ nodeIP: { families: ['IPv4', 'IPv4'] } }, 'twice'],
  [{ nodeIP: { interface: 'eth0 up' } }, 'network interface'],
  [{ proxy: { url: 'proxy.example.com:3128' } }, 'http:// or https://'],
  [{ proxy: { url: 'http://u:${x}@proxy.example.com' } }, 'percent-encoded'],
  [{ proxy: { url: 'http://u:p@ss@proxy.example.com' } }, 'write @ as %40'],
  [{ criSocket: '/run/my runtime.sock' }, 'without spaces'],
  [{ caCertificates: ['nonsense'] }, 'certificate in PEM'],
  [{ caCertificates: [`${pem}-----BEGIN PRIVATE KEY-----`] }, 'private key'],
  [{ registryMirrors: { '../etc': ['https://example.com'] } }, 'host of a registry'],
  [{ registryMirrors: { 'docker.io': ['https://u:p@example.com'] } }, 'password'],
  [{ repositories: { kubernetes: { url: 'http://example.com' } } }, 'key: is needed with an http mirror'],
  [{ packages: ['--allow-unauthenticated'] }, 'name of a package'],
  [{ files: [{ path: 'etc/x', content: '' }] }, 'absolute path'],
  [{ files: [{ path: '/a\nb', content: '' }] }, 'absolute path'],
  [{ files: [{ path: '/x', content: '', mode: 644 }] }, 'put quotes round'],
  [{ preJoin: ['a\0b'] }, 'control characters'],
])('%j is refused', (fields, message) => {
  expect(describeIssues(spec(fields).error?.issues ?? [])).toContain(message)
})

describe('flags', () => {
  const fromFlags = (args: string[], current = {}) =>
    changesFromFlags(addGrantFlags(new Command().exitOverride()).parse(args, { from: 'user' }).opts(), current, {
      readFile: readBytes,
    })

  function saved(content: string | Buffer) {
    const path = join(mkdtempSync(join(tmpdir(), 'flags-')), 'file')
    writeFileSync(path, content)
    return path
  }

  test('reach every set-up field', () => {
    const reached = Object.entries(setupFields).flatMap(([name, { flags }]) => flags.map(() => name))
    expect(new Set(reached)).toEqual(new Set(Object.keys(setupFields)))
  })

  test("say all that the manual's grant says about set-up", async () => {
    const words = `--wait-for 30m --node-name-from suffixed --node-ip-cidr 192.0.2.0/24 --node-ip-cidr 2001:db8::/64
      --node-ip-family ipv4,6 --provider-id-preset openstack --external-cloud-provider --kubelet-arg max-pods=200
      --kubelet-arg --system-reserved=cpu=500m,memory=1Gi --runtime containerd --proxy http://proxy.example.com:3128
      --proxy-bypass .internal.example.com --registry-mirror docker.io=https://images.internal.example.com
      --kubernetes-repository https://packages.internal.example.com/kubernetes --package nfs-common,open-iscsi
      --power-off-on-failure`.split(/\s+/)
    const { expiresAt, maxNodes, labels, taints, ...setup } = example
    const [file] = setup.files

    const fields = await fromFlags([
      ...words,
      ...['--write-file', `${file.path}=${saved(file.content)}`, '--on-failure', setup.onFailure.command],
      ...setup.preJoin.flatMap((command) => ['--pre-join', command]),
      ...['--post-join', setup.postJoin[0]],
    ])

    expect(fields).toEqual(setup)
  })

  test('edit only what they name, and remove what they give no value', async () => {
    const changes = await fromFlags(
      [
        '--proxy-bypass',
        'a',
        '--package',
        '',
        '--provider-id-command',
        'id',
        '--node-ip-cidr',
        '',
        '--node-ip-family',
        '',
      ],
      example,
    )
    expect(changes).toStrictEqual({
      proxy: { url: example.proxy.url, noProxy: [...example.proxy.noProxy, 'a'] },
      packages: undefined,
      providerId: { command: 'id' },
      nodeIP: undefined,
    })
    expect(await fromFlags(['--proxy', ''], example)).toStrictEqual({ proxy: undefined })
  })

  test('read a file that Windows saved', async () => {
    const path = saved(Buffer.from(`\uFEFF${pem.replaceAll('\n', '\r\n')}`, 'utf16le'))
    expect(await fromFlags(['--ca-certificate', path, '--write-file', `/a:600=${path}`])).toEqual({
      caCertificates: [pem],
      files: [{ path: '/a', mode: '600', content: pem }],
    })
  })

  test.each([
    [['--kubelet-arg', 'max-pods'], 'Write it as --kubelet-arg NAME=VALUE'],
    [['--ca-certificate', '/absent.pem'], 'Cannot read /absent.pem'],
    [['--write-file', `/x=${saved('x'.repeat(300_000))}`], 'Give a smaller file'],
    [['--write-file', `/x=${saved(Buffer.from('caf\xe9 au lait', 'latin1'))}`], 'not Unicode text'],
  ])('refuse bad input (%#) with the cause', async (args, message) => {
    await expect(fromFlags(args)).rejects.toThrow(message)
  })
})

test('the hosts that machines contact follow the mirrors, and hold no password', () => {
  const target = { facts: { endpoint: 'https://192.0.2.1:6443' }, software: kubelet }
  const hosts = (fields) => egressOf({ url: 'https://join.example.com' }, spec(fields).data, target)
  const always = ['join.example.com', '192.0.2.1:6443']

  expect(hosts({ runtime: 'crio' })).toEqual([
    ...always,
    'pkgs.k8s.io',
    'prod-cdn.packages.k8s.io',
    'download.opensuse.org',
  ])
  expect(hosts({ skipPrepare: true })).toEqual(always)
  expect(hosts({ ...example, runtime: 'existing', proxy: { url: 'http://u:secret@proxy.example.com:3128' } })).toEqual([
    ...always,
    ...['proxy.example.com:3128', 'packages.internal.example.com', 'images.internal.example.com'],
  ])
})
