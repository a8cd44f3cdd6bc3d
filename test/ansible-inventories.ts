// Inventories as Ansible's users write them. test/real checks that Ansible itself reads them as kubejoin does.

export const INI = `# Hall B
bastion ansible_host=203.0.113.9 ansible_become_pass='p#ss "word'

[rack7]  # the new one
r7-01 ansible_host=198.51.100.1 ip=192.0.2.21 serial_number=007X # slot=1
r7-02:2222 macs="['3c:ec:ef:10:22:02', '3c:ec:ef:10:22:f2']" rack='top shelf' server_name=www
; r7-03 serial=GONE

[rack8]
r8-[09:10]-[a:c:2]
r8-09-a serial="A 1"
r8-09-c serial=A2 serial=A3#old
r8-10-a uuid=4c4c4544-0058-4b10-8032-b7c04f505133
r8-10-c serial=A4 node_name=eight

[gpu]
r8-[09:10]-a

[zoned]
r8-10-a

[workers:children]
rack7
rack8
gpu

[workers:vars]
rack = none
node_labels={"pool": "workers"}

[rack7:vars]
rack="7"

[rack8:vars]
rack=8

[gpu:vars]
ansible_group_priority=5
rack=gpu
node_taints=['gpu=yes:NoSchedule']

[zoned:vars]
rack=shallow

[all:vars]
rack=unknown
serial=25%
ansible_python_interpreter={{ python }}
`

export const YAML = `---
all:
  vars:
    rack: unknown
    serial: [1, 25%]
    ansible_become_pass: !vault |
      $ANSIBLE_VAULT;1.1;AES256
      3132
  hosts:
    bastion: {ansible_host: 203.0.113.9}
  children:
    workers:
      vars:
        rack: none
        node_labels: {pool: workers}
      children:
        rack7:
          vars: {rack: 7}
          hosts:
            r7-01: {ansible_host: 198.51.100.1, ip: 192.0.2.21, serial: !unsafe 007X}
            r7-02:2222:
              macs: ['3c:ec:ef:10:22:02', '3c:ec:ef:10:22:f2']
              rack: top shelf
              server_name: www
        rack8:
        gpu:
          hosts:
            r8-[09:10]-a:
          vars:
            ansible_group_priority: 5
            rack: gpu
            node_taints: ['gpu=yes:NoSchedule']
rack8:
  vars: {rack: 8}
  hosts:
    r8-[09:10]-[a:c:2]:
    r8-09-a: {serial: A 1}
    r8-09-c: {serial: A3}
    r8-10-a: {uuid: 4c4c4544-0058-4b10-8032-b7c04f505133}
    r8-10-c: {serial: A4, node_name: eight}
zoned:
  hosts: r8-10-a
  vars: {rack: shallow}
`

const labels = (rack: string) => ({ labels: { pool: 'workers', rack } })
const taints = [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }]

/** What both give, by name, with the variable `rack` as a label. */
export const MACHINES = [
  { nodeName: 'eight', serial: 'A4', ...labels('8') },
  { nodeName: 'r7-01', serial: '007X', address: '192.0.2.21', ...labels('7') },
  { nodeName: 'r7-02', macs: ['3c:ec:ef:10:22:02', '3c:ec:ef:10:22:f2'], ...labels('top-shelf') },
  { nodeName: 'r8-09-a', serial: 'A 1', taints, ...labels('gpu') },
  { nodeName: 'r8-09-c', serial: 'A3', ...labels('8') },
  { nodeName: 'r8-10-a', uuid: '4c4c4544-0058-4b10-8032-b7c04f505133', taints, ...labels('gpu') },
]

export const byName = (entries) =>
  entries.map(({ source, ...entry }) => entry).sort((a, b) => a.nodeName.localeCompare(b.nodeName))
