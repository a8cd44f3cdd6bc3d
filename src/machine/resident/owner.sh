# shellcheck shell=sh disable=SC2154,SC2034
# module: owner
# needs: resume
# defines: print_variables read_fact record_owner compare_with_owner seems_another_machine is_copy
# defines: disable_ignition_unit
# Which machine a join belongs to. The script, the guard and kubejoin-reset all hold this.

GUARD=/etc/kubejoin/guard
OWNER_RECORD=/etc/kubejoin/owner
NODE_RECORD=/etc/kubejoin/node
RUN_LOG=/var/log/kubejoin.log
GUARD_CA=/etc/kubejoin/cluster-ca.pem
# An update's copies of the files that it changes, and the unit that puts them back at boot.
EARLIER=$STATE/earlier
GO_BACK_UNIT=/etc/systemd/system/kubejoin-go-back.service
GO_BACK_LINK=/etc/systemd/system/multi-user.target.wants/kubejoin-go-back.service
UPDATE_KEY=$STATE/update-key
# The guard's exit status when the node software must not start. Any other failure of the guard stops nothing.
HELD=75

# Prints NAME='VALUE' lines for the variables that are named. The values are names, addresses and paths.
print_variables() {
  for variable in "$@"; do
    eval "value=\${$variable:-}"
    case $value in *\'*) value=$(printf %s "$value" | tr -d "'") ;; esac
    printf "%s='%s'\n" "$variable" "$value"
  done
}

# read_fact VARIABLE FILE.
read_fact() {
  [ ! -r "$2" ] || read -r "${1?}" <"$2" || :
}

read_machine() {
  THIS_HARDWARE='' THIS_MACHINE_ID='' THIS_INSTANCE='' THIS_BOOT=''
  read_fact THIS_HARDWARE /sys/class/dmi/id/product_uuid
  # Some boards all have the same UUID, and a new kernel may print one in other letters.
  case $THIS_HARDWARE in
    03000200-0400-0500-0006-000700080009 | 00020003-0004-0005-0006-000700080009) THIS_HARDWARE= ;;
    *[1-9a-eA-E]*) THIS_HARDWARE=$(printf %s "$THIS_HARDWARE" | tr A-F a-f) ;;
    *) THIS_HARDWARE= ;;
  esac
  [ -n "$THIS_HARDWARE" ] || [ ! -r /proc/device-tree/serial-number ] || THIS_HARDWARE=$(tr -d '\000' </proc/device-tree/serial-number)
  read_fact THIS_MACHINE_ID /etc/machine-id
  read_fact THIS_INSTANCE /var/lib/cloud/data/instance-id
  read_fact THIS_BOOT /proc/sys/kernel/random/boot_id
  THIS_HOST=$(uname -n)
  THIS_HOST=${THIS_HOST%%.*}
}

save_owner() {
  owner=$(print_variables OWNER_NODE OWNER_HARDWARE OWNER_MACHINE_ID OWNER_INSTANCE OWNER_HOST OWNER_BOOT)
  [ "$owner" != "$(cat "$OWNER_RECORD" 2>/dev/null)" ] || return 0
  printf '%s\n' "$owner" >"$OWNER_RECORD.$$" && mv -f "$OWNER_RECORD.$$" "$OWNER_RECORD"
}

# record_owner NODE_NAME saves this machine's ids, so that several separate changes are not taken for one big one.
record_owner() {
  read_machine
  OWNER_NODE=$1 OWNER_HARDWARE=$THIS_HARDWARE OWNER_MACHINE_ID=$THIS_MACHINE_ID OWNER_INSTANCE=$THIS_INSTANCE
  OWNER_HOST=$THIS_HOST OWNER_BOOT=$THIS_BOOT
  save_owner
}

# Prints "yes" if both values are known, and differ.
difference() {
  [ -z "$1" ] || [ -z "$2" ] || [ "$1" = "$2" ] || echo yes
}

# Loads the record, and sets each NEW_ variable whose id is not the recorded one. Fails if there is no record.
compare_with_owner() {
  OWNER_NODE='' OWNER_HARDWARE='' OWNER_MACHINE_ID='' OWNER_INSTANCE='' OWNER_HOST='' OWNER_BOOT=''
  # shellcheck disable=SC1090
  [ ! -s "$OWNER_RECORD" ] || . "$OWNER_RECORD"
  read_machine
  NEW_MACHINE_ID=$(difference "$THIS_MACHINE_ID" "$OWNER_MACHINE_ID") NEW_HOST=$(difference "$THIS_HOST" "$OWNER_HOST")
  NEW_HARDWARE=$(difference "$THIS_HARDWARE" "$OWNER_HARDWARE") NEW_INSTANCE=$(difference "$THIS_INSTANCE" "$OWNER_INSTANCE")
  [ -s "$OWNER_RECORD" ]
}

has_hardware_id() {
  [ -n "$THIS_HARDWARE" ] && [ -n "$OWNER_HARDWARE" ]
}

# Whether at least two of the hardware, the machine id and the host name have changed. Some platforms give a machine a
# new instance id at each change of its settings, so that id stands in only for hardware that has none.
seems_another_machine() {
  compare_with_owner || return
  if has_hardware_id; then new_body=$NEW_HARDWARE; else new_body=$NEW_INSTANCE; fi
  case $new_body$NEW_MACHINE_ID$NEW_HOST in yesyes*) ;; *) return 1 ;; esac
}

# Whether this disk may have begun its join on another machine. It may as well be that machine, restored or repaired.
is_copy() {
  seems_another_machine || [ -n "$NEW_HARDWARE" ] || { ! has_hardware_id && [ -n "$NEW_MACHINE_ID" ]; }
}

# Ignition's unit runs the stub at every boot until the machine has joined. The service's own unit has the same name.
disable_ignition_unit() {
  ! grep -qs /etc/kubejoin/stub.sh /etc/systemd/system/kubejoin.service ||
    rm -f /etc/systemd/system/multi-user.target.wants/kubejoin.service
}
