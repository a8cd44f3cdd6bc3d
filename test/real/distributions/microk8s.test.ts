// MicroK8s's own cluster agent, API proxy, join and leave commands and default arguments. snap, kubelite and dqlite are still
// stand-ins.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import {
  type Machine,
  POD_IMAGE,
  run,
  runPod,
  startControlPlane,
  startKubejoin,
  waitFor,
  waitForReady,
} from '../../lab/index.ts'
import { expectAgentToFollowTokenFile, expectResetToForgetCluster } from '../../machine/distributions/microk8s-agent.ts'
import { liveAsMember } from '../../machine/distributions/microk8s-member.ts'
import { bootWithGrant, expectNodeOptions, joinOf, NODE_OPTIONS } from '../../machine/stand-ins/joining.ts'
import { bootMicrok8sNode, SNAP_DATA, SNAPD_FILES, startStores } from '../../machine/stand-ins/microk8s.ts'
import { ifAtHand } from '../programs.ts'
import needs from './microk8s.needs.ts'

const SNAP = '/snap/microk8s/current'
const ENV = `SNAP=${SNAP} SNAP_DATA=${SNAP_DATA} SNAP_COMMON=/var/snap/microk8s/common SNAP_ARCH=amd64 SNAP_NAME=microk8s REAL_PATH=/usr/sbin:/usr/bin SNAP_LIBRARY_PATH=/none SNAPCRAFT_ARCH_TRIPLET=none`

// The snap has its own copy of each system program. Here it gets the machine's.
const LAY_OUT = `#!/bin/sh
set -e
export ${ENV}
mkdir -p $SNAP/meta $SNAP_DATA/args $SNAP_DATA/certs $SNAP_DATA/credentials $SNAP_DATA/var/lock $SNAP_DATA/var/tmp $SNAP_COMMON/run
tar -xf /var/lib/lab/microk8s.tar -C $SNAP
cd $SNAP
mv click netifaces*.so /usr/lib/python3/dist-packages/
cp -r microk8s-resources/actions microk8s-resources/*.template microk8s-resources/wrappers/* .
cp -r microk8s-resources/default-args/. $SNAP_DATA/args/
ln -s /usr /bin /sbin /etc .
ln -sf awk /usr/bin/gawk
ln -s /run/containerd/containerd.sock $SNAP_COMMON/run/
ln -s microk8s-resources/default-args microk8s-resources/certs .
for program in kubectl microk8s-stop.wrapper microk8s-start.wrapper; do ln -sf /bin/true $program; done
chmod +x /usr/bin/cluster-agent
echo 'confinement: classic' >meta/snap.yaml
touch $SNAP_DATA/var/lock/ha-cluster $SNAP_DATA/credentials/client.config
[ ! -s $SNAP_DATA/certs/ca.key ] || exit 0
cd $SNAP_DATA
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=own -keyout certs/ca.key -out certs/ca.crt
echo 'Address: 127.0.0.1:19001' >var/kubernetes/backend/info.yaml
touch var/kubernetes/backend/cluster.crt var/kubernetes/backend/cluster.key
`

const JOINING_FILES = {
  ...SNAPD_FILES,
  '/usr/local/bin/snap': `#!/bin/sh
case $* in
  install*) /usr/bin/snap "$@" && /var/lib/lab/lay-out ;;
  'run microk8s join'* | 'run microk8s leave') command=$3 && shift 3 && ${ENV} exec ${SNAP}/microk8s-$command.wrapper "$@" ;;
  *) exec /usr/bin/snap "$@" ;;
esac
`,
  // The snap brings its own sudo, and calls it as `sudo -E NAME=VALUE... COMMAND`.
  '/usr/bin/sudo': '#!/bin/sh\nshift\nexec env "$@"\n',
  '/usr/bin/snapctl': '#!/bin/sh\ncase $2 in *kubelite | *apiserver-proxy) exec systemctl "$1" "snap.$2" ;; esac\n',
  '/etc/systemd/system/snap.microk8s.daemon-apiserver-proxy.service': `[Service]\nEnvironment=${ENV}\nExecStart=${SNAP}/run-apiserver-proxy-with-args\nRestart=on-failure\n`,
}

const MEMBERS = [10, 21].map((host, role) => ({ Address: `192.0.2.${host}:19001`, Role: role * 2 }))
const MEMBER_FILES = {
  '/usr/bin/dqlite': `#!/bin/sh\necho "$*" >>/var/lib/lab/dqlite.log\necho '${JSON.stringify(MEMBERS)}'\n`,
  // Its kubelet calls the API server on loopback.
  '/etc/systemd/system/api.socket': '[Socket]\nListenStream=127.0.0.1:16443\n',
  '/etc/systemd/system/api.service': '[Service]\nExecStart=/lib/systemd/systemd-socket-proxyd 192.0.2.1:6443\n',
  '/etc/systemd/system/snap.microk8s.daemon-kubelite.service.d/api.conf': '[Unit]\nWants=api.socket\n',
}

