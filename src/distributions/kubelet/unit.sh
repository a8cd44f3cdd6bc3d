# shellcheck shell=sh disable=SC2154
# module: kubelet-unit
# defines: last_value unit_flags
# The flags that the kubelet's unit starts it with, wherever they are set. kubejoin-reset holds this too.

# last_value FLAG reads a command line, or a file of variables that holds flags. For most flags the last one wins.
last_value() {
  sed '/^[[:space:]]*[#;]/d; s/[A-Za-z_]*=["'\'']*--/ --/g' | tr -d "\"'\\\\\r" | tr -s ' \t' '\n' |
    awk -v flag="--$1" 'before == flag { value = $0 } index($0, flag "=") == 1 { value = substr($0, length(flag) + 2) }
      { before = $0 } END { print value }'
}

# Prints the unit's command. If that uses variables, as kubeadm's does, their values follow.
unit_flags() (
  unit=$(systemctl show -p ExecStart -p Environment -p EnvironmentFiles kubelet 2>/dev/null) || :
  printf '%s\n' "$unit" | grep '^ExecStart=' || :
  case $unit in *'$'*) ;; *) exit 0 ;; esac
  printf '%s\n' "$unit" | grep '^Environment=' || :
  for file in $(printf '%s\n' "$unit" | sed -n 's/^EnvironmentFiles=\([^ ]*\).*/\1/p'); do [ ! -f "$file" ] || { cat "$file" && echo; }; done
)
