// One machine joins and is reset again and again, with each kind of node software.
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { boot, startControlPlane, startKubejoin } from '../../lab/index.ts'
import { serveRegistry } from '../host/registry.ts'
import {
  expectRefusal,
  holdersOfSecrets,
  PROXY_PASSWORD,
  REGISTRY_LOGIN,
  storeSecrets,
  withSecrets,
} from '../host/reset.ts'
import { startProxy } from '../host/servers.ts'
import { applyGrant, labVersion, prepareForK0s } from '../stand-ins/joining.ts'
import { ARCH, STAND_IN_FILES, standIn, startReleaseMirror, startSupervisor } from '../stand-ins/servers.ts'

const CONTAINERD = '/etc/containerd/config.toml'
const KEYTAB = '/etc/krb5.keytab'
let plane, kubejoin, machine, proxy, registry, releases, version, host, secrets
let grants = 0

beforeAll(async () => {
  plane = await startControlPlane()
  kubejoin = await startKubejoin(plane)
  proxy = await startProxy(PROXY_PASSWORD)
  registry = await serveRegistry('192.0.2.1', REGISTRY_LOGIN)
  releases = await startReleaseMirror()
  version = await labVersion()
  host = new URL(registry.url).host
  secrets = { ...withSecrets(proxy.url, host), caCertificates: [registry.ca, releases.ca] }
  await storeSecrets(plane)
  machine = await boot({ name: 'bench', files: STAND_IN_FILES })
  await machine.waitForCloudInit()
})
afterAll(async () => {
  for (const part of [machine, releases, registry, proxy, kubejoin, plane]) await part?.stop()
})

async function attempt(spec: object) {
  const input = await applyGrant(kubejoin, `n${++grants}`, spec)
  return (await machine.exec('sh 2>&1', { input, timeout: 400_000 })).stdout
}
const join = async (spec: object) => expect(await attempt(spec)).toContain(`Node n${grants} has joined`)

async function useDistribution(name: string, endpoint = '192.0.2.1:6443') {
  await kubejoin.cli(['install', '--distribution', name, '--node-endpoint', endpoint])
  await kubejoin.stop()
  await kubejoin.serve()
}

const proxiesInMemory = () => machine.run('tr "\\0" "\\n" </proc/$(systemctl show -P MainPID containerd)/environ')

test("a reset waits for a join that cloud-init's main process runs, and its advice ends that join", async () => {
  await join({})
  const holder = `sh -c 'flock /var/lib/kubejoin/lock sh -c "touch /run/held; sleep 600"; true'`
  await machine.run(
    `systemd-run -u cloud-init-main -p KillMode=process ${holder}; until [ -e /run/held ]; do sleep 0.2; done`,
  )
  const [, advice] = /end it with: (.*)/.exec((await machine.exec('kubejoin-reset 2>&1')).stdout)
  await machine.exec(advice)
  expect(await machine.run('kubejoin-reset')).toContain('or become an image')
})

