import { afterEach, describe, expect, onTestFinished, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { succeeded } from '../../lab/index.ts'
import { HIDE_MEMORY_CGROUP } from '../host/quirks.ts'
import { shareMachine } from '../host/shared-machine.ts'
import { runStubOn } from '../host/site.ts'

const KUBELET_CONFIG = '/api/v1/namespaces/kube-system/configmaps/kubelet-config'
const DROP_IN = '/etc/systemd/system/kubelet.service.d/20-image.conf'
const TAINT = { key: 'example.com/new', value: 'true', effect: 'NoSchedule' }

let site, machine
shareMachine({ certSANs: ['api.lab.test'] }, (shared) => ({ site, machine } = shared))
afterEach(() => machine.run(`rm -f /etc/default/kubelet ${DROP_IN}; systemctl daemon-reload`))

const failureOf = async (grant) => (await site.joins(grant))[0].status.failure.split('\n')[0]

async function withKubeletConfig(settings: object) {
  const { data } = await succeeded(site.plane.api('GET', KUBELET_CONFIG))
  const kubelet = stringify({ ...parse(data.kubelet), ...settings })
  await succeeded(site.plane.api('PATCH', KUBELET_CONFIG, { data: { kubelet } }))
  onTestFinished(() => site.plane.api('PATCH', KUBELET_CONFIG, { data }))
}

describe('success is not reported', () => {
  test("for a kubelet that exits after it has its certificate. The kubelet's reason is", async () => {
    await withKubeletConfig({ kubeReserved: { cpu: '512' } })
    // As in the package.
    await machine.write({ [DROP_IN.replace('20-', '05-')]: '[Service]\nRestartSec=10\n' })
    onTestFinished(() => machine.run(`rm ${DROP_IN.replace('20-', '05-')}`))
    const grant = await site.grant()

    expect(await runStubOn(machine, grant)).toMatchObject({ status: 1 })

    expect(await failureOf(grant)).toMatch(/kubelet keeps exiting: .*invalid Node Allocatable.*kubelet-config/)
    expect(Number(await machine.run('systemctl show -P NRestarts kubelet'))).toBeLessThan(20)
    expect(await machine.run('systemctl show -P RestartUSec kubelet')).toBe('10s\n')
  })

  test("for a Node that lacks the grant's taint, and the file that took it away is named", async () => {
    await machine.write({
      [DROP_IN]: '[Service]\nEnvironment="KUBELET_EXTRA_ARGS=--register-with-taints=own:NoSchedule"\n',
    })
    const grant = await site.grant({ taints: [TAINT] })

    expect(await runStubOn(machine, grant)).toMatchObject({ status: 1 })

    expect(await failureOf(grant)).toContain(`lacks the taint example.com/new=true:NoSchedule. ${DROP_IN} sets`)
    expect(await machine.run('ls /var/lib/kubejoin')).not.toContain('joined')
  })

  test('for a kubelet that a drop-in gives another name, and onFailure may undo the attempt', async () => {
    await machine.write({ [DROP_IN]: '[Service]\nEnvironment=KUBELET_EXTRA_ARGS=--hostname-override=template\n' })
    const grant = await site.grant({ onFailure: { command: 'kubejoin-reset' } })

    expect(await runStubOn(machine, grant)).toMatchObject({ status: 1 })

    expect(await failureOf(grant)).toContain(`runs as template, and the join is for ${grant.name}. ${DROP_IN} sets`)
    expect(await machine.run('ls /etc/kubernetes /etc/kubejoin')).not.toMatch(/kubelet.conf|guard/)
  })

  test("for a unit that starts the kubelet without the join's flags", async () => {
    const flags = '--config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf'
    const command = `/usr/bin/kubelet ${flags} --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf`
    await machine.write({ [DROP_IN]: `[Service]\nExecStart=\nExecStart=${command}\n` })
    const grant = await site.grant({ nodeName: 'bench', labels: { pool: 'blue' } })

    expect(await runStubOn(machine, grant)).toMatchObject({ status: 1 })

    expect(await failureOf(grant)).toContain(`lacks the label pool=blue. ${DROP_IN} starts the kubelet without`)
  })
})

describe("the image's /etc/default/kubelet", () => {
  test.each([
    ['--hostname-override=template', {}],
    ['"--v=2 --node-ip 192.0.2.9"', { nodeIP: { interface: 'eth0' } }],
    ["'--provider-id=old://1'\r", { providerId: { command: 'echo new://1' } }],
    ['--register-with-taints=own:NoSchedule', { taints: [TAINT] }],
    ['--max-pods=10', { kubeletArgs: { 'max-pods': '200' } }],
  ])('with %j is refused before any token, for a grant with %j', async (flags, spec) => {
    await machine.write({ '/etc/default/kubelet': `# --max-pods=200\nKUBELET_EXTRA_ARGS=${flags}\n` })

    const { request, stdout } = await site.runUntilToken(machine, await site.grant(spec))

    expect(request).toBeUndefined()
    expect(stdout).toMatch(/step configure failed: \/etc\/default\/kubelet gives the kubelet --/)
  })

  test('keeps what the grant leaves open, and a firewall gets a warning that the admin can see', async () => {
    await machine.run('ip address add 192.0.2.9/24 dev eth0; iptables -A INPUT -j ACCEPT; iptables -P INPUT DROP')
    onTestFinished(() =>
      machine.run('ip address del 192.0.2.9/24 dev eth0; iptables -P INPUT ACCEPT; iptables -F INPUT'),
    )
    await machine.write({ '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--node-ip=192.0.2.9 --node-labels=own=1\n' })
    const grant = await site.grant({ labels: { pool: 'blue' }, postJoin: ['echo $KUBEJOIN_NODE_IP >/root/ip'] })

    const { status, stdout } = await runStubOn(machine, grant)

    expect(status, stdout).toBe(0)
    expect(await machine.read('/root/ip')).toBe('192.0.2.9\n')
    expect((await site.node(grant.name)).metadata.labels).toMatchObject({ own: '1', pool: 'blue' })
    const events = await site.plane.kubectl([
      '-n',
      'kubejoin',
      'get',
      'events',
      '--field-selector=reason=MachineWarning',
    ])
    const [{ status: record }] = await site.joins(grant)
    for (const text of [stdout, events, record.warnings.join()])
      expect(text).toMatch(/firewall \(iptables\) is active.*10250\/tcp.*8472\/udp/)
  })
})

describe('before any token', () => {
  /** Runs the script with some variables changed, as another cluster's would have them. */
  async function runWith(variables: Record<string, string>, spec = {}, prefix = '') {
    let script = await site.script(await site.grant({ waitFor: '0', ...spec }))
    for (const [name, value] of Object.entries(variables))
      script = script.replace(new RegExp(`^${name}=.*`, 'm'), `${name}=${value}`)
    return site.runUntilToken(machine, { sh: script }, prefix)
  }

  test.each([{}, { nodeIP: { interface: 'eth0' } }])(
    'an endpoint whose name does not resolve is said to, with %j',
    async (spec) => {
      const endpoint = { KJ_API_HOST: 'api.lab.test', KJ_API_ENDPOINT: 'https://api.lab.test:6443' }
      const { request, stdout } = await runWith(endpoint, spec)
      expect(request).toBeUndefined()
      expect(stdout).toContain('api.lab.test, does not resolve on this machine, whose name servers are: 127.0.0.1.')
      expect(stdout).not.toMatch(/no route|firewall/)
    },
  )

  test("an endpoint that is a balancer on the machine itself leaves the node the default route's address", async () => {
    const spec = { onFailure: { command: 'echo $KUBEJOIN_NODE_IP >/root/ip' } }
    const { request, stdout } = await runWith({ KJ_API_HOST: '127.0.0.1' }, spec)
    expect(request, stdout).toBeDefined()
    expect(await machine.read('/root/ip')).toBe(`${machine.address}\n`)
  })

  const inView = (mounts: string) => `unshare --mount sh -c '${mounts.replaceAll("'", `'"'"'`)}\nexec "$@"' -`
  const VERSION_1 = inView(`mount -t tmpfs none /sys/fs/cgroup
    printf '%s 1 1 1\\n' memory cpu cpuset pids >/run/cgroups; mount --bind /run/cgroups /proc/cgroups`)

  test.each([
    ['v1.35.0', '', 'v1.35.0', true],
    ['v1.34.0', 'true', 'v1.34.0', true],
    ['v1.35.0', 'false', 'v1.35.0', false],
    ['v1.35.0', '', 'v1.34.0', false],
  ])('cgroup v1 under %s with failCgroupV1 %j and kubelet %s is refused: %s', async (cluster, setting, kubelet, no) => {
    await machine.write({ '/usr/local/bin/kubelet': `#!/bin/sh\necho Kubernetes ${kubelet}\n` })
    const variables = { KJ_VERSION: cluster, KJ_FAIL_CGROUP_V1: setting }

    const { request, stdout } = await runWith(variables, { skipPrepare: true }, VERSION_1)

    expect(/step requirements failed: this machine uses cgroup v1.*unified_cgroup_hierarchy=1/.test(stdout)).toBe(no)
    expect(request === undefined, stdout).toBe(no)
  })

  test('a missing memory cgroup is refused only after preJoin has had its chance', async () => {
    const { request, stdout } = await runWith({}, { preJoin: ['touch /root/ran'] }, inView(HIDE_MEMORY_CGROUP))
    expect(request).toBeUndefined()
    expect(stdout).toContain('the memory cgroup is off')
    expect(await machine.run('ls /root')).toBe('ran\n')
  })

  test.each([
    ['yes', true],
    ['no', false],
  ])('ufw with ENABLED=%s gets a warning: %s', async (enabled, warned) => {
    await machine.write({ '/usr/local/bin/ufw': '#!/bin/sh\n', '/etc/ufw/ufw.conf': `ENABLED=${enabled}\n` })
    expect((await runWith({})).stdout.includes("this machine's firewall (ufw) is active")).toBe(warned)
  })

  test('a host name and a provider id that come late are waited for', async () => {
    const spec = { nodeName: undefined, providerId: { command: 'cat /root/id' } }
    const when = (what: string) => `until grep -q "still waiting for ${what}" /root/said; do sleep 0.2; done`
    const late = `(${when('a host name')}; hostname leased; ${when('a provider id')}; echo metal://1 >/root/id) &`
    onTestFinished(() => machine.run('hostname bench'))

    const prefix = `hostname localhost; exec >/root/said; ${late}`
    const { request } = await site.runUntilToken(machine, await site.grant(spec), prefix)

    expect(request?.nodeName, await machine.read('/root/said')).toBe('leased')
  })
})

test('a host that preJoin renames leaves one record, and its Node names its grant', async () => {
  const grant = await site.grant({
    nodeName: undefined,
    preJoin: ['until [ -e /root/go ]; do sleep 0.2; done; hostname named-late'],
  })
  onTestFinished(() => machine.run('hostname bench'))
  const names = async () => (await site.joins(grant)).map(({ spec }) => spec.nodeName)
  const running = runStubOn(machine, grant)
  await expect.poll(names).toEqual(['bench'])

  await machine.run('touch /root/go')

  expect(await running).toMatchObject({ status: 0 })
  expect(await names()).toEqual(['named-late'])
  const [{ status }] = await site.joins(grant)
  expect(status.timeline.map(({ event }) => event).join()).toMatch(/,join,.*verified$/)
  expect(status.check).toBe('passed')
  expect((await site.node('named-late')).metadata.labels['kubejoin.internal/grant']).toBe(grant.name)
})

test('a join that goes on after its certificate keeps its name, though the host has another by then', async () => {
  const grant = await site.grant({ nodeName: undefined, postJoin: ['hostname renamed; mkdir /root/once && exit 1; :'] })
  onTestFinished(() => machine.run('hostname bench'))
  await machine.run('hostname first-name')
  expect(await runStubOn(machine, grant)).toMatchObject({ status: 1 })
  expect(await machine.run('ls /var/lib/kubejoin /etc/systemd/system')).not.toContain('resume')

  expect((await runStubOn(machine, grant)).stdout).toContain('Node first-name has joined')

  expect(await site.joins(grant)).toHaveLength(1)
})
