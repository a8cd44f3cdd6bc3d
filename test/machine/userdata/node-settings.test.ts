import { writeFileSync } from 'node:fs'
import { afterEach, expect, onTestFinished, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { KUBELET_CONFIG_KIND } from '../../../src/model/kubelet-config.ts'
import { commandLine } from '../../lab/command-line.ts'
import { loadPodImage, POD_IMAGE, runPod, succeeded } from '../../lab/index.ts'
import { serveRegistry } from '../host/registry.ts'
import { shareMachine } from '../host/shared-machine.ts'
import { runStubOn, unavailable } from '../host/site.ts'

const CONFIG_MAPS = '/api/v1/namespaces/kube-system/configmaps'
const START_UP = { key: 'karpenter.sh/unregistered', effect: 'NoExecute' }

let site, machine, cli
shareMachine({}, (shared) => {
  ;({ site, machine } = shared)
  cli = commandLine({ KUBECONFIG: site.plane.kubeconfig })
})
afterEach(() => machine.run('rm -f /etc/default/kubelet'))

const statusOf = async (grant) => (await site.joins(grant))[0].status
const configOf = async ({ name }) =>
  (await succeeded(site.plane.api('GET', `/api/v1/nodes/${name}/proxy/configz`))).kubeletconfig

async function expectToJoin(grant) {
  const { status, stdout } = await runStubOn(machine, grant)
  expect(status, stdout).toBe(0)
  return stdout
}

test('a machine that cannot pull the sandbox image joins, and it and the admin are told which image', async () => {
  const grant = await site.grant()
  const named = `no pod can start, as the runtime cannot pull ${POD_IMAGE}`

  expect(await expectToJoin(grant)).toContain(named)

  expect((await cli.ok(`join wait ${grant.name} --ready --timeout 1m`)).stderr).toContain(named)
})

test('with a mirror that needs a login and no network plugin, a machine joins cleanly, and --ready says what it lacks', async () => {
  const registry = await serveRegistry('192.0.2.1', 'robot:secret-word')
  onTestFinished(registry.stop)
  await site.plane.kubectl([
    '-n',
    'kubejoin-secrets',
    'create',
    'secret',
    'generic',
    'site',
    '--from-literal=word=secret-word',
  ])
  await machine.run('mv /etc/cni/net.d /etc/cni/aside; mkdir /etc/cni/net.d; systemctl restart containerd')
  onTestFinished(() =>
    machine.run('rmdir /etc/cni/net.d; mv /etc/cni/aside /etc/cni/net.d; systemctl restart containerd'),
  )
  const grant = await site.grant({
    caCertificates: [registry.ca],
    registryMirrors: { 'lab.test': [registry.url] },
    registries: [
      {
        host: new URL(registry.url).host,
        username: 'robot',
        passwordFrom: { secretKeyRef: { name: 'site', key: 'word' } },
      },
    ],
  })

  expect(await expectToJoin(grant)).not.toContain('warning')

  expect(await machine.run('ctr -n k8s.io images list -q')).toContain(POD_IMAGE)
  expect(await cli.attempt(`join wait ${grant.name} --timeout 0`)).toMatchObject({ status: 0, stderr: '' })
  expect(await cli.attempt(`join wait ${grant.name} --ready --timeout 0`)).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('cni plugin not initialized'),
  })
})

test("a failed check of kubeadm's names the flag that ignores it. The node then has all of the grant, and Karpenter's taint may go", async () => {
  await loadPodImage(machine)
  const annotations = { 'example.com/note': 'a "b" $(c)\n- d: é' }
  const grant = await site.grant({
    taints: [START_UP],
    annotations,
    labelsFrom: { 'example.com/host': 'on-{v1.local_hostname}', 'node.kubernetes.io/instance-type': '{v1.platform}' },
    kubeletConfig: { maxPods: 31, imageMaximumGCAge: '72h', containerLogMaxFiles: 7, evictionSoftGracePeriod: {} },
    files: [{ path: '/root/patches/kubeletconfiguration+merge.json', content: '{"registryBurst": 77}' }],
    kubeadm: { patches: '/root/patches', timeouts: { kubeletHealthCheck: '3m' } },
  })
  // This flag is in the way of no taint, and overrides one setting.
  await machine.write({
    '/etc/default/kubelet': `KUBELET_EXTRA_ARGS=--register-with-taints=${START_UP.key}:NoExecute --container-log-max-files=3\n`,
  })
  await machine.run('mv /bin/mount /bin/mount.aside')
  onTestFinished(() => machine.run('mv /bin/mount.aside /bin/mount'))

  const refused = await runStubOn(machine, grant)

  const [, advice] =
    /run: kubejoin (grant edit \S+ --ignore-preflight-error FileExisting-mount)$/m.exec(refused.stdout) ?? []
  expect(advice, refused.stdout).toBeDefined()
  await cli.ok(advice)
  let lifted = false
  site.intercept((path) => {
    if (lifted || !path.endsWith('/check')) return undefined
    return async (response) => {
      await site.plane.kubectl(['taint', 'node', grant.name, `${START_UP.key}-`])
      lifted = true
      unavailable(response)
    }
  })

  await expectToJoin(grant)

  expect((await site.node(grant.name)).metadata).toMatchObject({
    annotations,
    labels: { 'example.com/host': 'on-bench', 'node.kubernetes.io/instance-type': 'nocloud' },
  })
  expect(await configOf(grant)).toMatchObject({
    maxPods: 31,
    imageMaximumGCAge: '72h0m0s',
    registryBurst: 77,
    cgroupsPerQOS: false,
  })
  expect([lifted, await statusOf(grant)]).toMatchObject([
    true,
    {
      check: 'passed',
      warnings: [expect.stringMatching(/--container-log-max-files, which overrides.*default\/kubelet/)],
    },
  ])
})

