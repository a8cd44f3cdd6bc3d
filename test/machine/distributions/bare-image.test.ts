import { statSync } from 'node:fs'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { boot, runPod, succeeded, waitFor, waitForReady } from '../../lab/index.ts'
import { buildRepositories, installingFrom, signingKey } from '../host/apt.ts'
import { serveRegistry } from '../host/registry.ts'
import { serveFiles, startProxy } from '../host/servers.ts'
import { startSite } from '../host/site.ts'

// The service and the repositories are on another network than the machines and the API server.
const FAR = '198.51.100.1'

let site, release, repositories, mirror

beforeAll(async () => {
  site = await startSite({
    address: FAR,
    plane: { clusterConfig: { networking: { podSubnet: '10.244.0.0/16', serviceSubnet: '10.96.0.0/12' } } },
  })
  release = (await site.plane.api('GET', '/version')).body.gitVersion.replace(/^v([\d.]+).*/, '$1')
  repositories = await buildRepositories(release)
  mirror = await serveFiles(FAR, repositories.root)
})
afterAll(async () => {
  mirror?.stop()
  await site?.stop()
})

const fromMirror = (spec = {}) => ({ ...installingFrom(mirror, repositories), ...spec })

async function bootBare(name: string, options = {}) {
  const machine = await boot({ name, image: 'bare', ...options })
  onTestFinished(machine.stop)
  return machine
}

async function expectWorkingNode(machine) {
  expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
  await waitForReady(site.plane, machine)
  expect(await runPod(site.plane, machine, 'echo before')).toBe('before\n')

  await machine.reboot()

  await machine.waitForCloudInit()
  expect(await runPod(site.plane, machine, 'echo after')).toBe('after\n')
  await waitForReady(site.plane, machine)
  expect(await machine.run('sysctl -n net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables')).toBe('1\n1\n')
}

test("a bare image with only wget gets the cluster's version from a signed repository, once the package lock is free", async () => {
  const grant = await site.grant(fromMirror({ packages: ['rack-tools'], waitFor: '0' }))
  const holdLock = `#!/usr/bin/python3
import fcntl, os, time
lock = open('/var/lib/dpkg/lock-frontend', 'w')
fcntl.lockf(lock, fcntl.LOCK_EX)
open('/root/held', 'w')
while not os.path.exists('/root/release'): time.sleep(0.2)
open('/root/released', 'w')`
  const machine = await bootBare(grant.name, {
    userData: `${grant.cloudConfig}runcmd:\n  - rm /usr/bin/curl\n  - /root/hold &\n  - until [ -e /root/held ]; do sleep 0.1; done\n`,
    files: { '/root/hold': holdLock },
  })
  await waitFor('the lock to be met', async () => (await machine.output()).includes('release the package lock'))
  await machine.run('touch /root/release')

  await expectWorkingNode(machine)

  expect(await machine.run('ls /root/released; rack-number')).toBe('/root/released\n7\n')
  expect(await machine.run(`dpkg-query -W -f '\${Version} \${Status}\\n' kubeadm kubelet`)).toBe(
    `${release}-1.1 hold ok installed\n`.repeat(2),
  )
  expect(await machine.read('/etc/containerd/config.toml')).toMatch(/sandbox_image.*bin_dir = "\/opt\/cni\/bin"/s)
})

test('a bare image joins when the service, the repositories and an image mirror are behind an HTTP proxy', async () => {
  const proxy = await startProxy('hunter2hunter2')
  onTestFinished(proxy.stop)
  const registry = await serveRegistry(FAR)
  onTestFinished(registry.stop)
  const grant = await site.grant(
    fromMirror({
      proxy: { url: proxy.url, noProxy: ['.corp.example.com'] },
      caCertificates: [mirror.ca + registry.ca],
      registryMirrors: { 'images.test': [registry.url] },
    }),
  )
  // A power cut may have filled an earlier run's download with zeros, and apt checks only the size of a file that it has.
  const fetched = '/var/cache/apt/kubejoin'
  const plugins = `/kubernetes/v${release.replace(/\.\d+$/, '')}/deb/kubernetes-cni_1.7.1-1.1.deb`
  const files = {
    [`${fetched}/kubernetes-cni_1.7.1-1.1_all.deb`]: '\0'.repeat(statSync(repositories.root + plugins).size),
  }
  mirror.asked.length = 0
  const machine = await bootBare(grant.name, { userData: grant.cloudConfig, gateway: null, files })

  await expectWorkingNode(machine)

  expect(mirror.asked.filter((path) => path === plugins)).toHaveLength(1)
  expect((await machine.exec(`test -e ${fetched}`)).status).toBe(1)
  const containers = [{ name: 'main', image: 'images.test/tool:2', command: ['true'] }]
  const spec = { nodeName: grant.name, hostNetwork: true, restartPolicy: 'Never', containers }
  const pods = '/api/v1/namespaces/default/pods'
  await succeeded(site.plane.api('POST', pods, { metadata: { name: 'pulled' }, spec }))
  await expect
    .poll(async () => (await site.plane.api('GET', `${pods}/pulled`)).body.status)
    .toMatchObject({ phase: 'Succeeded' })
  expect(registry.asked).toContain('/v2/tool/manifests/2?ns=images.test')
  expect((await machine.exec(`ip route get ${FAR}`)).stderr).toContain('unreachable')
  const log = await proxy.log()
  for (const { url } of [site, mirror, registry]) expect(log).toContain(`CONNECT ${new URL(url).host} `)
  expect(log).not.toContain(':6443')
  const environment = await machine.run('tr "\\0" "\\n" </proc/$(pgrep -xo containerd)/environ')
  const direct = `localhost,127.0.0.1,::1,.corp.example.com,192.0.2.1,${machine.address}/24,${machine.address},10.244.0.0/16,10.96.0.0/12,.svc,.cluster.local,169.254.169.254`
  for (const [name, value] of Object.entries({ http_proxy: proxy.url, https_proxy: proxy.url, no_proxy: direct }))
    expect(environment.split('\n')).toEqual(
      expect.arrayContaining([`${name}=${value}`, `${name.toUpperCase()}=${value}`]),
    )
  expect((await machine.output()) + (await machine.run('systemctl show containerd'))).not.toContain('hunter2')
})

test('a plain kubelet installs once the grant has the key that signed the repository, and not before', async () => {
  const url = `${mirror.url}/kubernetes`
  const kubeletArgs = {
    'cgroup-driver': 'cgroupfs',
    'cgroups-per-qos': 'false',
    'enforce-node-allocatable': '',
    'local-storage-capacity-isolation': 'false',
    'eviction-hard': 'memory.available<0%',
    'image-gc-high-threshold': '100',
  }
  const withKey = ({ publicKey }) =>
    site.grant(
      fromMirror({ nodeSoftware: 'kubelet', kubeletArgs, repositories: { kubernetes: { url, key: publicKey } } }),
    )
  const [wrong, right] = [await withKey(await signingKey()), await withKey(repositories.key)]
  const machine = await bootBare(right.name)
  await machine.waitForCloudInit()

  const refused = await machine.exec('sh', { input: wrong.sh })
  expect(refused).toMatchObject({ status: 1, stdout: expect.stringMatching(/signature cannot be verified.*NO_PUBKEY/) })
  expect((await machine.exec('command -v kubelet')).stdout).toBe('')

  await machine.run('sh', { input: right.sh })
  await expectWorkingNode(machine)
  expect((await machine.exec('command -v kubeadm')).stdout).toBe('')
})
