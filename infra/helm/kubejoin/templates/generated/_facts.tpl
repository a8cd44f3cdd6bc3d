{{/* Written by "npm run generate". Do not edit. */}}
{{- define "kubejoin.pod" -}}
serviceAccountName: kubejoin
automountServiceAccountToken: true
enableServiceLinks: false
terminationGracePeriodSeconds: 35
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
{{- end }}
{{- define "kubejoin.container" -}}
name: kubejoin
startupProbe:
  httpGet:
    path: /healthz
    port: api
    scheme: {{ . }}
  timeoutSeconds: 5
  periodSeconds: 2
  failureThreshold: 90
livenessProbe:
  httpGet:
    path: /healthz
    port: api
    scheme: {{ . }}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet:
    path: /readyz
    port: api
    scheme: {{ . }}
  timeoutSeconds: 5
lifecycle:
  preStop:
    exec:
      command:
        - sleep
        - "5"
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop:
      - ALL
{{- end }}
{{- define "kubejoin.nodeAffinity" -}}
{"generic":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchExpressions":[{"key":"node-role.kubernetes.io/control-plane","operator":"Exists"}]},{"matchExpressions":[{"key":"node-role.kubernetes.io/master","operator":"Exists"}]},{"matchExpressions":[{"key":"node-role.kubernetes.io/controlplane","operator":"Exists"}]},{"matchExpressions":[{"key":"node-role.kubernetes.io/etcd","operator":"Exists"}]}]}},"microk8s":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchExpressions":[{"key":"node-role.kubernetes.io/control-plane","operator":"Exists"}]},{"matchExpressions":[{"key":"node-role.kubernetes.io/master","operator":"Exists"}]},{"matchExpressions":[{"key":"node-role.kubernetes.io/controlplane","operator":"Exists"}]},{"matchExpressions":[{"key":"node-role.kubernetes.io/etcd","operator":"Exists"}]},{"matchExpressions":[{"key":"node.kubernetes.io/microk8s-controlplane","operator":"Exists"}]}]}}}
{{- end }}
{{- define "kubejoin.ssoKeys" -}}
["adminIssuer","adminAudience","adminUserClaim","adminUserPrefix","adminGroupsClaim","adminGroupsPrefix","adminScopes"]
{{- end }}
{{- define "kubejoin.settingKeys" -}}
{"k3s":[],"rke2":["rke2ControllerTokens"],"k0s":[],"microk8s":["microk8sImage","microk8sAgentPort"],"talos":["k0sWorkers"],"kubeadm":[],"generic":[]}
{{- end }}
