# shellcheck shell=sh disable=SC2154
# module: cluster-data
# needs: resume
# defines: existing holds_control_plane
# Finding a control plane's data on the disk. These look for every distribution's, as a machine may have another's beside
# the one that it joined with.

# Prints those of the paths that exist.
existing() {
  for path in "$@"; do [ ! -e "$path" ] || printf '%s\n' "$path"; done
}

cluster_keys() {
  existing /etc/kubernetes/pki/ca.key /var/lib/k0s/pki/ca.key /var/lib/rancher/k3s/server/tls/server-ca.key \
    /var/lib/rancher/rke2/server/tls/server-ca.key
}

holds_control_plane() {
  [ -z "$(cluster_keys && existing "$STATE/control-plane" /etc/kubernetes/manifests/kube-apiserver.yaml /var/lib/etcd/member)" ] || return 0
  # MicroK8s writes the first lock at every join, and the second only on a worker.
  [ -e /var/snap/microk8s/current/var/lock/no-cert-reissue ] && [ ! -e /var/snap/microk8s/current/var/lock/clustered.lock ]
}