describe('with kubeadm', () => {
  test('only root can read a value from a Secret, and a reset leaves none, and puts back what they replaced', async () => {
    await join({})
    expect(await machine.run('kubejoin-reset')).toContain('or become an image')
    await machine.write({ [KEYTAB]: "the owner's" })
    const own = () => machine.run(`cat ${KEYTAB} ${CONTAINERD}; stat -c %a ${KEYTAB} ${CONTAINERD}`)
    const before = await own()

    await join(secrets)
    expect(await holdersOfSecrets(machine)).toEqual([CONTAINERD, KEYTAB, '/etc/kubejoin/containerd-proxy.env'])
    expect(await holdersOfSecrets(machine, 'nobody')).toEqual([])
    const said = await machine.run('kubejoin-reset')

    expect(await holdersOfSecrets(machine)).toEqual([])
    expect(await own()).toBe(before)
    expect(await proxiesInMemory()).not.toContain(PROXY_PASSWORD)
    expect(said).toContain("the grant's commands had values from Secrets")
    expect(said).not.toContain('become an image')
    await machine.run(`rm ${KEYTAB}`)
  })

  test("a reset keeps the owner's later settings and a file that they replaced, but not one that they added to", async () => {
    const [keytab] = secrets.files
    await join({ ...secrets, files: [keytab, { ...keytab, path: '/etc/a [b]*/replaced' }] })
    await machine.run(`echo more >>${KEYTAB}; echo 'their own key' >'/etc/a [b]*/replaced'
      sed -i '1i oom_score = 7' ${CONTAINERD}`)

    await machine.run('kubejoin-reset')

    expect(await holdersOfSecrets(machine)).toEqual([])
    expect(await machine.read('/etc/a [b]*/replaced')).toBe('their own key\n')
    expect(await machine.run('containerd config dump')).toContain('oom_score = 7')
  })

  test('a second attempt restarts nothing, and a join under a grant without the Secrets removes them', async () => {
    const failing = { ...secrets, preJoin: ['false'] }
    expect(await attempt(failing)).toContain('preJoin command 1 exited')
    const started = () => machine.run('systemctl show -P InvocationID containerd')
    const before = await started()
    expect(await attempt(failing)).toContain('preJoin command 1 exited')
    expect(await started()).toBe(before)

    await join({ files: [{ path: KEYTAB, content: 'plain' }] })

    expect(await holdersOfSecrets(machine)).toEqual([])
    expect(await proxiesInMemory()).not.toContain(PROXY_PASSWORD)
    await machine.run('kubejoin-reset')
    expect(await machine.read(KEYTAB)).toBe('plain')
    await machine.run(`rm ${KEYTAB}`)
  })

  test("a newer reset removes the secrets of a release that kept no record, but not the owner's older file", async () => {
    await join(secrets)
    await machine.run(`rm -r /etc/kubejoin/files; echo '#!/bin/sh' >/usr/local/sbin/kubejoin-reset
      touch -d '1 month ago' /etc/theirs`)
    const [keytab] = secrets.files
    await applyGrant(kubejoin, `n${grants}`, { ...secrets, files: [keytab, { ...keytab, path: '/etc/theirs' }] })
    const pass = (await kubejoin.cli(['user-data', `n${grants}`, '--format', 'pass'])).trim()
    await machine.write({ '/root/service.crt': kubejoin.ca })
    const script = await machine.run(`curl -fsS --cacert /root/service.crt ${kubejoin.url}/v1/join/${pass}`)
    expect(await machine.run('sh', { input: script })).toContain('already joined')

    await machine.run('kubejoin-reset && test -e /etc/theirs')

    expect(await holdersOfSecrets(machine)).toEqual([])
  })

  test('a reset leaves the pods of a cluster that runs in a container, and names user-data that has a pass', async () => {
    await machine.write({ '/etc/kubejoin/stub.sh': await applyGrant(kubejoin, 'ignition', {}) })
    await machine.run(`systemd-run -u ours --slice kubepods sleep 600
      systemd-run -u nested --slice docker-kind-kubepods sleep 600`)

    const said = await machine.run('kubejoin-reset')

    expect((await machine.exec('systemctl is-active ours nested')).stdout).toBe('failed\nactive\n')
    expect(said).toContain('hold secrets:\n/etc/kubejoin/stub.sh')
    expect(said).not.toContain('become an image')
    await machine.run('systemctl stop nested; rm /etc/kubejoin/stub.sh')
  })

  test.each([
    ['a control plane', { '/etc/kubernetes/pki/ca.key': 'key', '/etc/kubernetes/kubelet.conf': '' }],
    [
      'a kubelet with its certificate elsewhere',
      { '/etc/kubernetes/kubelet.conf': '    client-certificate: /etc/hostname\n' },
    ],
  ])('a join leaves %s alone, and does not run onFailure', async (_, files) => {
    await machine.write(files)

    expect(await attempt({ onFailure: { command: 'touch /root/ran' } })).toContain('It was left as it is')

    await machine.run(`test ! -e /root/ran && rm ${Object.keys(files).join(' ')}`)
  })

  test("a worker's reset leaves the data of an etcd that only shares the machine", async () => {
    await machine.write({ '/var/lib/etcd/member/db': 'data' })
    expect(await machine.run('kubejoin-reset --force')).toContain('hold secrets:\n/var/lib/etcd/member')
    await machine.run('rm /var/lib/etcd/member/db && rm -r /var/lib/etcd')
  })
})

