// kubejoin-node, and what user-data says on a machine that joined earlier.
import { describe, expect, onTestFinished, test } from 'vitest'
import { jsonApi, simulatedMachine, succeeded, waitFor, waitForReady } from '../../lab/index.ts'
import { ageCertificate } from '../aged-certificate.ts'
import { shareMachine } from '../host/shared-machine.ts'
import { runStubOn } from '../host/site.ts'

let site, machine
shareMachine({}, (shared) => ({ site, machine } = shared))

const CERTIFICATE = '/var/lib/kubelet/pki/kubelet-client-current.pem'
const runStub = (grant, prefix = '') => runStubOn(machine, grant, prefix)
const status = () => machine.exec('kubejoin-node status')

async function join(fields = {}, prefix = '') {
  const grant = await site.grant(fields)
  const outcome = await runStub(grant, prefix)
  expect(outcome.status, outcome.stdout).toBe(0)
  return grant
}

describe('status', () => {
  const firewall = 'OUTPUT -p tcp --dport 6443 -j REJECT --reject-with tcp-reset'

  test('names each fault with its fix, and the stub does not call such a node joined', async () => {
    expect((await runStub(await site.grant({ preJoin: ['false'] }))).status).toBe(1)
    expect(await status()).toMatchObject({ status: 1, stdout: expect.stringContaining('has not joined') })
    const grant = await join()
    await waitForReady(site.plane, grant.name)
    const healthy = await status()
    expect(healthy.status, healthy.stdout).toBe(0)
    const end = (
      await machine.run(
        'openssl x509 -noout -enddate -dateopt iso_8601 -in /var/lib/kubelet/pki/kubelet-client-current.pem',
      )
    ).slice(9, 28)
    expect(healthy.stdout.split('\n')).toEqual([
      `ok    certificate: valid until ${end} UTC`,
      'ok    kubeadm: kubelet.service is running',
      'ok    runtime: listening on /run/containerd/containerd.sock',
      "ok    API server: https://192.0.2.1:6443 accepts this node's certificate",
      `ok    Node: ${grant.name}, of grant ${grant.name}, is Ready`,
      '',
    ])

    for (const [harm, mend, finding] of [
      ['systemctl stop kubelet', 'systemctl start kubelet', /FAULT kubeadm: .*not running.*\n +Fix: .*restart kubelet/],
      [
        `iptables -A ${firewall}`,
        `iptables -D ${firewall}`,
        /FAULT API server: cannot reach .*:6443.*\n +Fix: .*firewalls/,
      ],
      [
        'systemctl stop containerd',
        'systemctl start containerd',
        /FAULT runtime: nothing listens.*\n +Fix: .*containerd/,
      ],
      [
        `cp -L ${CERTIFICATE} /root/whole; : >${CERTIFICATE}`,
        `cat /root/whole >${CERTIFICATE}`,
        /FAULT certificate: .*cannot be read.*\n +Fix: .*kubejoin-reset/,
      ],
    ]) {
      await machine.run(harm)
      const [found, rerun] = [await status(), await runStub(grant, 'KUBEJOIN_WAIT=0')]
      await machine.run(mend)
      expect(found).toMatchObject({ status: 1, stdout: expect.stringMatching(finding) })
      expect(rerun).toMatchObject({ status: 1, stdout: expect.stringMatching(finding) })
      expect(rerun.stdout).not.toContain('already joined')
    }

    // As during a boot, when user-data may run before the kubelet has started.
    await machine.run(
      'systemctl stop kubelet; systemd-run --on-active=3 --timer-property=AccuracySec=1s systemctl start kubelet',
    )
    const elsewhere = 'https_proxy=http://192.0.2.1:9'
    expect(await runStub(grant, elsewhere)).toEqual({
      status: 0,
      stdout: expect.stringContaining('this machine has already joined'),
      stderr: '',
    })

    await succeeded(site.plane.api('DELETE', `/api/v1/nodes/${grant.name}`))
    expect(await status()).toMatchObject({ status: 1, stdout: expect.stringContaining(`has no Node ${grant.name}`) })
  })

  test("does not take another machine's Node for this one's, once that machine has its name", async () => {
    const grant = await join()
    await machine.run('systemctl stop kubelet')
    await site.admin(`/nodes/${grant.name}/replace`, { machineIsOff: true })
    const service = jsonApi(site.url, site.ca)
    await simulatedMachine({ service, server: site.plane.server, pass: grant.pass, name: grant.name }).join()
    await machine.run('systemctl start kubelet')

    const refused = /FAULT certificate: .*an earlier machine's.*kubejoin-reset/
    await expect.poll(status).toMatchObject({ status: 1, stdout: expect.stringMatching(refused) })
    expect(await runStub(grant, 'KUBEJOIN_WAIT=0')).toMatchObject({ status: 1, stdout: expect.stringMatching(refused) })
  })

  test('finds no fault in a node whose kubelet passes a proxy by in a way that wget does not know, or whose /tmp is full', async () => {
    const dropIn = '/etc/systemd/system/kubelet.service.d/proxy.conf'
    const grant = await join()
    onTestFinished(() =>
      machine.run(`rm ${dropIn}; systemctl daemon-reload; umount /tmp; mv /usr/bin/curl.away /usr/bin/curl`),
    )
    await machine.write({ [dropIn]: '[Service]\nEnvironment=HTTPS_PROXY=http://192.0.2.1:9 no_proxy=192.0.2.0/24\n' })
    await machine.run(`systemctl daemon-reload; systemctl restart kubelet; mv /usr/bin/curl /usr/bin/curl.away
      mount -t tmpfs -o size=4k full /tmp; echo >/tmp/filler`)
    await waitForReady(site.plane, grant.name)

    const found = await status()
    expect(found.status, found.stdout).toBe(0)
    expect((await runStub(grant, 'KUBEJOIN_DRY_RUN=1')).stdout).toContain('has already joined')
  })
})

