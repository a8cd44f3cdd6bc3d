# shellcheck shell=sh disable=SC2154,SC2034
# The part of kubejoin-reset for kubeadm's control plane. `kubeadm reset` would delete etcd's data even when it could not
# remove the member.

MANIFESTS=/etc/kubernetes/manifests

# flag_of COMPONENT FLAG
flag_of() {
  sed -n "s/^ *- --$2=//p" "$MANIFESTS/$1.yaml" 2>/dev/null | head -n 1
}

# The script says where these are, as a join that it undoes may not have got as far as the manifests.
if [ "$*" != --undo-member ]; then
  PKI=$(flag_of kube-apiserver service-account-key-file)
  case $PKI in /*/sa.pub) PKI=${PKI%/*} ;; *) PKI=/etc/kubernetes/pki ;; esac
  ETCD_DIR=$(flag_of etcd data-dir)
  # An etcd that shares only the machine with a worker is no part of the node.
  [ -n "$ETCD_DIR" ] || [ ! -e "$PKI/etcd/ca.key" ] || ETCD_DIR=/var/lib/etcd
fi
KEPT="/etc/kubernetes/tmp/kubeadm-backup-etcd* /var/lib/etcd/member $(flag_of kube-apiserver etcd-keyfile)"

control_plane_data() {
  existing "$MANIFESTS/kube-apiserver.yaml" "$MANIFESTS/etcd.yaml" "$PKI/ca.key" "$PKI/etcd/ca.key" ${ETCD_DIR:+"$ETCD_DIR/member"}
}

# The member's own list is the newest. If it is down, its settings name those that were there when it joined.
known_members() {
  etcd_request "${ETCD_PEER%:*}:2379" list '{}' 2>/dev/null | tr -d ' \n' | grep -o '"clientURLs":\["[^"]*' | cut -d'"' -f4 | grep . ||
    flag_of etcd initial-cluster | tr , '\n' | sed 's/^[^=]*=//; s/:[0-9]*$/:2379/'
}

admin_credential() {
  sed -n "s/^ *$1-data: //p" /etc/kubernetes/admin.conf | base64 -d
}

ask_as_admin() (
  umask 077
  files=$(mktemp -d /run/kubejoin-reset.XXXXXX)
  trap 'rm -rf "$files"' EXIT
  admin_credential certificate-authority >"$files/ca"
  { admin_credential client-certificate && admin_credential client-key; } >"$files/client"
  read_directly "$(sed -n 's/^ *server: //p' /etc/kubernetes/admin.conf)$1" '' ca "$files/ca" cert "$files/client"
)

leave_datastore() {
  [ -e "$MANIFESTS/kube-apiserver.yaml" ] || stays_because 'it runs no API server that could leave the cluster' || return
  [ -n "$ETCD_DIR" ] || { has_other_api_server ask_as_admin; return; }
  ETCD_PEER=$(flag_of etcd initial-advertise-peer-urls) ETCD_CA=$PKI/etcd/ca.crt ETCD_CLIENT=$PKI/apiserver-etcd-client
  [ -n "$ETCD_PEER" ] || stays_because "$MANIFESTS/etcd.yaml does not say which member of etcd it is" || return
  ETCD_URLS=$(known_members)
  # etcd refuses changes for five seconds after a member has connected.
  remove_member || { sleep 6 && remove_member; }
}

# The owner's own static pods and other files stay. The manifests go last, as they say where the rest is.
remove_control_plane() {
  [ -z "$ETCD_DIR" ] || remove_data "$ETCD_DIR/member"
  remove_data "$PKI/etcd"
  for name in ca apiserver apiserver-kubelet-client apiserver-etcd-client front-proxy-ca front-proxy-client sa; do
    rm -f "$PKI/$name.key" "$PKI/$name.crt" "$PKI/$name.pub"
  done
  for name in admin super-admin controller-manager scheduler; do rm -f "/etc/kubernetes/$name.conf"; done
  for name in etcd kube-controller-manager kube-scheduler kube-apiserver; do rm -f "$MANIFESTS/$name.yaml"; done
}
