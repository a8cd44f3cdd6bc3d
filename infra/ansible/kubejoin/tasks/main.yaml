# The tasks that handle the pass hide their errors too, so a fault of SSH, sudo or Python has to show here.
- name: Reach the machine as root
  ansible.builtin.ping:
  become: true
  vars:
    ansible_pipelining: true

# ansible_check_mode knows only --check, and not a play's own check_mode.
- name: See whether this run may change anything
  ansible.builtin.command: "true"
  register: kubejoin_probe
  changed_when: false

- name: Check the machine
  ansible.builtin.import_tasks: script.yaml
  vars:
    kubejoin_action: check

- name: Stop if the check could not run
  ansible.builtin.fail:
    msg: "{{ kubejoin_run.stderr_lines | default([]) or kubejoin_run.msg }}"
  when: kubejoin_run.stdout | default('') is not match('[{]')

- name: Read the check
  ansible.builtin.set_fact:
    kubejoin_check: "{{ kubejoin_run.stdout | from_json }}"
    kubejoin_wants_update: false

- name: Show the check's warnings
  ansible.builtin.debug:
    msg: "{{ kubejoin_check.warnings | map(attribute='message') | list }}"
  when: kubejoin_check.warnings | length > 0

- name: Report the check's faults
  ansible.builtin.debug:
    msg: "{{ kubejoin_check.faults | map(attribute='message') | list + [kubejoin_check.summary] }}"
  when: not kubejoin_check.ok
  failed_when: not kubejoin_ignore_faults | bool

# A node whose certificate has expired has joined, and a join still changes it.
- name: Join the machine
  when: not kubejoin_check.joined or kubejoin_check.changes | length > 0
  block:
    - name: Run the join
      ansible.builtin.import_tasks: script.yaml
      vars:
        kubejoin_action: join
      when: kubejoin_probe is not skipped

    - name: Report the join
      ansible.builtin.debug:
        msg: "{{ kubejoin_check.changes if kubejoin_probe is skipped else kubejoin_join_output or kubejoin_run.msg }}"
      vars:
        kubejoin_join_output: "{{ kubejoin_run.stdout_lines | default([]) + kubejoin_run.stderr_lines | default([]) }}"
      changed_when: true
      failed_when: kubejoin_probe is not skipped and kubejoin_run.rc | default(1) != 0

# An include, so that the tasks that run once do so on a host that has joined.
- name: Update the node
  ansible.builtin.include_tasks: update.yaml
  when:
    - kubejoin_update | bool
    - kubejoin_check.joined and kubejoin_check.changes | length == 0