const programs = await ifAtHand(needs)

describe.skipIf(!programs)('the real MicroK8s cluster agent', () => {
  let plane, kubejoin, node: Machine, snapFiles

  beforeAll(async () => {
    plane = await startControlPlane()
    const archive = join(plane.dir, 'microk8s.tar')
    const modules = programs.modules.map((root) => join(root, 'usr/lib/python3/dist-packages'))
    const python = modules.flatMap((path) => [
      '-C',
      path,
      ...readdirSync(path).filter((name) => !name.endsWith('-info')),
    ])
    await run('tar', ['-cf', archive, '-C', programs.source, 'scripts', 'microk8s-resources', ...python])
    snapFiles = {
      '/var/lib/lab/microk8s.tar': readFileSync(archive),
      '/var/lib/lab/lay-out': LAY_OUT,
      '/usr/bin/cluster-agent': readFileSync(programs.agent),
    }
    node = await bootMicrok8sNode(plane)
    await node.write({
      ...snapFiles,
      '/var/snap/microk8s/8612/certs/serviceaccount.key': readFileSync(join(plane.dir, 'pki/sa.key')),
      '/var/snap/microk8s/8612/var/kubernetes/backend/cluster.yaml': JSON.stringify(MEMBERS.slice(0, 1)),
      '/var/snap/microk8s/8612/var/kubernetes/backend/cluster.crt': "dqlite's certificate",
      '/var/snap/microk8s/8612/var/kubernetes/backend/cluster.key': "dqlite's key",
      '/var/snap/microk8s/8612/credentials/client.config': readFileSync(plane.kubeconfig, 'utf8').replace(
        '127.0.0.1',
        '192.0.2.1',
      ),
    })
    // The lab's API server is not on this node, so the node forwards to it.
    await node.run(`set -e; /var/lib/lab/lay-out
      printf '\\n# kubejoin\\n--provider-id=of-this-node\\n' >>${SNAP_DATA}/args/kubelet
      systemd-run --socket-property=ListenStream=16443 /lib/systemd/systemd-socket-proxyd 192.0.2.1:6443
      systemd-run env ${ENV} /usr/bin/cluster-agent cluster-agent --bind 0.0.0.0:25000 --timeout 240 \\
        --keyfile ${SNAP_DATA}/certs/server.key --certfile ${SNAP_DATA}/certs/server.crt`)
    await waitFor('the agent', () => node.run("ss -ltn | grep ':25000 '"))
    kubejoin = await startKubejoin(plane, {
      installFlags: [
        '--distribution',
        'microk8s',
        '--allow',
        'control-plane-joins',
        '--set',
        `microk8sImage=${POD_IMAGE}`,
      ],
    })
  })
  afterAll(() => Promise.all([kubejoin?.stop(), node?.stop(), plane?.stop()]))

  test('takes a token that our pod wrote, until it expires or is revoked', async () => {
    await expectAgentToFollowTokenFile(plane, kubejoin, node, '25000')
  })

  test("lets the real join command make a worker with the grant's options, and keeps no token of it", async () => {
    const stores = await startStores()
    const spec = { ...NODE_OPTIONS, snap: { storeProxy: stores.http } }
    const machine = await bootWithGrant(kubejoin, 'worker', spec, { files: { ...snapFiles, ...JOINING_FILES } })

    expect(await machine.finished()).toContain('Node worker has joined')
    const worker = await waitForReady(plane, machine)
    expectNodeOptions(worker)
    expect(Object.keys(worker.metadata.labels).filter((label) => label.includes('/microk8s-'))).toEqual([
      'node.kubernetes.io/microk8s-worker',
    ])
    expect(await joinOf(plane, 'worker')).toMatchObject({ state: 'joined', pinned: false })
    expect(await runPod(plane, machine, 'echo hello')).toBe('hello\n')
    await expect
      .poll(() => node.run(`cd ${SNAP_DATA}/credentials; cat persistent-* certs-request-* || :`))
      .toMatch(/^\s*$/)
    await expectResetToForgetCluster(machine)
  })

  const liveAs = (name, hasDqlite = true) =>
    liveAsMember({ plane, kubejoin, name, hasDqlite, files: { ...snapFiles, ...JOINING_FILES, ...MEMBER_FILES } })

  test('lets it make a control-plane node, which kubejoin-reset takes out of dqlite', async () => {
    const machine = await liveAs('second')
    expect(await machine.read('/var/lib/lab/dqlite.log')).toContain('.remove 192.0.2.21:19001')
  })

  test('and one of a cluster that has an etcd of its own', async () => {
    await node.run(
      `sed -i 's|^--etcd-servers.*|--etcd-servers=https://192.0.2.1:2379|' ${SNAP_DATA}/args/kube-apiserver`,
    )
    const machine = await liveAs('third', false)
    expect((await machine.exec('ls /var/lib/lab/dqlite.log')).status).not.toBe(0)
  })
})
