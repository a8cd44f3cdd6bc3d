import { base64 } from '../../lib/shell.ts'
import { type Stub, shStub, stubVariables } from '../../machine/stub/stub.ts'
import type { Format } from '../types.ts'

const STUB_PATH = '/etc/kubejoin/stub.sh'

const unit = (stub: Stub) => `[Unit]
Description=Join the Kubernetes cluster
Wants=network-online.target
After=network-online.target
ConditionPathExists=!${stubVariables(stub).KJ_JOINED}
ConditionPathExists=!/var/lib/kubejoin/resume

[Service]
Type=oneshot
ExecStart=/bin/sh ${STUB_PATH}
StandardOutput=journal+console
KillMode=mixed

[Install]
WantedBy=multi-user.target
`

export function ignitionConfig(stub: Stub): string {
  const contents = { source: `data:;base64,${base64(shStub(stub))}` }
  return `${JSON.stringify({
    ignition: { version: '3.3.0' },
    storage: { files: [{ path: STUB_PATH, mode: 0o600, overwrite: true, contents }] },
    systemd: { units: [{ name: 'kubejoin.service', enabled: true, contents: unit(stub) }] },
  })}\n`
}

export const ignitionWarnings = ({ spec, grantName }: Stub) => [
  'Flatcar and Fedora CoreOS install no packages at boot. The image, or your own config, must already hold curl, a container runtime and the node software: for kubeadm, that and the kubelet with its unit.',
  ...(spec.skipPrepare
    ? []
    : [`Tell the script to install nothing with: kubejoin grant edit ${grantName} --skip-prepare`]),
]

export const ignition: Format = { contentType: 'application/json', render: ignitionConfig, warnings: ignitionWarnings }