describe.each([
  {
    name: 'a generic cluster',
    distribution: 'generic',
    spec: () => ({ skipPrepare: true }),
    logins: ['/var/lib/kubelet/config.json'],
    controlPlane: ['/etc/kubernetes/pki/etcd/ca.key', '/var/lib/etcd/member/db'],
  },
  {
    name: 'k0s',
    async spec() {
      releases.publishK0s(`${version}+k0s.0`)
      await (await prepareForK0s(plane)).addProfile()
      return { softwareVersion: `${version}+k0s.0`, registryMirrors: { 'registry.example.com': [registry.url] } }
    },
    logins: ['/var/lib/k0s/kubelet/config.json'],
    // The real containerd, with the directory that k0s gives it.
    check: () =>
      machine.run(`set -e; for registry in registry.example.com ${host}; do
        ctr images pull --hosts-dir /etc/k0s/containerd.d/certs.d $registry/pause:1; done`),
    controlPlane: ['/var/lib/k0s/pki/ca.key', '/var/lib/k0s/etcd/member/db'],
  },
  {
    name: 'k3s',
    endpoint: '192.0.2.1:7443',
    spec() {
      const [release, file] = [`${version}+k3s1`, ARCH === 'amd64' ? 'k3s' : 'k3s-arm64']
      releases.publish('k3s-io/k3s', release, file, standIn('agent.py', release), `sha256sum-${ARCH}.txt`)
      startSupervisor(plane, 'k3s', 7443)
      return { softwareVersion: release }
    },
    logins: ['/etc/rancher/k3s/registries.yaml', '/var/lib/rancher/k3s/agent/etc/containerd/config.toml'],
    controlPlane: ['/var/lib/rancher/k3s/server/db/state.db'],
  },
  {
    name: 'rke2',
    async spec() {
      await releases.publishRke2(`${version}+rke2r1`)
      startSupervisor(plane, 'rke2', 9345)
      return { softwareVersion: `${version}+rke2r1` }
    },
    logins: ['/etc/rancher/rke2/registries.yaml', '/var/lib/rancher/rke2/agent/etc/containerd/config.toml'],
    controlPlane: ['/var/lib/rancher/rke2/server/tls/server-ca.key', '/var/lib/rancher/rke2/server/db/etcd/member/db'],
  },
])('a worker of $name', ({ name, distribution = name, endpoint, spec, logins, check, controlPlane }: any) => {
  test('lets only root read a value from a Secret', async () => {
    await useDistribution(distribution, endpoint)
    const own = await spec()
    await join({ ...secrets, ...own, ...(own.softwareVersion && { releaseMirror: releases.url }) })

    expect(await holdersOfSecrets(machine, 'nobody')).toEqual([])
    await machine.run(`grep -qF ${btoa(REGISTRY_LOGIN)} ${logins.join(` && grep -qF ${btoa(REGISTRY_LOGIN)} `)}`)
    await check?.()
  })

  test("keeps a control plane's data that is on its disk, unless it is forced, and then has no value left", async () => {
    await machine.write(Object.fromEntries(controlPlane.map((path) => [path, 'data'])))
    await expectRefusal(machine, 'kubejoin-reset --force')
    await expectRefusal(machine, 'nothing was changed', 'kubejoin-reset --before-join')

    await machine.run('kubejoin-reset --force')

    expect((await machine.exec(`ls ${controlPlane.join(' ')}`)).stdout).toBe('')
    expect(await holdersOfSecrets(machine)).toEqual([])
  })
})

test("a join leaves a k0s worker's unit that someone else made", async () => {
  const [path, unit] = [
    '/etc/systemd/system/k0sworker.service',
    '[Service]\nExecStart=k0s worker --data-dir /srv/k0s\n',
  ]
  await useDistribution('k0s')
  await machine.write({ [path]: unit })

  expect(await attempt({ skipPrepare: true })).toContain('that kubejoin did not make')

  expect(await machine.read(path)).toBe(unit)
})