describe('a node whose certificate expired while it was off', () => {
  async function expire(grant) {
    await machine.run('systemctl stop kubelet')
    const aged = await ageCertificate(await machine.run(`cat ${CERTIFICATE}`), `${site.plane.dir}/pki`, -1)
    await machine.run(`cat >${CERTIFICATE}`, { input: aged })
    const conditions = [{ type: 'Ready', status: 'Unknown' }]
    await succeeded(site.plane.api('PATCH', `/api/v1/nodes/${grant.name}/status`, { status: { conditions } }))
    await site.plane.api('DELETE', `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${grant.name}`)
  }

  test('says so, and comes back under its name: by its key, or without openssl once an admin approves', async () => {
    const grant = await join({ maxNodes: 1 })
    await expire(grant)
    expect(await status()).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/certificate: expired on .*\n.*user-data again/),
    })

    const check = async () =>
      JSON.parse((await machine.exec('KUBEJOIN_DRY_RUN=1 KUBEJOIN_OUTPUT=json sh', { input: grant.sh })).stdout)
    expect(await check()).toMatchObject({
      ok: true,
      nodeName: grant.name,
      passed: expect.arrayContaining(['admission']),
    })
    await site.admin(`/grants/${grant.name}/pause`, {})
    expect(await check()).toMatchObject({ ok: false, faults: [{ message: expect.stringContaining('grant_paused') }] })
    await site.admin(`/grants/${grant.name}/resume`, {})

    const back = await runStub(grant)
    expect(back, back.stdout).toMatchObject({ status: 0, stdout: expect.stringMatching(/expired on.*has joined/s) })
    expect((await status()).status).toBe(0)

    await expire(grant)
    // A stub of an earlier release stops at the mark, so the guard hides that.
    expect(await machine.run('sh /etc/kubejoin/guard start; ls /var/lib/kubejoin')).not.toContain('joined-')
    await machine.write({ '/usr/local/bin/openssl': '#!/bin/sh\nexit 127' })
    const running = runStub(grant)
    const waiting = await waitFor('a code', async () => (await site.joins(grant)).find(({ status }) => status.code))
    await machine.run(`test -e ${CERTIFICATE}`)
    await site.approve(waiting)
    expect((await running).status).toBe(0)
    await waitForReady(site.plane, grant.name)
  })
})

test("the log has a failed run's output without secrets, only root reads it, and a person's reset removes it", async () => {
  const leak = 'echo preparing; cat /var/lib/kubejoin/resume | grep KJ_PASS=eyJ'
  const grant = await site.grant({
    preJoin: [leak, 'echo the disk is on fire; false'],
    onFailure: { command: 'kubejoin-reset' },
  })
  expect((await runStub(grant)).status).toBe(1)

  const log = await machine.run('kubejoin-node log')

  expect(log).toMatch(
    new RegExp(`grant ${grant.name}\n[^]*  preparing\n  KJ_PASS=\\[redacted\\]\n[^]*step pre-join failed[^]*on fire`),
  )
  expect(log).not.toContain('eyJ')
  expect(await machine.run('stat -c %a /var/log/kubejoin.log')).toBe('600\n')
  await machine.run('kubejoin-node reset')
  expect(await machine.exec('kubejoin-node log')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no run'),
  })
})

test("a reset removes Flannel's bridge with its old range, and leaves a bridge of that name that other containers use", async () => {
  const bridge = 'ip link add cni0 type bridge && ip link add port type veth && ip link set port master cni0'
  await machine.run(`${bridge} && kubejoin-reset && ip link show cni0`)

  await machine.run(
    'mkdir -p /run/flannel && echo FLANNEL_SUBNET=10.244.1.1/24 >/run/flannel/subnet.env && kubejoin-reset',
  )

  expect(await machine.run('ip link delete port; ls /sys/class/net /run/flannel')).not.toMatch(/cni0|subnet\.env/)
})

test('a machine joins, and checks itself, with a curl that can open none of our files', async () => {
  // The lab's kernel has no AppArmor. This stands in for its profile, which also forbids inherited files.
  await machine.write({
    '/usr/local/bin/curl': `#!/bin/sh
      for descriptor in 0 1 2 4 5 6 7; do [ ! -f /dev/fd/$descriptor ] || exit 23; done
      exec unshare -m sh -c 'for hidden in /var/lib /etc/kubejoin /etc/kubernetes; do mount -t tmpfs -o ro none $hidden 2>/dev/null; done
        exec /usr/bin/curl "$@"' - "$@"`,
  })
  await join()
  expect(await status()).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("accepts this node's certificate"),
  })
})
