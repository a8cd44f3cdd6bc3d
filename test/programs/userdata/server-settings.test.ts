// The script's comparison of a new k3s or RKE2 server's settings with what the present servers publish. Only its
// functions run here, on files in a temporary directory.
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import functions from '../../../src/distributions/k3s/server/shared-settings.sh'
import { sharedSettings, sharedTaints } from '../../../src/distributions/k3s/server/shared-settings.ts'
import { assignments, lines } from '../../../src/lib/shell.ts'
import { run } from '../../lab/index.ts'

const server = (program: string, args: string, env = {}): any => ({
  metadata: {
    annotations: {
      [`${program}.io/node-args`]: JSON.stringify(`server ${args}`.trim().split(' ')),
      [`${program}.io/node-env`]: JSON.stringify(env),
    },
  },
})

/** Runs `command` for a machine with these files. `flags` and the file `env` belong to its unit. */
function onMachine(command: string, variables, { flags = '', ...files }: Record<string, string>) {
  const dir = mkdtempSync(join(tmpdir(), 'server-'))
  mkdirSync(join(dir, 'config.yaml.d'))
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text)
  const input = `set -euf
${assignments({ ...variables, AGENT_CONFIG: dir, AGENT_UNIT: 'unit', FLAGS: flags })}
systemctl() {
  case $3 in
    ExecStart) echo "ExecStart={ path=/bin/k3s ; argv[]=/bin/k3s server $FLAGS ; ignore_errors=no }" ;;
    EnvironmentFiles) echo "EnvironmentFiles=$AGENT_CONFIG/env (ignore_errors=yes)" ;;
  esac
}
${functions}
${command}`
  return run('sh', [], { input })
}

test.each<[string, string, Record<string, string>, string]>([
  ['rke2', '--cni cilium', {}, ' cni: cilium;'],
  ['rke2', '', { 'config.yaml': 'cni: calico' }, ' cni: canal;'],
  ['rke2', '--cni multus --cni cilium', { 'config.yaml': 'cni: cilium' }, ' cni: [multus,cilium];'],
  ['rke2', '--cni cilium', { 'config.yaml': '# cni: cilium\ndebug: true # cni: cilium' }, ' cni: cilium;'],
  ['rke2', '--cni cilium', { 'config.yaml': 'cni: cilium', 'config.yaml.d/9.yml': 'cni: canal' }, ' cni: cilium;'],
  ['rke2', '--disable-kube-proxy true --profile cis', {}, ' disable-kube-proxy: true; profile: cis;'],
  ['rke2', '', { env: 'RKE2_CNI=cilium' }, ' cni: canal;'],
  ['k3s', '', { 'config.yaml': 'disable:\n  - coredns\n' }, ' no disable;'],
  ['k3s', '', { flags: '--disable=traefik --secrets-encryption' }, ' no disable; secrets-encryption: false;'],
  ['k3s', '--secrets-encryption --flannel-backend none', {}, ' flannel-backend: none; secrets-encryption: true;'],
  ['k3s', '--agent-token ********', {}, ' agent-token: (the same as theirs);'],
  ['k3s', '--cluster-cidr 10.9.0.0/16', {}, ' cluster-cidr: 10.9.0.0/16;'],
  // The same settings, written in other ways.
  ['rke2', '--node-name a --tls-san b --token ********', { 'config.yaml': 'node-name: c\ntoken: "x: y"' }, ''],
  ['rke2', '--cni canal --cluster-dns 10.43.0.10 --enable-servicelb false', {}, ''],
  ['rke2', '--cni multus,cilium', { 'config.yaml': '---\r\ncni:\r\n- "multus"\r\n- \'cilium\' # ours\r\n' }, ''],
  ['rke2', '--cni cilium', { 'config.yaml.d/50-rancher.yaml': '{"agent":"x","cni":["cilium"],"debug":true}' }, ''],
  ['rke2', '--cni cilium', { env: 'RKE2_CNI="cilium"' }, ''],
  ['k3s', '--disable b --disable a', { 'config.yaml': 'disable: [a]', 'config.yaml.d/1.yaml': 'disable+: b' }, ''],
  [
    'k3s',
    '--disable a,b --secrets-encryption',
    { 'config.yaml': 'secrets-encryption: yes', flags: '--disable b --disable=a' },
    '',
  ],
  [
    'k3s',
    '--service-cidr 10.7.0.0/16,fd00:7::/112 --cluster-dns 10.7.0.10,fd00:7::a',
    { 'config.yaml': 'service-cidr: 10.7.0.0/16,fd00:7::/112' },
    '',
  ],
  ['k3s', '--agent-token ********', { 'config.yaml': 'agent-token-file: /etc/token' }, ''],
])('beside %s servers with "%s", a machine with %j needs:%s', async (program, args, machine, needed) => {
  const KJ_SHARED_SETTINGS = lines(sharedSettings(program, [server(program, args)]))
  expect(await onMachine('differing_settings', { KJ_SHARED_SETTINGS }, machine)).toBe(needed)
})

test("a present server's variables count, and where the servers differ, the settings of any one will do", async () => {
  const servers = [server('rke2', '--disable a', { RKE2_CNI: 'cilium' }), server('rke2', '--cni cilium')]
  const KJ_SHARED_SETTINGS = lines(sharedSettings('rke2', servers))
  expect(await onMachine('differing_settings', { KJ_SHARED_SETTINGS }, {})).toBe(' cni: cilium;')
})

test("a new server gets the taints that all servers share, but not a cordon, one server's own, or a second of one key", async () => {
  const tainted = (...keys: string[]): any => ({
    spec: { taints: keys.map((key) => ({ key, value: 'true', effect: 'NoExecute' })) },
  })
  const common = ['CriticalAddonsOnly', 'in-grant', 'in-file', 'node.kubernetes.io/unschedulable']
  const KJ_SHARED_TAINTS = lines(sharedTaints([tainted('own', ...common), tainted(...common)]))
  const variables = { KJ_SHARED_TAINTS, NODE_TAINTS: 'in-grant=other:NoExecute' }
  const machine = { 'config.yaml': 'node-taint:\n  - "in-file:NoExecute"' }
  expect(await onMachine('shared_taints', variables, machine)).toBe(
    'node-taint+: ["CriticalAddonsOnly=true:NoExecute"]\n',
  )
})
