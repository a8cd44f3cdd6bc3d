import { expect, onTestFailed, onTestFinished, test } from 'vitest'
import { lastLines } from '../../src/lab/processes.ts'
import { LAB_ADDRESS, runImage, waitFor, waitForReady } from '../lab/index.ts'
import { buildRepositories } from '../machine/host/apt.ts'
import { serveRegistry } from '../machine/host/registry.ts'
import { serveFiles } from '../machine/host/servers.ts'
import { startSite } from '../machine/host/site.ts'
import { virtualImage } from './image.ts'
import { bootVirtual } from './qemu.ts'

const MINUTE = 60_000

// This machine has a kernel of its own, so the lab's allowances for containers are taken back.
const STOCK_KUBELET = {
  cgroupDriver: 'systemd',
  cgroupsPerQOS: undefined,
  enforceNodeAllocatable: undefined,
  localStorageCapacityIsolation: undefined,
  evictionHard: undefined,
  imageGCHighThresholdPercent: undefined,
}

test('a bare virtual machine installs its packages, joins, and runs pods with swap off, also after a reboot', async () => {
  const site = await startSite({ plane: { kubeletConfig: STOCK_KUBELET } })
  onTestFinished(site.stop)
  const release = (await site.plane.api('GET', '/version')).body.gitVersion.replace(/^v([\d.]+).*/, '$1')
  const { root, key } = await buildRepositories(release, 13, (await virtualImage()).debs)
  const [mirror, registry] = [await serveFiles(LAB_ADDRESS, root), await serveRegistry(LAB_ADDRESS)]
  const grant = await site.grant({
    caCertificates: [mirror.ca, registry.ca],
    repositories: { kubernetes: { url: `${mirror.url}/kubernetes` } },
    registryMirrors: { 'registry.k8s.io': [registry.url] },
    files: [
      { path: '/etc/apt/keyrings/os.asc', content: key.publicKey },
      {
        path: '/etc/apt/sources.list.d/os.list',
        content: `deb [signed-by=/etc/apt/keyrings/os.asc] ${mirror.url}/os/ /`,
      },
    ],
  })
  const vm = await bootVirtual(grant.name, `${grant.cloudConfig}runcmd: ["cp /proc/swaps /root/swaps-before"]\n`)
  onTestFinished(vm.stop)
  onTestFailed(async () => console.log(lastLines(await vm.console(), 80)))
  const started = Date.now()
  const reached = (stage: string) => console.log(`${stage}: ${Math.round((Date.now() - started) / 1000)} s`)
  const slowly = { timeout: 40 * MINUTE, interval: 5000, guard: vm.guard }
  const swapInUse = () => vm.run('tail -n +2 /proc/swaps')

  async function expectWorkingNode() {
    await waitForReady(site.plane, grant.name, slowly)
    const where = { nodeName: grant.name, timeout: 15 * MINUTE }
    const log = await runImage(site.plane, 'registry.k8s.io/busybox:1', 'ip address show eth0', where)
    expect(log).toContain('inet 203.0.113.')
    // Only under the systemd driver does runc ask systemd for a scope.
    expect(await vm.run('journalctl -b -q -o cat _PID=1')).toMatch(/Started cri-containerd-\w+\.scope/)
    expect(await swapInUse()).toBe('')
    expect(await vm.run('sysctl -n net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables')).toBe('1\n1\n')
  }

  await waitFor('cloud-init', async () => /Cloud-init v\. \S+ finished/.test(await vm.console()), slowly)
  expect(await vm.run('cat /var/log/cloud-init-output.log')).toContain(`Node ${grant.name} has joined`)
  reached('joined')
  expect(await vm.run('cat /root/swaps-before')).toContain('/dev/vdb')
  expect(await vm.run('apt-mark showhold')).toBe('kubeadm\nkubelet\n')
  await expectWorkingNode()
  reached('ran a pod')

  const bootId = async () => (await site.node(grant.name)).status.nodeInfo.bootID
  const firstBoot = await bootId()
  await vm.run('systemctl reboot --no-block')
  await waitFor('the next boot', async () => (await bootId()) !== firstBoot, slowly)
  await expectWorkingNode()
  reached('ran a pod after a reboot')

  expect(await vm.run('swapon --verbose /dev/vdb && echo on')).toMatch(/\non\n$/)
  await vm.run('systemctl restart kubelet')
  await waitFor('swap to go off again', async () => (await swapInUse()) === '', { ...slowly, timeout: 5 * MINUTE })
})
