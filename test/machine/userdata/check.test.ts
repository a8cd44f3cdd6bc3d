import { expect, onTestFinished, test } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { loadPodImage, succeeded } from '../../lab/index.ts'
import { shareMachine } from '../host/shared-machine.ts'

let site, machine
const clusterConfig = { networking: { podSubnet: '10.244.0.0/16' }, imageRepository: '192.0.2.1:9/k8s' }
shareMachine({ clusterConfig }, (shared) => ({ site, machine } = shared))

// Daemons and the lab write in these places, whatever the check does. A directory that is newer has gained or lost a file.
const CHANGED = `find / /run /tmp /var/lib/kubelet -mindepth 1 -xdev -newer /run/start 2>&1 |
  grep -Ev '^/(proc|sys|dev|run|tmp)$|/journal|^/run/(systemd|lab)|^/var/lib/(lab|containerd)'; true`
const KINDS = 'joingrants,nodejoins,secrets,leases,events,configmaps'

async function clusterState() {
  const list = (...where) =>
    site.plane.kubectl(['get', ...where, '-o=custom-columns=N:metadata.name,V:metadata.resourceVersion'])
  return Promise.all([list('-n', 'kubejoin', KINDS), list('-n', 'kube-system', 'secrets,csr')])
}

/** Runs the check, and sees that it changes nothing. */
async function check(input: string, output = 'json') {
  const before = await clusterState()
  await machine.run('touch /run/start; sleep 0.02')
  const outcome = await machine.exec(`KUBEJOIN_DRY_RUN=1 KUBEJOIN_OUTPUT=${output} sh`, { input })
  expect.soft(await machine.run(CHANGED)).toBe('')
  expect.soft(await clusterState()).toEqual(before)
  expect(outcome.stderr).toBe('')
  expect(outcome.stdout).not.toContain('eyJ')
  return { ...outcome, ...(output === 'json' && JSON.parse(outcome.stdout)) }
}

async function damage(how?: string, mend?: string) {
  if (mend) onTestFinished(() => machine.run(mend))
  if (how) await machine.run(how)
}

const program = (name: string, text: string) =>
  `printf '%s\\n' '#!/bin/sh' '${text}' >/usr/local/bin/${name}; chmod +x /usr/local/bin/${name}`
const FIREWALLED = ['A', 'D'].map(
  (verb) => `iptables -${verb} OUTPUT -p tcp --dport 6443 -j REJECT --reject-with tcp-reset`,
)
const listenerOn = (port: number) => [
  `systemd-run -q -u squatter python3 -m http.server ${port}; until ss -ltn | grep -q :${port}; do sleep 0.1; done`,
  'systemctl stop squatter',
]
const NOWHERE = 'https://192.0.2.1:9'

