// The pod that runs a control-plane node's own kubeadm, to put the cluster's keys into kubeadm-certs, encrypted.
import type { Pod } from '../../../cluster/pods.ts'
import type { Draft } from '../../../kube/collection.ts'
import type { Secret } from '../../../kube/objects.ts'
import { OURS } from '../../../model/names.ts'
import type { ClusterConfiguration } from '../config.ts'
import { advertisedBy, imageOf } from './components.ts'

/** The key goes in a file, because every user of the node can see a program's arguments. */
export const uploadConfiguration = (config: ClusterConfiguration, apiServer: Pod, certificateKey: string) =>
  [
    {
      apiVersion: config.apiVersion,
      kind: 'InitConfiguration',
      certificateKey,
      // Newer releases of kubeadm upload through this address and port, and not through the cluster's endpoint.
      localAPIEndpoint: {
        advertiseAddress: advertisedBy(apiServer).address,
        bindPort: Number(advertisedBy(apiServer).port),
      },
      // kubeadm would otherwise look for a runtime, which it does not use.
      nodeRegistration: { criSocket: 'unix:///run/containerd/containerd.sock' },
    },
    config,
  ]
    .map((document) => JSON.stringify(document))
    .join('\n---\n')

const PROGRAM_DIRECTORIES = ['/usr/bin', '/usr/local/bin', '/usr/sbin', '/usr/local/sbin', '/opt/bin']

/** kubeadm is one static file, so it runs in any image. The API server's is one that the node surely has. */
export function uploadPod(
  config: ClusterConfiguration,
  apiServer: Pod,
  { metadata: { name, uid } }: Secret,
): Draft<Pod> {
  const { caFile, certFile, keyFile } = config.etcd?.external ?? {}
  const keys = [config.certificatesDir, caFile, certFile, keyFile].filter(
    (path): path is string => Boolean(path) && !path?.startsWith('/etc/kubernetes/'),
  )
  const mounts = [
    ...['/usr', '/opt'].map((path) => ({ path, mountPath: `/host${path}` })),
    ...[...new Set(['/etc/kubernetes', ...keys])].map((path) => ({ path, mountPath: path })),
  ]
  const owned = { ownerReferences: [{ apiVersion: 'v1', kind: 'Secret', name, uid }] }
  return {
    metadata: { name, labels: OURS, ...owned },
    spec: {
      nodeName: apiServer.spec.nodeName,
      restartPolicy: 'Never',
      hostNetwork: true,
      dnsPolicy: 'Default',
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 2,
      tolerations: [{ operator: 'Exists' }],
      volumes: [
        { name: 'config', secret: { secretName: name, defaultMode: 0o400 } },
        ...mounts.map(({ path }, index) => ({ name: `host-${index}`, hostPath: { path } })),
      ],
      containers: [
        {
          name: 'upload-certs',
          image: imageOf(apiServer),
          imagePullPolicy: 'IfNotPresent',
          command: ['kubeadm', 'init', 'phase', 'upload-certs'],
          args: ['--upload-certs', '--skip-certificate-key-print', '--config=/config/kubeadm.yaml'],
          env: [{ name: 'PATH', value: PROGRAM_DIRECTORIES.map((path) => `/host${path}`).join(':') }],
          volumeMounts: [
            { name: 'config', mountPath: '/config', readOnly: true },
            ...mounts.map(({ mountPath }, index) => ({ name: `host-${index}`, mountPath, readOnly: true })),
          ],
          terminationMessagePolicy: 'FallbackToLogsOnError',
          securityContext: {
            runAsUser: 0,
            allowPrivilegeEscalation: false,
            readOnlyRootFilesystem: true,
            capabilities: { drop: ['ALL'] },
            // Under SELinux, only this type may read the host's files.
            seLinuxOptions: { type: 'spc_t' },
          },
        },
      ],
    },
  }
}