test('a value that cannot be a label stops the join before any token', async () => {
  const grant = await site.grant({ labelsFrom: { 'example.com/seed': '{v1.subplatform}' } })
  const { request, stdout } = await site.runUntilToken(machine, grant)
  expect([request, stdout]).toEqual([undefined, expect.stringMatching(/gives "seed-dir .*Check example.com\/seed/)])
})

test("the cluster's own KubeletConfiguration can be pasted, wins over the image's drop-in, and keeps swap if it says so", async () => {
  const { data } = await succeeded(site.plane.api('GET', `${CONFIG_MAPS}/kubelet-config`))
  const grant = await site.grant()
  const settings = ['maxPods=32', 'podPidsLimit=4096', 'failSwapOn=false'].map((one) => `--kubelet-config ${one}`)
  const file = `${site.plane.dir}/kubelet.yaml`
  writeFileSync(file, data.kubelet)
  await cli.ok(`grant edit ${grant.name} --kubelet-config-file ${file}`)
  await cli.ok(`grant edit ${grant.name} ${settings.join(' ')}`)
  await machine.write({
    '/etc/kubernetes/kubelet.conf.d/override.conf': stringify({ ...KUBELET_CONFIG_KIND, maxPods: 5 }),
    '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--pod-max-pids=500\n',
  })
  await machine.run("echo '/swap.img none swap sw 0 0' >>/etc/fstab")
  const fstab = await machine.read('/etc/fstab')
  onTestFinished(() => machine.run("sed -i '/swap.img/d' /etc/fstab"))

  expect(await expectToJoin(grant)).toContain('the kubelet runs with --pod-max-pids, which overrides')

  expect(await configOf(grant)).toMatchObject({ maxPods: 32 })
  expect(await machine.read('/etc/fstab')).toBe(fstab)
})

// Kubespray's roles set these: kubernetes/control-plane the paths, and kubernetes/kubeadm kube-proxy's server.
test("a machine joins Kubespray's cluster with the kubelet's directories elsewhere, and a reset takes it all away", async () => {
  for (const [name, key, settings] of [
    ['kubelet-config', 'kubelet', { authentication: { x509: { clientCAFile: '/etc/kubernetes/ssl/ca.crt' } } }],
    ['kubeadm-config', 'ClusterConfiguration', { certificatesDir: '/etc/kubernetes/ssl' }],
  ] as const) {
    const { data } = await succeeded(site.plane.api('GET', `${CONFIG_MAPS}/${name}`))
    const changed = stringify({ ...parse(data[key]), ...settings })
    await succeeded(site.plane.api('PATCH', `${CONFIG_MAPS}/${name}`, { data: { [key]: changed } }))
  }
  const data = { 'kubeconfig.conf': stringify({ clusters: [{ cluster: { server: 'https://127.0.0.1:6443' } }] }) }
  await succeeded(site.plane.api('POST', CONFIG_MAPS, { metadata: { name: 'kube-proxy' }, data }))
  site.forgetCluster()
  await machine.write({
    '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS="--root-dir=/srv/kubelet --cert-dir /srv/pki --config-dir=/srv/conf"\n',
    '/srv/conf/10-own.conf':
      'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 5\neventBurst: 9\n',
    '/srv/pki/own.key': 'kept',
  })
  const grant = await site.grant({ kubeletConfig: { maxPods: 32 } })

  await expectToJoin(grant)

  expect(await configOf(grant)).toMatchObject({ maxPods: 32, eventBurst: 9 })
  expect(await runPod(site.plane, machine, 'echo hello', grant.name)).toBe('hello\n')
  const askLoopback = 'curl -sS --cacert /etc/kubernetes/ssl/ca.crt https://127.0.0.1:6443/version'
  expect(await machine.run(askLoopback)).toContain('gitVersion')
  expect((await machine.exec('systemctl stop kubejoin-api.socket; kubejoin-node status')).stdout).toMatch(
    /FAULT forwarder: .*\n +Fix: .*kubejoin-api.socket/,
  )
  expect(await machine.run('readlink -e /var/lib/kubejoin/joined-*')).toMatch(/^\/srv\/pki\/kubelet-client-/)

  await machine.run('kubejoin-reset')

  expect(
    await machine.run('find /srv/conf /srv/pki /srv/kubelet/pods -mindepth 1 2>/dev/null; ss -Hltn sport = :6443'),
  ).toBe('/srv/conf/10-own.conf\n/srv/pki/own.key\n')
})