const BROKEN = [
  { check: 'api-server', how: FIREWALLED, cause: 'gave up checking 192.0.2.1:6443' },
  {
    check: 'api-server',
    how: [program('date', '[ "$1" != +%s ] || set -- -d "1 hour" +%s; exec /usr/bin/date "$@"')],
    cause: "minutes from the cluster's",
  },
  {
    check: 'architecture',
    how: [program('uname', '[ "$1" != -m ] || exec echo riscv64; exec /usr/bin/uname "$@"')],
    cause: 'is riscv64',
  },
  { check: 'programs', how: [program('kubelet', 'echo Kubernetes v1.99.0')], cause: "newer than the cluster's" },
  {
    check: 'programs',
    how: [program('kubelet', 'echo Kubernetes v1.20.0')],
    spec: { repositories: { kubernetes: { url: NOWHERE } } },
    cause: `${NOWHERE}/v1.34/deb/Release`,
  },
  {
    check: 'earlier-join',
    how: ['mkdir -p /etc/kubernetes/pki; head -n 60 /etc/ssl/certs/ca-certificates.crt >/etc/kubernetes/pki/ca.crt'],
    cause: 'belongs to another cluster',
  },
  {
    check: 'in-use',
    how: ['mkdir -p /etc/kubernetes/pki; touch /etc/kubernetes/pki/ca.key'],
    cause: 'the grant is for workers',
  },
  {
    check: 'name',
    how: ['hostname localhost', 'hostname bench'],
    spec: { nodeName: undefined },
    cause: 'names no machine',
  },
  { check: 'address', spec: { nodeIP: { interface: 'eth9' } }, cause: 'no global IPv4 address on eth9' },
  { check: 'provider-id', spec: { providerId: { command: 'echo two words' } }, cause: 'is not a provider id' },
  { check: 'files', spec: { files: [{ path: '/etc/apt', content: 'x' }] }, cause: 'which is a directory' },
  {
    check: 'runtime',
    how: ['echo "[oops" >>/etc/containerd/config.toml', "sed -i '$d' /etc/containerd/config.toml"],
    cause: 'containerd cannot read its settings',
  },
  {
    check: 'runtime',
    spec: { runtime: 'existing', criSocket: '/run/none.sock' },
    cause: 'nothing listens on /run/none.sock',
  },
  {
    check: 'kubelet-flags',
    how: ['echo KUBELET_EXTRA_ARGS=--hostname-override=other >/etc/default/kubelet', 'rm /etc/default/kubelet'],
    cause: "which would replace this join's",
  },
  { check: 'port', how: listenerOn(10_250), cause: '10250' },
  { check: 'port', how: listenerOn(10_350), spec: { kubeletArgs: { port: '10350' } }, cause: '10350' },
  // kubeadm looks at the usual port, whichever the kubelet is given.
  { check: 'preflight', how: listenerOn(10_250), spec: { kubeletConfig: { port: 10_350 } }, cause: 'Port-10250' },
  {
    check: 'disk',
    how: ['mount -t tmpfs -o size=4k full /var/lib/kubelet; echo >/var/lib/kubelet/filler', 'umount /var/lib/kubelet'],
    cause: 'space',
  },
  {
    check: 'preflight',
    how: ['mv /usr/bin/mount /usr/bin/mount.away', 'mv /usr/bin/mount.away /usr/bin/mount'],
    cause: '--ignore-preflight-error FileExisting-mount',
  },
  {
    check: 'unit',
    how: ['systemctl mask kubelet', 'systemctl unmask kubelet'],
    cause: 'systemctl unmask kubelet',
  },
  { check: 'patches', spec: { kubeadm: { patches: '/root/none' } }, cause: '/root/none' },
  { check: 'admission', node: true, cause: 'name_taken' },
]

test.each(BROKEN)('check finds the one fault in $check that then fails the join: $cause', async (broken) => {
  const grant = await site.grant({ waitFor: '0', ...broken.spec })
  if (broken.node) await succeeded(site.plane.api('POST', '/api/v1/nodes', { metadata: { name: grant.name } }))
  await damage(...(broken.how ?? []))

  const checked = await check(grant.sh)
  const joined = await machine.exec('sh 2>&1', { input: grant.sh })

  const cause = expect.stringContaining(broken.cause)
  expect.soft(checked.faults).toEqual([{ check: broken.check, message: cause }])
  expect(checked).toMatchObject({ status: 1, ok: false })
  expect(joined).toMatchObject({ status: 1, stdout: cause })
})

test('check passes what kubeadm would refuse, if a join mends it or the grant ignores it, and lists no file that is right', async () => {
  const files = ['right', 'other-text', 'other-mode', 'absent'].map((name) => ({ path: `/root/${name}`, content: 'x' }))
  const grant = await site.grant({ ignorePreflightErrors: ['FileExisting-mount'], files })
  await damage('mv /usr/bin/mount /usr/bin/mount.away', 'mv /usr/bin/mount.away /usr/bin/mount')
  await machine.run(`mkdir -p /etc/kubernetes; touch /etc/kubernetes/bootstrap-kubelet.conf; umask 022; cd /root
    printf x | tee right >other-mode; printf y >other-text; chmod 600 other-mode`)

  const checked = await check(grant.sh)

  expect(checked).toMatchObject({ ok: true, passed: expect.arrayContaining(['preflight']) })
  expect(checked.changes.filter((change) => change.startsWith('write /'))).toEqual(
    files.slice(1).map(({ path }) => `write ${path}`),
  )
  await machine.run('sh', { input: grant.sh })
})

