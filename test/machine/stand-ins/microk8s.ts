import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { boot, type ControlPlane, loadPodImage, succeeded, waitForReady } from '../../lab/index.ts'

export const SNAP_DATA = '/var/snap/microk8s/current'
export const TOKEN_FILE = `${SNAP_DATA}/credentials/persistent-cluster-tokens.txt`

/** A real node with a MicroK8s control-plane node's labels, and with its directories laid out as the snap's. */
export async function bootMicrok8sNode(plane: ControlPlane) {
  const line = await plane.kubeadm(['token', 'create', '--print-join-command'])
  const machine = await boot({
    name: 'cp',
    userData: `#!/bin/sh\nsysctl -w net.ipv4.ip_forward=1\n${line.replace('127.0.0.1', '192.0.2.1')}`,
    files: {
      '/var/snap/microk8s/8612/certs/server.crt': await readFile(join(plane.dir, 'pki/apiserver.crt')),
      '/var/snap/microk8s/8612/certs/server.key': await readFile(join(plane.dir, 'pki/apiserver.key')),
    },
  })
  await machine.run('cd /var/snap/microk8s && ln -s 8612 current && install -d -m 770 -g staff current/credentials')
  await waitForReady(plane, machine)
  await loadPodImage(machine)
  const labels = { 'microk8s.io/cluster': 'true', 'node.kubernetes.io/microk8s-controlplane': 'microk8s-controlplane' }
  await succeeded(plane.api('PATCH', '/api/v1/nodes/cp', { metadata: { labels } }))
  return machine
}
