// Lab machines that have hardware ids, and copies of their disks.
import { randomUUID } from 'node:crypto'
import { succeeded } from '../../lab/index.ts'
import { atBoot } from './quirks.ts'

/** Files that give a lab machine a system UUID, which a container lacks. Written again, they take effect at the next boot. */
export const withUuid = (uuid: string = randomUUID()) =>
  atBoot(
    'uuid',
    `mkdir -p /run/class/dmi/id; echo ${uuid} >/run/class/dmi/id/product_uuid
for class in /sys/class/*; do ln -s "/run/real-sys/class/\${class##*/}" /run/class/; done
mkdir /run/real-sys; mount --rbind /sys /run/real-sys; mount --make-rprivate /run/real-sys
mount --bind /run/class /sys/class`,
  )

/** Options of a control plane. The guard's waits follow from the duration of a Node's Lease, which is usually 40 s. */
export const SHORT_LEASE = { kubeletConfig: { nodeLeaseDurationSeconds: 20 } }

/** The `boot` options of a copy as a hypervisor makes one: a new UUID and instance id, and the same host name and machine id. */
export async function copyOf(machine, { powerOff = false, files = {}, ...options }: any = {}) {
  const machineId = await machine.read('/etc/machine-id')
  if (powerOff) await machine.powerOff()
  const ids = { '/etc/machine-id': machineId, ...withUuid() }
  return { name: machine.name, copyOf: machine, files: { ...ids, ...files }, ...options }
}

export const hasRunKubelet = async (machine) =>
  (await machine.run('journalctl -q -b -n 1 _COMM=kubelet; systemctl show -P ExecMainPID kubelet')) !== '0\n'

/** Whether this boot of the machine is what last reported as that Node. */
export const isNode = async (plane, machine, name: string) =>
  (await succeeded(plane.api('GET', `/api/v1/nodes/${name}`))).status.nodeInfo.bootID ===
  (await machine.run('cat /proc/sys/kernel/random/boot_id')).trim()
