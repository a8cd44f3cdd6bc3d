# shellcheck shell=sh disable=SC2034
# module: drop-in
# defines: remove_drop_in
# The kubelet's drop-in that holds a grant's kubeletConfig. Where it is depends on the machine, so a link leads to it.

DROP_IN_LINK=/etc/kubejoin/kubelet-drop-in

remove_drop_in() {
  [ ! -L "$DROP_IN_LINK" ] || rm -f "$(readlink "$DROP_IN_LINK")" "$DROP_IN_LINK"
}
