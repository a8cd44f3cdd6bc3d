# One command updates all of the batch's nodes, because it drains them one at a time and stops at the first failure.
- name: List the cluster's nodes
  ansible.builtin.command:
    argv: [kubejoin, node, list, --output, json]
  delegate_to: localhost
  become: false
  vars:
    ansible_become: false
  run_once: true
  check_mode: false
  register: kubejoin_nodes
  changed_when: false

- name: See whether the node belongs to the grant
  ansible.builtin.set_fact:
    kubejoin_wants_update: >-
      {{ (kubejoin_nodes.stdout | from_json)['items'] | selectattr('name', '==', kubejoin_check.nodeName)
         | selectattr('standing', '==', 'joined') | selectattr('grant', '==', kubejoin_grant) | list | length > 0 }}

- name: Leave other nodes as they are
  ansible.builtin.debug:
    msg: >-
      This machine is not a Node of grant {{ kubejoin_grant }}, so it gets no update.
      To change that, run: kubejoin node adopt {{ kubejoin_check.nodeName or 'NAME' }} --grant {{ kubejoin_grant }}
  when: not kubejoin_wants_update

- name: Run kubejoin node update
  ansible.builtin.command:
    argv: >-
      {{ ['kubejoin', 'node', 'update', '--output', 'json'] + (['--dry-run'] if kubejoin_probe is skipped else [])
         + kubejoin_update_flags + kubejoin_names }}
  delegate_to: localhost
  become: false
  vars:
    ansible_become: false
    kubejoin_names: >-
      {{ ansible_play_batch | map('extract', hostvars) | selectattr('kubejoin_wants_update', 'defined')
         | selectattr('kubejoin_wants_update') | map(attribute='kubejoin_check.nodeName') | list }}
  when: kubejoin_names | length > 0
  run_once: true
  check_mode: false
  register: kubejoin_rollout
  changed_when: false
  # With status 3, the output still has each node's outcome.
  failed_when: kubejoin_rollout.rc not in [0, 3]

- name: Report the update
  ansible.builtin.debug:
    msg: "{{ kubejoin_node }}"
  vars:
    kubejoin_node: "{{ (kubejoin_rollout.stdout | from_json).nodes | selectattr('name', '==', kubejoin_check.nodeName) | first }}"
  when: kubejoin_wants_update
  changed_when: kubejoin_node.outcome in ['planned', 'updated']
  failed_when: kubejoin_node.outcome not in ['planned', 'updated', 'current']

- name: Keep the node out of a later rollout that is for other hosts
  ansible.builtin.set_fact:
    kubejoin_wants_update: false
