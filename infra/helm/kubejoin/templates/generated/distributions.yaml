{{/* Written by "npm run generate". Do not edit. */}}
{{- if include "kubejoin.refusesRke2Tokens" . }}
{{- if include "kubejoin.confined" . }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-rke2-tokens
  labels:
    kubejoin.internal/installed: "true"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - serviceaccounts/token
  matchConditions:
    - name: controller
      expression: request.userInfo.username == "system:rke2-controller"
  validations:
    - expression: "false"
      message: RKE2's workers may not get ServiceAccount tokens as this user. After adding a Windows node, run kubejoin install again
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-rke2-tokens
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-rke2-tokens
  validationActions:
    - Deny
{{- end }}
{{- end }}
{{- if eq (.Values.distribution | default "generic") "microk8s" }}
{{- if include "kubejoin.confined" . }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-microk8s-pod
  labels:
    kubejoin.internal/installed: "true"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - pods
  matchConditions:
    - name: service
      expression: request.userInfo.username == "system:serviceaccount:kubejoin:kubejoin"
  validations:
    - expression: size(object.spec.containers) == 1 && !has(object.spec.initContainers)
      message: the token pod must have one container
      reason: Forbidden
    - expression: dyn(object.spec.containers[0]).all(field, field in ["name","env","resources","imagePullPolicy","terminationMessagePolicy","image","command","volumeMounts","terminationMessagePath","securityContext"])
      message: the token pod must have no arguments, hooks, probes or other additions
      reason: Forbidden
    - expression: has(dyn(object.spec.containers[0]).image) && dyn(object.spec.containers[0]).image == dyn("{{ .Values.settings.microk8sImage | default "docker.io/library/busybox:1.37.0" }}")
      message: the token pod must have the installed image. After an upgrade or a change of settings, run kubejoin install again
      reason: Forbidden
    - expression: "has(dyn(object.spec.containers[0]).command) && dyn(object.spec.containers[0]).command == dyn([dyn(\"/bin/sh\"), dyn(\"-c\"), dyn(\"#!/bin/sh\\n# Runs in a pod on a control-plane node, and adds or removes one token in the cluster agent's files.\\nset -eu\\numask 077\\n\\n# add-node and the agent rewrite cluster-tokens.txt without a lock, which could lose a line or bring one back.\\n# They leave this file alone, and read it in the same way.\\nfile=/credentials/persistent-cluster-tokens.txt\\nlock=/credentials/.kubejoin-lock\\n\\nrefuse() {\\n  echo \\\"$1\\\" >&2\\n  exit 1\\n}\\n\\nmatches() {\\n  case $1 in *[!a-z0-9]*) return 1 ;; esac\\n  echo \\\"$1\\\" | grep -Eqx \\\"$2\\\"\\n}\\n\\nmatches \\\"$TOKEN_ID\\\" '.{6}' || refuse 'the token id is not valid'\\nline=\\nif [ \\\"$ACTION\\\" = add ]; then\\n  matches \\\"$TOKEN\\\" \\\"$TOKEN_ID.{26}\\\" || refuse 'the token is not valid'\\n  matches \\\"$EXPIRES\\\" '[0-9]{1,12}' || refuse 'the expiry is not valid'\\n  line=\\\"$TOKEN|$EXPIRES\\\"\\n  body=$(sed -n '/-END CERTIFICATE-/q; /-BEGIN CERTIFICATE-/,$p' /server.crt | sed 1d | tr -d '\\\\r')\\n  [ -n \\\"$body\\\" ] || refuse 'certs/server.crt holds no certificate'\\n  echo \\\"$body\\\" | base64 -d | sha256sum | cut -c 1-64 >/dev/termination-log\\nfi\\n\\n# Not every BusyBox has flock. The lock is a directory that holds its owner's draft: a rename takes it only when it is\\n# empty, and moving the draft into place frees it. An owner whose stale draft was removed has nothing left to move.\\nmine=$(mktemp -d /credentials/.kubejoin-XXXXXX)\\nname=${mine##*/}\\ndraft=$lock/$name\\ntrap 'rm -rf \\\"$mine\\\" \\\"$draft\\\"; rmdir \\\"$lock\\\" 2>/dev/null || true' EXIT\\ntrap 'exit 1' TERM\\nexec 3>\\\"$mine/$name\\\"\\nuntil mv -T \\\"$mine\\\" \\\"$lock\\\" 2>/dev/null; do\\n  find \\\"$lock\\\" -type f -mmin +1 -exec rm -f {} \\\\; 2>/dev/null || true\\n  sleep 0.2\\n  touch \\\"$mine/$name\\\"\\ndone\\n\\nkept=\\nending=\\nif [ -f \\\"$file\\\" ]; then\\n  chown \\\"$(stat -c :%g \\\"$file\\\")\\\" \\\"$draft\\\"\\n  chmod \\\"$(stat -c %a \\\"$file\\\")\\\" \\\"$draft\\\"\\n  kept=$(awk -F '|' -v id=\\\"$TOKEN_ID\\\" -v now=\\\"$(date +%s)\\\" '\\n    /^[ \\\\t\\\\r]*$/ { next }\\n    length($1) == 32 && $2 ~ /^[0-9]+$/ && (substr($1, 1, 6) == id \\\"\\\" || $2 + 0 <= now + 0) { next }\\n    { print }' \\\"$file\\\")\\n  # The agent reads what follows a final newline as a blank token, so none is added that was not there.\\n  [ ! -s \\\"$file\\\" ] || [ -n \\\"$(tail -c 1 \\\"$file\\\")\\\" ] || ending='\\\\n'\\nfi\\n\\nlines=$(printf '%s\\\\n%s' \\\"$kept\\\" \\\"$line\\\" | sed '/^$/d')\\nif [ -n \\\"$lines\\\" ]; then\\n  printf '%s%b' \\\"$lines\\\" \\\"$ending\\\" >&3\\n  sync \\\"$draft\\\"\\n  mv \\\"$draft\\\" \\\"$file\\\"\\nelif [ -f \\\"$file\\\" ]; then\\n  [ -f \\\"$draft\\\" ] || refuse 'the lock was lost'\\n  rm \\\"$file\\\"\\nfi\\n\\n# The agent gives each joining worker two more tokens, which sign any certificate and never expire. A join that fails\\n# half way leaves them here. The agent takes no lock, so the file is rewritten only when it holds one of them.\\nrequests=/credentials/certs-request-tokens.txt\\nleftover=\\\"^$TOKEN_ID.{26}-(kubelet|proxy)\\\\$\\\"\\nif [ \\\"$ACTION\\\" = remove ] && grep -Eqs \\\"$leftover\\\" \\\"$requests\\\"; then\\n  sed -i -E \\\"/$leftover/d\\\" \\\"$requests\\\"\\n  sync \\\"$requests\\\"\\n  grep -q . \\\"$requests\\\" || rm \\\"$requests\\\"\\nfi\\n\\n# A power cut must not bring a revoked token back.\\nsync /credentials\\n\")])"
      message: the token pod must have the installed command. After an upgrade or a change of settings, run kubejoin install again
      reason: Forbidden
    - expression: 'has(dyn(object.spec.containers[0]).volumeMounts) && dyn(object.spec.containers[0]).volumeMounts == dyn([dyn({"name": dyn("credentials"), "mountPath": dyn("/credentials")}), dyn({"name": dyn("certificate"), "mountPath": dyn("/server.crt"), "readOnly": dyn(true)})])'
      message: the token pod must have the installed volumeMounts. After an upgrade or a change of settings, run kubejoin install again
      reason: Forbidden
    - expression: has(dyn(object.spec.containers[0]).terminationMessagePath) && dyn(object.spec.containers[0]).terminationMessagePath == dyn("/dev/termination-log")
      message: the token pod must have the installed terminationMessagePath. After an upgrade or a change of settings, run kubejoin install again
      reason: Forbidden
    - expression: 'has(dyn(object.spec.containers[0]).securityContext) && dyn(object.spec.containers[0]).securityContext == dyn({"runAsUser": dyn(0), "allowPrivilegeEscalation": dyn(false), "readOnlyRootFilesystem": dyn(true), "capabilities": dyn({"drop": dyn([dyn("ALL")]), "add": dyn([dyn("CHOWN")])})})'
      message: the token pod must have the installed securityContext. After an upgrade or a change of settings, run kubejoin install again
      reason: Forbidden
    - expression: |-
        dyn(object.spec.containers[0]).env.all(e, has(e.valueFrom)
                ? e.name == "TOKEN" && has(e.valueFrom.secretKeyRef) && e.valueFrom.secretKeyRef.name == object.metadata.name
                : e.name in ["ACTION", "TOKEN_ID", "EXPIRES"])
      message: the token pod must have only its own variables
      reason: Forbidden
    - expression: 'has(object.spec.volumes) && dyn(object.spec.volumes) == dyn([dyn({"name": dyn("credentials"), "hostPath": dyn({"path": dyn("/var/snap/microk8s/current/credentials"), "type": dyn("Directory")})}), dyn({"name": dyn("certificate"), "hostPath": dyn({"path": dyn("/var/snap/microk8s/current/certs/server.crt"), "type": dyn("File")})})])'
      message: the token pod must have the installed volumes. After an upgrade or a change of settings, run kubejoin install again
      reason: Forbidden
    - expression: "!has(object.spec.hostPID) && !has(object.spec.hostIPC) && size(dyn(object.spec.securityContext)) == 0"
      message: the token pod must not share the node's processes or have a security context of its own
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-microk8s-pod
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-microk8s-pod
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-microk8s-names
  labels:
    kubejoin.internal/installed: "true"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - v1
        operations:
          - CREATE
          - DELETE
        resources:
          - pods
  matchConditions:
    - name: service
      expression: request.userInfo.username == "system:serviceaccount:kubejoin:kubejoin"
  validations:
    - expression: request.namespace == "kubejoin" && request.name.startsWith("microk8s-token-")
      message: kubejoin may create and delete only its own token pods
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-microk8s-names
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-microk8s-names
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-microk8s-nodes
  labels:
    kubejoin.internal/installed: "true"
spec:
  failurePolicy: Fail
  paramKind:
    apiVersion: coordination.k8s.io/v1
    kind: Lease
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - v1
        operations:
          - UPDATE
          - DELETE
        resources:
          - nodes
  matchConditions:
    - name: service
      expression: request.userInfo.username == "system:serviceaccount:kubejoin:kubejoin"
  validations:
    - expression: '!("kubernetes.io/hostname" in params.metadata.labels) || params.metadata.labels["kubernetes.io/hostname"].lowerAscii() != oldObject.metadata.name'
      message: kubejoin may not touch a control-plane Node
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-microk8s-nodes
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-microk8s-nodes
  paramRef:
    namespace: kube-system
    selector:
      matchLabels:
        apiserver.kubernetes.io/identity: kube-apiserver
    parameterNotFoundAction: Allow
  validationActions:
    - Deny
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin-microk8s
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - create
      - get
      - delete
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - create
      - get
      - update
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin-microk8s
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin-microk8s
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin-microk8s
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin-microk8s
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin-microk8s
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
{{- end }}
{{- if eq (.Values.distribution | default "generic") "talos" }}
{{- if eq (.Values.settings.k0sWorkers | default "") "true" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: worker-config-default-1.{{ sub (semver .Capabilities.KubeVersion.Version).Minor 0 }}
  namespace: kube-system
  annotations:
    kubejoin.internal/outlasts-uninstall: "true"
    helm.sh/resource-policy: keep
  labels:
    kubejoin.internal/installed: "true"
data:
  kubeletConfiguration: '{"apiVersion":"kubelet.config.k8s.io/v1beta1","kind":"KubeletConfiguration","rotateCertificates":true,"failSwapOn":false}'
  konnectivity: '{"agentPort":8132}'
  pauseImage: '{"image":"registry.k8s.io/pause","version":"3.10"}'
  autopilotDisabled: "true"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: worker-config-default-1.{{ sub (semver .Capabilities.KubeVersion.Version).Minor 1 }}
  namespace: kube-system
  annotations:
    kubejoin.internal/outlasts-uninstall: "true"
    helm.sh/resource-policy: keep
  labels:
    kubejoin.internal/installed: "true"
data:
  kubeletConfiguration: '{"apiVersion":"kubelet.config.k8s.io/v1beta1","kind":"KubeletConfiguration","rotateCertificates":true,"failSwapOn":false}'
  konnectivity: '{"agentPort":8132}'
  pauseImage: '{"image":"registry.k8s.io/pause","version":"3.10"}'
  autopilotDisabled: "true"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: worker-config-default-1.{{ sub (semver .Capabilities.KubeVersion.Version).Minor 2 }}
  namespace: kube-system
  annotations:
    kubejoin.internal/outlasts-uninstall: "true"
    helm.sh/resource-policy: keep
  labels:
    kubejoin.internal/installed: "true"
data:
  kubeletConfiguration: '{"apiVersion":"kubelet.config.k8s.io/v1beta1","kind":"KubeletConfiguration","rotateCertificates":true,"failSwapOn":false}'
  konnectivity: '{"agentPort":8132}'
  pauseImage: '{"image":"registry.k8s.io/pause","version":"3.10"}'
  autopilotDisabled: "true"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: worker-config-default-1.{{ sub (semver .Capabilities.KubeVersion.Version).Minor 3 }}
  namespace: kube-system
  annotations:
    kubejoin.internal/outlasts-uninstall: "true"
    helm.sh/resource-policy: keep
  labels:
    kubejoin.internal/installed: "true"
data:
  kubeletConfiguration: '{"apiVersion":"kubelet.config.k8s.io/v1beta1","kind":"KubeletConfiguration","rotateCertificates":true,"failSwapOn":false}'
  konnectivity: '{"agentPort":8132}'
  pauseImage: '{"image":"registry.k8s.io/pause","version":"3.10"}'
  autopilotDisabled: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin-k0s-workers
  namespace: kube-system
  annotations:
    kubejoin.internal/outlasts-uninstall: "true"
    helm.sh/resource-policy: keep
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - watch
    resourceNames:
      - worker-config-default-1.{{ sub (semver .Capabilities.KubeVersion.Version).Minor 0 }}
      - worker-config-default-1.{{ sub (semver .Capabilities.KubeVersion.Version).Minor 1 }}
      - worker-config-default-1.{{ sub (semver .Capabilities.KubeVersion.Version).Minor 2 }}
      - worker-config-default-1.{{ sub (semver .Capabilities.KubeVersion.Version).Minor 3 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin-k0s-workers
  namespace: kube-system
  annotations:
    kubejoin.internal/outlasts-uninstall: "true"
    helm.sh/resource-policy: keep
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin-k0s-workers
subjects:
  - kind: Group
    name: system:nodes
    apiGroup: rbac.authorization.k8s.io
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
{{- end }}
{{- end }}
{{- if eq (.Values.distribution | default "generic") "generic" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubejoin-classic-tokens
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - certificates.k8s.io
    resources:
      - certificatesigningrequests
    verbs:
      - create
      - get
      - list
      - watch
  - apiGroups:
      - certificates.k8s.io
    resources:
      - certificatesigningrequests/nodeclient
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubejoin-classic-tokens
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubejoin-classic-tokens
subjects:
  - kind: Group
    name: system:bootstrappers:kubejoin:classic
    apiGroup: rbac.authorization.k8s.io
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubejoin-certificate-renewal
  annotations:
    kubejoin.internal/outlasts-uninstall: "true"
    helm.sh/resource-policy: keep
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - certificates.k8s.io
    resources:
      - certificatesigningrequests/selfnodeclient
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubejoin-certificate-renewal
  annotations:
    kubejoin.internal/outlasts-uninstall: "true"
    helm.sh/resource-policy: keep
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubejoin-certificate-renewal
subjects:
  - kind: Group
    name: system:nodes
    apiGroup: rbac.authorization.k8s.io
{{- end }}
