import { parse } from 'smol-toml'
import { expect, test } from 'vitest'
import { run } from '../../lab/index.ts'
import { functions, outputsOf } from './pure.ts'

const FAIL = 'fail() { printf %s "$1"; exit 1; }\n'

async function expectTable(code: string, table: Record<string, unknown>, options = {}) {
  const printed = await outputsOf(code, Object.keys(table), options)
  expect(Object.fromEntries(Object.keys(table).map((call, index) => [call, printed[index]]))).toEqual(table)
}

test('versions are read and compared by their numbers', () =>
  expectTable(
    FAIL + functions('minor_of', 'is_older', 'refuse_newer', 'listed_containerd'),
    {
      'minor_of v1.31.5+k3s1': '31',
      "minor_of 'Kubernetes v1.9.11'": '9',
      'minor_of v1.34.0-rc.1': '34',
      'is_older 1.7.29 2.0': '',
      'is_older 1.10.0 1.7': '!1',
      'is_older 2.2.0 2.2': '!1',
      'is_older 1.6.20~ds1 1.7': '',
      'refuse_newer kubelet v1.34.9': '',
      'refuse_newer kubelet v1.4.0': '',
      'refuse_newer kubelet v1.35.0': expect.stringContaining("is v1.35.0, newer than the cluster's v1.34.3"),
      "refuse_newer kubelet 'Segmentation fault'": expect.stringContaining('does not run'),
      listed_containerd: '1.6\n',
      'KJ_VERSION=v1.36.0 && listed_containerd': '2.2\n',
    },
    { variables: { KJ_VERSION: 'v1.34.3' } },
  ))

test("a host's name becomes a node's, or the reason is given", () => {
  const named = (host: string, from = 'short') =>
    `HOST='${host}' KJ_NAME_FROM=${from}; choose_name || fail "$REASON"; printf %s "$NODE_NAME"`
  return expectTable(
    `${FAIL}uname() { echo "$HOST"; }\ntimeout() { echo "$HOST"; }\nmachine_suffix() { echo 0a1b2c3d; }\n${functions('choose_name')}`,
    {
      [named('Rack_7 Node.corp.example.com')]: 'rack-7-node',
      [named('w1.corp.example.com.', 'fqdn')]: 'w1.corp.example.com',
      [named('localhost.localdomain')]: expect.stringContaining('names no machine'),
      [named('localhost', 'suffixed')]: 'localhost-0a1b2c3d',
      [named('w1-0a1b2c3d', 'suffixed')]: 'w1-0a1b2c3d',
      [named('a'.repeat(64), 'suffixed')]: `${'a'.repeat(54)}-0a1b2c3d`,
      [named('a'.repeat(64))]: expect.stringContaining('63 characters'),
      [named('nœud')]: expect.stringContaining('cannot be made a node name'),
    },
    { variables: { GIVEN_NAME: '', SOFTWARE_CREDENTIAL: 'none' } },
  )
})

test('secrets are taken out of output, also where they overlap', () =>
  expectTable(
    functions('redact'),
    {
      "echo 'a hunter2hunter3 b' | redact": 'a [redacted] b\n',
      "echo 'token abcdef.0123456789abcdef' | redact": 'token abcdef.[redacted]\n',
      "echo 'via http://rack:word@proxy:3128/' | redact": 'via http://[redacted]@proxy:3128/\n',
      "echo 'eyJhbGciOiJFZERTQSJ9.e30.c2ln.' | redact": '[redacted]\n',
      "printf '\\033[31mred\\377\\n' | redact": 'red?\n',
      "echo 'no secret, and a.b*c' | redact": 'no secret, and a.b*c\n',
    },
    { files: { secrets: 'hunter2hun\n2hunter3\n\nno\n.*.*\n' } },
  ))

test("the service's answer is read, and never run", () =>
  expectTable(
    functions('read_answer', 'answer_field'),
    {
      'read_answer; printf "%s|" "$ANSWER_STATE" "$ANSWER_DETAIL" "$ANSWER_FINAL"; ls':
        'waiting|a=$(touch ran) `x`|yes|answer\n',
      "answer_field 'refusal\\.[0-9]*'": 'one\ntwo\n',
    },
    {
      files: { answer: 'state=waiting\ndetail=a=$(touch ran) `x`\nrefusal.0=one\nrefusal.1=two\nfinal=true' },
      variables: { SERVICE_DIR: '.', HTTP_STATUS: '202' },
    },
  ))

test("two spellings of a repository's URL come out the same", async () => {
  const spellings = [
    'https://mirror.example/core:/stable:/v1.34/deb/',
    'mirror+http://me:word@mirror.example/core%3A/stable%3a/v1.34/deb/./',
  ]
  expect(
    await outputsOf(
      functions('plain_urls'),
      spellings.map((url) => `echo '${url}' | plain_urls`),
    ),
  ).toEqual(spellings.map(() => 'mirror.example/core:/stable:/v1.34/deb\n'))
})