test('check finds no fault where the grant skips the preflight, brings its patches, or has a command that needs a Secret', async () => {
  await site.plane.kubectl(['-n', 'kubejoin-secrets', 'create', 'secret', 'generic', 'cloud', '--from-literal=id=i-1'])
  const grant = await site.grant({
    kubeadm: { skipPhases: ['preflight'], patches: '/root/patches' },
    files: [{ path: '/root/patches/kubeletconfiguration+merge.json', content: '{}' }],
    env: [{ name: 'ID', valueFrom: { secretKeyRef: { name: 'cloud', key: 'id' } } }],
    providerId: { command: 'test -n "$ID" && echo "lab://$ID"' },
  })
  await damage('mv /usr/bin/mount /usr/bin/mount.away', 'mv /usr/bin/mount.away /usr/bin/mount')

  const summary = expect.stringContaining('unless a skipped check fails')
  expect(await check(grant.sh)).toMatchObject({ faults: [], skipped: [{ check: 'provider-id' }], summary })
  const misspelt = await site.grant({ ...grant.spec, providerId: { command: 'no-such-program' } })
  expect((await check(misspelt.sh)).faults).toMatchObject([{ check: 'provider-id' }])
  await machine.run('sh', { input: grant.sh })
})

test('check passes a machine whose usual port is taken, if the grant moves the kubelet, and names that port for a firewall', async () => {
  const grant = await site.grant({ kubeletConfig: { port: 10_350 }, ignorePreflightErrors: ['Port-10250'] })
  await damage(...listenerOn(10_250))
  await damage(...['A', 'D'].map((verb) => `iptables -${verb} INPUT -p tcp --dport 10350 -j REJECT`))

  const { faults, warnings } = await check(grant.sh)

  expect.soft(faults).toEqual([])
  expect.soft(warnings).toContainEqual({ check: 'firewall', message: expect.stringContaining('allow 10350/tcp') })
  await machine.run('sh', { input: grant.sh })
})

test("check warns of a rule that rejects only the kubelet's port, and not of one for another port", async () => {
  const grant = await site.grant()
  for (const [port, warnings] of [
    [102, 0],
    [10250, 1],
  ]) {
    await damage(...['A', 'D'].map((verb) => `iptables -${verb} INPUT -p tcp --dport ${port} -j REJECT`))
    expect((await check(grant.sh)).warnings.filter(({ check }) => check === 'firewall')).toHaveLength(warnings)
  }
})

test('check and join warn that forwarding is off only where the join leaves it off', async () => {
  const [baked, plain] = [await site.grant({ skipPrepare: true }), await site.grant()]
  const warned = async ({ sh }) => (await check(sh)).warnings.filter(({ check }) => check === 'forwarding')
  await machine.run('sysctl -w net.ipv4.ip_forward=1')
  expect(await warned(baked)).toEqual([])
  await damage('sysctl -w net.ipv4.ip_forward=0', 'sysctl -w net.ipv4.ip_forward=1')
  expect(await warned(plain)).toEqual([])

  const [{ message }] = await warned(baked)

  expect(message).toContain('net.ipv4.ip_forward')
  await machine.run('sh', { input: baked.sh })
  expect((await site.joins(baked))[0].status.warnings).toContain(message)
})

