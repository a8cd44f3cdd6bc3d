# Prints the script for kubejoin_action on the control node, and runs it on the machine. The outcome is kubejoin_run.
# The script holds the pass, so it goes to the shell's standard input, and pipelining keeps it out of Ansible's files.
- name: Run a script that holds the pass
  check_mode: false
  block:
    - name: Print the script to {{ kubejoin_action }}
      ansible.builtin.command:
        argv: [kubejoin, script, --action, "{{ kubejoin_action }}", --, "{{ kubejoin_grant }}"]
      delegate_to: localhost
      become: false
      vars:
        ansible_become: false
      register: kubejoin_script
      no_log: true
      changed_when: false
      failed_when: false

    - name: Stop if kubejoin printed no script
      ansible.builtin.fail:
        msg: "{{ kubejoin_script.stderr | default('') or 'Cannot run kubejoin on the control node. Put it on PATH.' }}"
      when: kubejoin_script.rc | default(1) != 0

    - name: Run the script to {{ kubejoin_action }}
      ansible.builtin.command:
        argv: [sh]
        stdin: "{{ kubejoin_script.stdout }}"
      environment:
        KUBEJOIN_OUTPUT: json
      become: true
      vars:
        ansible_pipelining: true
      register: kubejoin_run
      no_log: true
      changed_when: false
      failed_when: false

  always:
    - name: Forget the script
      ansible.builtin.set_fact:
        kubejoin_script: null
