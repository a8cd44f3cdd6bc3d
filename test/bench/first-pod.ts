import { rm } from 'node:fs/promises'
import { boot, CONTAINERD_CONFIG, POD_IMAGE, succeeded, waitFor } from '../lab/index.ts'
import { buildDeb, buildRepositories, programBytes, publish } from '../machine/host/apt.ts'
import { serveRegistry } from '../machine/host/registry.ts'
import { serveFiles } from '../machine/host/servers.ts'
import { relayTo } from './distance.ts'
import { type Figure, sideBySide } from './measure.ts'
import { type Stand, unique } from './stand.ts'

const ADDRESS = '192.0.2.1'
const ROUND_TRIP = 50
const PODS = '/api/v1/namespaces/default/pods'

/** The steps of Kubernetes' pages on installing a runtime and kubeadm. The image has curl, and apt reads the key without gpg. */
const byHand = (repository: string, join: string) => `#!/bin/sh -e
export DEBIAN_FRONTEND=noninteractive
echo 'net.ipv4.ip_forward = 1' >/etc/sysctl.d/k8s.conf
sysctl --load /etc/sysctl.d/k8s.conf
apt-get update
apt-get install -y -o Dpkg::Options::=--force-confold containerd
systemctl restart containerd
curl -fsSL ${repository}/Release.key -o /etc/apt/keyrings/kubernetes.asc
echo 'deb [signed-by=/etc/apt/keyrings/kubernetes.asc] ${repository}/ /' >/etc/apt/sources.list.d/kubernetes.list
apt-get update
apt-get install -y kubelet kubeadm kubectl
apt-mark hold kubelet kubeadm kubectl
systemctl enable --now kubelet
${join}
`

export async function firstPod({ plane, kubejoin, admin, grant }: Stand, scaled): Promise<Figure[]> {
  const release = (await plane.api('GET', '/version')).body.gitVersion.replace(/^v([\d.]+).*/, '$1')
  const directory = `kubernetes/v${release.replace(/\.\d+$/, '')}/deb`
  const { root, key } = await buildRepositories(release)
  await buildDeb(`${root}/${directory}`, 'kubectl', `${release}-1.1`, {
    '/usr/bin/kubectl': await programBytes('kubectl'),
  })
  // The steps name no version, so the newest must be the real one.
  for (const name of ['kubelet', 'kubeadm'])
    await rm(`${root}/${directory}/${name}_${release.replace(/\d+$/, '99')}-1.1.deb`)
  await publish(`${root}/${directory}`, key)
  const servers = [await serveFiles(ADDRESS, root), await serveRegistry(ADDRESS)]
  const relays = await Promise.all(servers.map(({ url }) => relayTo(url, ADDRESS)))
  for (const relay of relays) relay.roundTrip = ROUND_TRIP
  const [mirror, registry] = [relays[0].server, new URL(relays[1].server).host]

  const files = {
    '/etc/ssl/certs/ca-certificates.crt': servers.map(({ ca }) => ca).join('\n'),
    '/etc/apt/keyrings/os.asc': key.publicKey,
    '/etc/apt/sources.list.d/os.list': `deb [signed-by=/etc/apt/keyrings/os.asc] ${mirror}/os/ /\n`,
    '/etc/containerd/config.toml': CONTAINERD_CONFIG.replace(POD_IMAGE, `${registry}/pause:1`),
  }
  const secondsToPod = (userData: string) => async () => {
    const machine = await boot({ name: unique('b'), image: 'bare', userData, files })
    const { name } = machine
    const start = performance.now()
    const until = (what, check) => waitFor(what, check, { interval: 40, timeout: 300_000 })
    await until('the Node', async () => (await plane.api('GET', `/api/v1/nodes/${name}`)).status === 200)
    const containers = [{ name: 'main', image: `${registry}/tool:1`, command: ['sleep', '600'] }]
    await succeeded(
      plane.api('POST', PODS, { metadata: { name }, spec: { nodeName: name, hostNetwork: true, containers } }),
    )
    await until('the pod', async () => (await plane.api('GET', `${PODS}/${name}`)).body.status.phase === 'Running')
    const seconds = (performance.now() - start) / 1000
    await machine.stop()
    return seconds
  }
  const { name } = await grant({ repositories: { kubernetes: { url: `${mirror}/kubernetes` } } })
  const { command } = await admin('POST', '/tokens', { ttl: '1h' })
  const times = await sideBySide(scaled(5), {
    ours: secondsToPod(await kubejoin.cli(['user-data', name])),
    byHand: secondsToPod(byHand(`${mirror}/${directory}`, command)),
  })
  for (const relay of relays) relay.close()
  for (const server of servers) server.stop()
  await rm(root, { recursive: true })
  const beside = { name: "kubeadm's installation steps", value: times.byHand }
  return [
    {
      measure: `a bare image to its first pod, ${ROUND_TRIP} ms away`,
      value: times.ours,
      unit: 's',
      beside,
      atMost: 0.8,
    },
  ]
}
