# shellcheck shell=sh disable=SC2154,SC2034
# module: kubelet-flags
# when: KJ_JOINING
# needs: basics helpers kubelet-unit units verify warnings
# defines: refuse_overrides fail_if_misnamed software_blame software_was_given_taints software_verify
# The kubelet's flags can come from several files, and for most flags the last one wins.

SOFTWARE_SETTINGS="$SOFTWARE_DROP_INS/*.conf"

running_flags() {
  tr '\000' '\n' <"/proc/$(software_process)/cmdline"
}

# Prints, as name=value lines, the flags that the grant chose. Those that hold pairs are left out, as the kubelet merges them.
chosen_flags() {
  echo "hostname-override=$NODE_NAME"
  [ -z "$IP_INTERFACE$IP_RANGES" ] || echo "node-ip=$NODE_IP"
  [ -z "$PROVIDER_ID" ] || echo "provider-id=$PROVIDER_ID"
  printf '%s\n' "$KJ_KUBELET_ARGS" | grep -E '^[^=]+=[^=<]+$' || :
}

# kubeadm's unit puts these files' flags after ours. A Node takes its name, taints and provider id only when it first
# registers, so afterwards would be too late.
refuse_overrides() {
  for overrides in /etc/default/kubelet /etc/sysconfig/kubelet; do
    grep -qs -- '^[^#]*--' "$overrides" || continue
    other_settings | grep -qxF "$overrides" || continue
    for chosen in $(chosen_flags) ${NODE_TAINTS:+"register-with-taints=$(comma_list "$NODE_TAINTS")"}; do
      theirs=$(last_value "${chosen%%=*}" <"$overrides")
      [ -z "$theirs" ] || [ "$theirs" = "${chosen#*=}" ] ||
        fail "$overrides gives the kubelet --${chosen%%=*}=$theirs, which would replace this join's ${chosen#*=}. Remove it there, or change the grant."
    done
  done
}

# A kubelet under another name is refused its certificate, and would ask until the token expires. One from before the
# join may still be running at first, so the same process must be seen a few times.
fail_if_misnamed() {
  [ ! -e "$SOFTWARE_CREDENTIAL" ] && seen_pid=$(software_process) && [ "$seen_pid" != 0 ] || return 0
  [ "$seen_pid" = "${watched_pid:-}" ] || watched_pid=$seen_pid sightings=0
  [ $((sightings += 1)) -eq 10 ] || return 0
  running=$(running_flags | last_value hostname-override)
  running=$(echo "${running:-$(uname -n)}" | tr '[:upper:]' '[:lower:]')
  [ "$running" = "$NODE_NAME" ] || [ "$(software_process)" != "$seen_pid" ] ||
    fail "the kubelet runs as $running, and the join is for $NODE_NAME. $(blame hostname-override). Correct that, and run this again."
}

software_blame() {
  ! running_flags | grep -q -- "^--$1=" || return 0
  for settings in $(other_settings); do ! grep -qs '^ExecStart=.' "$settings" || starter=$settings; done
  echo "${starter:-Its unit} starts the kubelet without the flags in $SOFTWARE_ADDRESS_FILE"
}

# Our flags have reached the kubelet if our label has. A control plane's taints are no flag: kubeadm sets them itself.
software_was_given_taints() {
  running_flags | grep -q -- '^--node-labels=.*kubejoin\.internal/grant=' || return 1
  given=$(running_flags | last_value register-with-taints)
  for taint in ${given:+$NODE_TAINTS}; do
    case ,$given, in *",$taint,"*) ;; *) return 1 ;; esac
  done
}

# A flag wins over a setting. KJ_KUBELET_SETTINGS has the names of the settings' flags, without "-".
warn_of_overridden_settings() {
  for flag in $(running_flags | sed -n 's/^--\([a-z0-9-]*\).*/\1/p'); do
    case " $(comma_list "$KJ_KUBELET_SETTINGS" | tr , ' ') " in *" $(echo "$flag" | tr -d -) "*)
      warn "the kubelet runs with --$flag, which overrides that setting in the grant's kubeletConfig. $(blame "$flag")."
      ;;
    esac
  done
}

software_verify() {
  [ -z "$KJ_KUBELET_SETTINGS" ] || warn_of_overridden_settings
  for chosen in $(chosen_flags | grep -v '^hostname-override='); do
    running=$(running_flags | last_value "${chosen%%=*}")
    [ "$running" = "${chosen#*=}" ] ||
      not_as_asked "its kubelet runs with ${running:+--${chosen%%=*}=$running and }no --$chosen" "${chosen%%=*}"
  done
}