test("a registry's hosts get the mirrors that they lack, ahead of their own", async () => {
  const own = `server = "https://quay.io"\n\n[host.'https://own.example']\n  capabilities = ["pull"]\n`
  const call = 'containerd_hosts own https://new.example/v2/quay https://own.example'
  const [printed] = await outputsOf(functions('containerd_hosts'), [call], { files: { own } })
  expect(Object.entries(parse(printed).host)).toEqual([
    ['https://new.example/v2/quay', { capabilities: ['pull', 'resolve'], override_path: true }],
    ['https://own.example', { capabilities: ['pull'] }],
  ])
})

test('each family of operating systems names its own packages', () =>
  expectTable(
    `has() { case $1 in *_*) command -v "$1" >/dev/null ;; *) [ "$1" = "$PROGRAM" ] ;; esac; }
    OS_FAMILIES='apt:apt-get:apt dnf:dnf:rpm zypper:zypper:rpm'
    ${functions('find_os_family', 'os', 'apt_packages_of', 'rpm_packages_of', 'dnf_packages_of', 'apt_modules_package', 'rpm_modules_package')}`,
    {
      'PROGRAM=apt-get; os packages_of ip': 'iproute2\n',
      'PROGRAM=dnf; os packages_of conntrack': 'conntrack-tools\n',
      'PROGRAM=dnf; os packages_of crio': 'container-selinux cri-o\n',
      'PROGRAM=zypper; os packages_of crio': 'cri-o\n',
      'PROGRAM=apt-get; os modules_package 6.8.0-31-generic': 'linux-modules-extra-6.8.0-31-generic\n',
      'PROGRAM=dnf; os modules_package 6.12.0-55.el10.x86_64': 'kernel-modules-extra-6.12.0-55.el10.x86_64\n',
      'PROGRAM=dnf; os modules_package 5.15.0-300.el9uek.x86_64': 'kernel-uek-modules-extra-5.15.0-300.el9uek.x86_64\n',
      'PROGRAM=none; find_os_family': '!1',
    },
  ))

test("only a route that uses a cluster's addresses is called a clash", () => {
  const clash = (root: string, match: string) => `ROOT='${root}' MATCH='${match}'; look_at_routes`
  const warned = expect.stringContaining("overlaps the cluster's range 10.244.0.0/16")
  return expectTable(
    `has() { :; }\nwarn() { echo "$1"; }\nip() { case $5 in root) echo "$ROOT" ;; *) echo "$MATCH" ;; esac | sed '/^$/d'; }
    ${functions('look_at_routes', 'family_of')}`,
    {
      [clash('10.244.7.0/24 dev eth1 proto kernel scope link', '')]: warned,
      [clash('10.244.0.0/20 via 192.0.2.1 dev eth0', '')]: warned,
      [clash('', '10.0.0.0/8 dev eth0 proto kernel scope link')]: warned,
      [clash('', '10.0.0.0/8 via 192.0.2.1 dev eth0\ndefault via 192.0.2.1 dev eth0')]: '',
      [clash('', 'default dev wg0 scope link\n0.0.0.0/1 dev tun0 scope link')]: '',
      [clash('10.244.1.0/24 dev cni0 proto kernel\n10.244.0.0/24 via 10.244.0.0 dev flannel.1 onlink', '')]: '',
    },
    { variables: { KJ_POD_RANGES: '10.244.0.0/16', KJ_SERVICE_RANGES: '' } },
  )
})

test("a certificate's node is read wherever its subject names it", async () => {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null -subj'.split(' ')
  const holderOf = async (subject: string) => {
    const files = { crt: await run('openssl', [...request, subject]) }
    const code = functions('one_line_certificates', 'certificate_words', 'credential_holder')
    return (await outputsOf(code, ['credential_holder'], { files, variables: { SOFTWARE_CERTIFICATE: 'crt' } }))[0]
  }
  for (const name of ['w10', 'w11', 'rack-7.example.com']) {
    expect(await holderOf(`/O=system:nodes/CN=system:node:${name}`)).toBe(`${name}\n`)
    expect(await holderOf(`/CN=system:node:${name}/O=system:nodes`)).toBe(`${name}\n`)
  }
  expect(await holderOf('/O=system:masters/CN=admin')).toBe('')
})

test('an external address is one address, or one of each family', () => {
  const given = (text: string) => `EXTERNAL_IP='${text}' GRANT_FACTS=; gather_grant_facts; printf %s "$GRANT_FACTS"`
  const refused = expect.stringContaining('is not an address')
  return expectTable(
    `${FAIL}gather_labels() { :; }\nretry() { :; }\n${functions('gather_grant_facts')}`,
    {
      [given('203.0.113.9')]: ',"externalAddresses":["203.0.113.9"]',
      [given('2001:DB8::9,203.0.113.9')]: ',"externalAddresses":["2001:DB8::9","203.0.113.9"]',
      [given('404')]: refused,
      [given('203.0.113.9,203.0.113.10')]: refused,
    },
    { variables: { KJ_EXTERNAL_IP: 'command:x' } },
  )
})