test("the join's own script, as an earlier stub runs it, lists a firewalled API server and an evicted name together", async () => {
  const grant = await site.grant()
  await site.admin(`/nodes/${grant.name}/evict`, {})
  await damage(...FIREWALLED)

  const { status, stdout } = await check(await site.script(grant), 'text')

  expect(stdout).toMatch(
    /^FAULT +api-server: .*Check firewalls.*^FAULT +admission: node_evicted: .*A join would fail/ms,
  )
  expect(status).toBe(1)
})

test('a machine that has only warnings passes, spends no single use, joins, and is then found to have joined', async () => {
  const fields = { singleUse: true, files: [{ path: '/root/file', content: '' }], preJoin: ['touch /root/ran'] }
  const grant = await site.grant(fields)
  await damage('ip address add 10.244.9.1/24 dev eth0', 'ip address del 10.244.9.1/24 dev eth0')
  await machine.run('ctr -n k8s.io images remove lab.test/busybox:1')

  const checked = await check(grant.sh)

  expect(checked).toMatchObject({ status: 0, ok: true, faults: [], nodeName: grant.name, joined: false })
  expect(checked.warnings.filter(({ check }) => check !== 'disk')).toEqual([
    { check: 'registry', message: expect.stringContaining('lab.test cannot be reached') },
    { check: 'routes', message: expect.stringContaining('"10.244.9.0/24 dev eth0') },
  ])
  expect(checked.changes).toEqual(
    expect.arrayContaining([
      'write /root/file',
      'run the preJoin commands',
      `join as ${grant.name} at ${machine.address}`,
    ]),
  )
  await loadPodImage(machine)
  expect((await check(grant.sh)).passed).toContain('registry')

  await machine.run('sh', { input: grant.sh })
  const again = await machine.exec('KUBEJOIN_DRY_RUN=1 sh', { input: grant.sh })
  expect(again).toMatchObject({ status: 0, stdout: expect.stringContaining('has already joined') })
  const asJson = await machine.run('KUBEJOIN_DRY_RUN=1 KUBEJOIN_OUTPUT=json sh', { input: grant.sh })
  expect(JSON.parse(asJson)).toMatchObject({ joined: true, nodeName: grant.name, changes: [] })
  // MicroK8s puts the name first in its certificate.
  await machine.run(`openssl req -x509 -newkey ed25519 -nodes -keyout /dev/null -days 9 \
    -subj /CN=system:node:${grant.name}/O=system:nodes -out /var/lib/kubelet/pki/kubelet-client-current.pem`)
  const reordered = await machine.exec('KUBEJOIN_DRY_RUN=1 KUBEJOIN_OUTPUT=json sh', { input: grant.sh })
  expect(JSON.parse(reordered.stdout)).toMatchObject({ joined: true, nodeName: grant.name })
})

test("an expired grant's check passes on its node and fails on a new machine, and a revoked grant has none", async () => {
  const cli = commandLine({ KUBECONFIG: site.plane.kubeconfig })
  const [used, unused] = [await site.grant(), await site.grant()]
  async function expireAndCheck({ name }) {
    const patch = JSON.stringify({ spec: { expiresAt: '2020-01-01T00:00:00Z' } })
    await site.plane.kubectl(['-n', 'kubejoin', 'patch', 'joingrant', name, '--type=merge', '-p', patch])
    const { stdout: input, stderr } = await cli.ok(`script ${name} --action check`)
    expect(stderr).toContain('It has expired.')
    return JSON.parse((await machine.exec('KUBEJOIN_OUTPUT=json sh', { input })).stdout)
  }

  expect(await expireAndCheck(unused)).toMatchObject({
    ok: false,
    faults: [{ message: expect.stringContaining('grant_expired') }],
  })
  await machine.run('sh', { input: used.sh })
  expect(await expireAndCheck(used)).toMatchObject({ ok: true, joined: true })

  expect(await cli.refused(`script ${unused.name}`)).toContain('expired')
  await cli.ok(`grant revoke ${unused.name} --yes`)
  expect(await cli.refused(`script ${unused.name} --action check`)).toContain('revoked')
})
