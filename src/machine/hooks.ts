// A hook is a function that a module may call without knowing which module defines it, or whether any does.
import type { Module } from './modules.ts'

const REQUIRED = undefined
const NOTHING = ':'

/** Each hook, and what it does in a script in which no module defines it. README.md describes them. */
export const HOOKS: Record<string, string | undefined> = {
  software_install: REQUIRED,
  software_reset: REQUIRED,
  software_join: REQUIRED,
  software_write_settings: REQUIRED,
  software_facts: NOTHING,
  software_flag: `printf '%s\\n' "$KJ_KUBELET_ARGS" | sed -n "s/^$1=//p"`,
  software_was_given_taints: '[ -z "$(blame register-with-taints)" ]',
  software_version: REQUIRED,
  software_require: REQUIRED,
  software_inspect: REQUIRED,
  software_preflight: NOTHING,
  software_prepare: NOTHING,
  software_refuse_in_use: NOTHING,
  software_configure: NOTHING,
  software_check: 'check_endpoint "$KJ_API_ENDPOINT"',
  software_resume: 'software_reset; software_join',
  software_await_request: 'pause 0.3',
  software_watch: NOTHING,
  software_finish: NOTHING,
  software_process: 'systemctl show -p MainPID --value "$SOFTWARE_UNIT"',
  software_respawns: 'echo 0',
  software_complaint: NOTHING,
  software_release_url: NOTHING,
  software_verify: NOTHING,
  software_blame: NOTHING,
  software_tidy: NOTHING,
  software_logs: NOTHING,
  software_update: REQUIRED,
  software_restart: NOTHING,
  software_upgrade: 'fail "kubejoin does not upgrade $KJ_SOFTWARE"',
  distribution_install: NOTHING,
  distribution_configure: NOTHING,
  agent_install: REQUIRED,
  agent_configure: NOTHING,
  control_plane_check: NOTHING,
  control_plane_join: 'join_as_worker',
  control_plane_undo: REQUIRED,

  // What the grant's options add.
  adopt_containerd_logins: NOTHING,
  agent_write_registries: NOTHING,
  await_containerd: NOTHING,
  choose_provider_id: NOTHING,
  configure_crio: NOTHING,
  containerd_socket: 'echo "$CONTAINERD_SOCKET"',
  disable_swap: NOTHING,
  exempt_from_proxy: NOTHING,
  export_grant_variables: NOTHING,
  gather_grant_facts: NOTHING,
  give_crio_logins: NOTHING,
  give_kubelet_logins: NOTHING,
  has_prepared_runtime: 'false',
  is_prepared_file: 'false',
  k0s_write_registries: NOTHING,
  leave_control_plane: NOTHING,
  missing_containerd: NOTHING,
  note_prepared: NOTHING,
  print_proof: NOTHING,
  proxy_for_unit: NOTHING,
  run_on_failure: NOTHING,
  save_earlier: NOTHING,
  set_containerd_logins: NOTHING,
  set_containerd_mirrors: NOTHING,
  set_up_containerd: NOTHING,
  set_up_crio: NOTHING,
  update_containerd: NOTHING,
  use_inventory_entry: NOTHING,
  use_secrets: NOTHING,
  write_containerd_mirrors: NOTHING,
}

const NAMED_LIKE_A_HOOK = /^(software|distribution|control_plane)_/

/** Defines the hooks that `code` calls and that none of its modules defines. */
export function defaultHooks(modules: Module[], code: string): string {
  const defined = modules.flatMap(({ defines }) => defines)
  const unknown = defined.find((name) => NAMED_LIKE_A_HOOK.test(name) && !(name in HOOKS))
  if (unknown) throw new Error(`A shell module defines ${unknown}, which is not a hook.`)
  const missing = Object.entries(HOOKS).filter(([name]) => !defined.includes(name) && code.includes(name))
  const definitions = missing.map(([name, body]) => {
    if (body === REQUIRED) throw new Error(`No shell module defines the hook ${name}.`)
    return `${name}() { ${body}; }`
  })
  return ['### hooks that no module of this script defines', ...definitions, ''].join('\n')
}
