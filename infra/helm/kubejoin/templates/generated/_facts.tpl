{{/* Written by "npm run generate". Do not edit. */}}
{{- define "kubejoin.controlPlaneLabels" -}}
["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/controlplane","node-role.kubernetes.io/etcd"]
{{- end }}
{{- define "kubejoin.microk8sControlPlaneLabel" -}}
"node.kubernetes.io/microk8s-controlplane"
{{- end }}
{{- define "kubejoin.ssoKeys" -}}
["adminIssuer","adminAudience","adminUserClaim","adminUserPrefix","adminGroupsClaim","adminGroupsPrefix","adminScopes"]
{{- end }}
{{- define "kubejoin.settingKeys" -}}
{"k3s":[],"rke2":["rke2ControllerTokens"],"k0s":[],"microk8s":["microk8sImage","microk8sAgentPort"],"talos":["k0sWorkers"],"kubeadm":[],"generic":[]}
{{- end }}
