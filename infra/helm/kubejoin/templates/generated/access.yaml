{{/* Written by "npm run generate". Do not edit. */}}
{{- if include "kubejoin.confined" . }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-tokens
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-tokens
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-nodes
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
          - UPDATE
          - DELETE
        resources:
          - nodes
  matchConditions:
    - name: service
      expression: request.userInfo.username == "system:serviceaccount:kubejoin:kubejoin"
  validations:
    - expression: '!has(oldObject.metadata.labels) || !["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/controlplane","node-role.kubernetes.io/etcd"].exists(label, label in oldObject.metadata.labels)'
      message: kubejoin may not touch a control-plane Node
      reason: Forbidden
    - expression: request.operation == "DELETE" || !has(object.metadata.labels) || !["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/controlplane","node-role.kubernetes.io/etcd"].exists(label, label in object.metadata.labels)
      message: kubejoin may not mark a Node as control plane
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-nodes
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-nodes
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-credentials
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
          - secrets
          - serviceaccounts/token
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: In
          values:
            - kubejoin
  matchConditions:
    - name: service
      expression: request.userInfo.username == "system:serviceaccount:kubejoin:kubejoin"
  validations:
    - expression: request.resource.resource != "secrets" || object.type != "kubernetes.io/service-account-token"
      message: kubejoin may not create ServiceAccount token Secrets
      reason: Forbidden
    - expression: request.resource.resource != "secrets" || !object.metadata.name.startsWith("kubejoin-credential-")
      message: kubejoin may not create the Secrets that its credentials are bound to
      reason: Forbidden
    - expression: request.resource.resource == "secrets" || (has(object.spec.boundObjectRef) && has(object.spec.boundObjectRef.kind) && object.spec.boundObjectRef.kind == "Secret" && object.spec.boundObjectRef.name.startsWith("kubejoin-credential-"))
      message: kubejoin may renew its credential only bound to a kubejoin-credential Secret
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-credentials
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-credentials
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-evicted
  labels:
    kubejoin.internal/installed: "true"
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  paramKind:
    apiVersion: v1
    kind: Secret
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - nodes
      - apiGroups:
          - certificates.k8s.io
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - certificatesigningrequests
      - apiGroups:
          - coordination.k8s.io
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - leases
        resourceNames:
          - kubejoin-eviction-probe
  matchConditions:
    - name: node
      expression: request.userInfo.username.startsWith("system:node:") || (request.resource.resource == "leases" && request.operation == "CREATE" && has(request.name) && request.name == "kubejoin-eviction-probe" && request.namespace == "kubejoin")
  variables:
    - name: listed
      expression: 'request.userInfo.username.startsWith("system:node:") ? (has(params.data) && (request.userInfo.username.substring(12) in params.data || (has(request.userInfo.extra) && "authentication.kubernetes.io/credential-id" in request.userInfo.extra && request.userInfo.extra["authentication.kubernetes.io/credential-id"].exists(id, id.replace("X509SHA256=", "") in params.data)))) : (has(params.data) && dyn(object).spec.holderIdentity.split(",").all(key, key in params.data))'
  validations:
    - expression: params.metadata.name != "kubejoin-evicted" || !variables.listed
      message: "this node was evicted. Let it in again with: kubejoin node readmit NAME"
      reason: Forbidden
    - expression: params.metadata.name != "kubejoin-refused-certificates" || !variables.listed
      message: this certificate is an earlier machine's, and another has joined under its name since. To join this machine again, run kubejoin-reset on it, and then its user-data
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-evicted
  labels:
    kubejoin.internal/installed: "true"
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: kubejoin-evicted
  paramRef:
    namespace: kubejoin
    name: kubejoin-evicted
    parameterNotFoundAction: Allow
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-evicted-2
  labels:
    kubejoin.internal/installed: "true"
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: kubejoin-evicted
  paramRef:
    namespace: kubejoin
    name: kubejoin-refused-certificates
    parameterNotFoundAction: Allow
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-evicted-writes
  labels:
    kubejoin.internal/installed: "true"
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Ignore
  paramKind:
    apiVersion: v1
    kind: Secret
  matchConstraints:
    resourceRules:
      - apiGroups:
          - "*"
        apiVersions:
          - "*"
        operations:
          - "*"
        resources:
          - "*/*"
  matchConditions:
    - name: node
      expression: request.userInfo.username.startsWith("system:node:") || (request.resource.resource == "leases" && request.operation == "CREATE" && has(request.name) && request.name == "kubejoin-eviction-writes-probe" && request.namespace == "kubejoin")
  variables:
    - name: listed
      expression: 'request.userInfo.username.startsWith("system:node:") ? (has(params.data) && (request.userInfo.username.substring(12) in params.data || (has(request.userInfo.extra) && "authentication.kubernetes.io/credential-id" in request.userInfo.extra && request.userInfo.extra["authentication.kubernetes.io/credential-id"].exists(id, id.replace("X509SHA256=", "") in params.data)))) : (has(params.data) && dyn(object).spec.holderIdentity.split(",").all(key, key in params.data))'
  validations:
    - expression: params.metadata.name != "kubejoin-evicted" || !variables.listed
      message: "this node was evicted. Let it in again with: kubejoin node readmit NAME"
      reason: Forbidden
    - expression: params.metadata.name != "kubejoin-refused-certificates" || !variables.listed
      message: this certificate is an earlier machine's, and another has joined under its name since. To join this machine again, run kubejoin-reset on it, and then its user-data
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-evicted-writes
  labels:
    kubejoin.internal/installed: "true"
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: kubejoin-evicted-writes
  paramRef:
    namespace: kubejoin
    name: kubejoin-evicted
    parameterNotFoundAction: Allow
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-evicted-writes-2
  labels:
    kubejoin.internal/installed: "true"
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: kubejoin-evicted-writes
  paramRef:
    namespace: kubejoin
    name: kubejoin-refused-certificates
    parameterNotFoundAction: Allow
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-kubelets
  labels:
    kubejoin.internal/installed: "true"
spec:
  failurePolicy: Ignore
  paramKind:
    apiVersion: v1
    kind: Secret
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - v1
        operations:
          - CREATE
          - UPDATE
        resources:
          - nodes
          - nodes/status
  matchConditions:
    - name: worker
      expression: request.userInfo.username.startsWith("system:node:") && has(params.data) && (request.userInfo.username.substring(12) in params.data || (has(request.userInfo.extra) && "authentication.kubernetes.io/credential-id" in request.userInfo.extra && request.userInfo.extra["authentication.kubernetes.io/credential-id"].exists(id, id.replace("X509SHA256=", "") in params.data)))
  validations:
    - expression: "!has(object.metadata.finalizers) || object.metadata.finalizers.all(one, oldObject != null && has(oldObject.metadata.finalizers) && one in oldObject.metadata.finalizers)"
      message: a kubelet may not add a finalizer to a Node, as kubejoin admitted a worker under this name
      reason: Forbidden
    - expression: '!has(object.metadata.labels) || ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/controlplane","node-role.kubernetes.io/etcd"].all(one, !(one in object.metadata.labels) || oldObject != null && has(oldObject.metadata.labels) && one in oldObject.metadata.labels)'
      message: a kubelet may not mark a Node as control plane, as kubejoin admitted a worker under this name
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-kubelets
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-kubelets
  paramRef:
    namespace: kubejoin
    name: kubejoin-workers
    parameterNotFoundAction: Allow
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-kubelets-2
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-kubelets
  paramRef:
    namespace: kubejoin
    name: kubejoin-former-certificates
    parameterNotFoundAction: Allow
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-csrs
  labels:
    kubejoin.internal/installed: "true"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - certificates.k8s.io
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - certificatesigningrequests
  matchConditions:
    - name: joining
      expression: has(request.userInfo.groups) && "system:bootstrappers:kubejoin:pinned" in request.userInfo.groups
  variables:
    - name: meta
      expression: dyn(object.metadata)
  validations:
    - expression: object.spec.signerName == "kubernetes.io/kube-apiserver-client-kubelet"
      message: a join token may ask only for a kubelet client certificate
      reason: Forbidden
    - expression: (!has(variables.meta.labels) || size(variables.meta.labels) <= 0) && (!has(variables.meta.annotations) || size(variables.meta.annotations) <= 0) && (!has(variables.meta.finalizers) || size(variables.meta.finalizers) <= 0) && (!has(variables.meta.ownerReferences) || size(variables.meta.ownerReferences) <= 0)
      message: a kubelet's CSR may have no labels, annotations, finalizers or owners
      reason: Forbidden
    - expression: size(dyn(object.spec.request)) <= 16384 && (!has(variables.meta.name) || size(variables.meta.name) <= 253) && (!has(variables.meta.generateName) || size(variables.meta.generateName) <= 253) && (!has(variables.meta.managedFields) || size(variables.meta.managedFields) <= 1) && (!has(variables.meta.managedFields) || variables.meta.managedFields.all(entry, has(entry.fieldsV1) && size(entry.fieldsV1) <= 2 && entry.fieldsV1.all(part, size(part) <= 32 && size(entry.fieldsV1[part]) <= 8 && entry.fieldsV1[part].all(field, size(field) <= 32 && size(entry.fieldsV1[part][field]) == 0))))
      message: the CSR is larger than a kubelet's
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-csrs
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-csrs
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-renewals
  labels:
    kubejoin.internal/installed: "true"
spec:
  failurePolicy: Ignore
  paramKind:
    apiVersion: v1
    kind: Secret
  matchConstraints:
    resourceRules:
      - apiGroups:
          - certificates.k8s.io
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - certificatesigningrequests
  matchConditions:
    - name: worker
      expression: request.userInfo.username.startsWith("system:node:") && object.spec.signerName == "kubernetes.io/kube-apiserver-client-kubelet" && has(params.data) && (request.userInfo.username.substring(12) in params.data || (has(request.userInfo.extra) && "authentication.kubernetes.io/credential-id" in request.userInfo.extra && request.userInfo.extra["authentication.kubernetes.io/credential-id"].exists(id, id.replace("X509SHA256=", "") in params.data)))
  variables:
    - name: meta
      expression: dyn(object.metadata)
  validations:
    - expression: object.spec.signerName == "kubernetes.io/kube-apiserver-client-kubelet"
      message: a join token may ask only for a kubelet client certificate
      reason: Forbidden
    - expression: (!has(variables.meta.labels) || size(variables.meta.labels) <= 0) && (!has(variables.meta.annotations) || size(variables.meta.annotations) <= 0) && (!has(variables.meta.finalizers) || size(variables.meta.finalizers) <= 0) && (!has(variables.meta.ownerReferences) || size(variables.meta.ownerReferences) <= 0)
      message: a kubelet's CSR may have no labels, annotations, finalizers or owners
      reason: Forbidden
    - expression: size(dyn(object.spec.request)) <= 16384 && (!has(variables.meta.name) || size(variables.meta.name) <= 253) && (!has(variables.meta.generateName) || size(variables.meta.generateName) <= 253) && (!has(variables.meta.managedFields) || size(variables.meta.managedFields) <= 1) && (!has(variables.meta.managedFields) || variables.meta.managedFields.all(entry, has(entry.fieldsV1) && size(entry.fieldsV1) <= 2 && entry.fieldsV1.all(part, size(part) <= 32 && size(entry.fieldsV1[part]) <= 8 && entry.fieldsV1[part].all(field, size(field) <= 32 && size(entry.fieldsV1[part][field]) == 0))))
      message: the CSR is larger than a kubelet's
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-renewals
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-renewals
  paramRef:
    namespace: kubejoin
    name: kubejoin-workers
    parameterNotFoundAction: Allow
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-renewals-2
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-renewals
  paramRef:
    namespace: kubejoin
    name: kubejoin-former-certificates
    parameterNotFoundAction: Allow
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-csr-clean-up
  labels:
    kubejoin.internal/installed: "true"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - certificates.k8s.io
        apiVersions:
          - v1
        operations:
          - DELETE
        resources:
          - certificatesigningrequests
  matchConditions:
    - name: service
      expression: request.userInfo.username == "system:serviceaccount:kubejoin:kubejoin"
  validations:
    - expression: has(oldObject.spec.groups) && "system:bootstrappers:kubejoin:pinned" in oldObject.spec.groups
      message: kubejoin may delete only the CSRs of its own join tokens
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-csr-clean-up
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-csr-clean-up
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-accepted-keys
  labels:
    kubejoin.internal/installed: "true"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - kubejoin.internal
        apiVersions:
          - v1alpha1
        operations:
          - CREATE
          - UPDATE
        resources:
          - joinmachines
  matchConditions:
    - name: not-the-service
      expression: request.userInfo.username != "system:serviceaccount:kubejoin:kubejoin"
  validations:
    - expression: '!has(object.spec.accepted) || (request.operation == "UPDATE" && has(object.spec.accepted) == has(oldObject.spec.accepted) && (!has(object.spec.accepted) || object.spec.accepted == oldObject.spec.accepted) && has(object.spec.tpmKey) == has(oldObject.spec.tpmKey) && (!has(object.spec.tpmKey) || object.spec.tpmKey == oldObject.spec.tpmKey) && has(object.spec.nodeName) == has(oldObject.spec.nodeName) && (!has(object.spec.nodeName) || object.spec.nodeName == oldObject.spec.nodeName) && has(object.spec.grant) == has(oldObject.spec.grant) && (!has(object.spec.grant) || object.spec.grant == oldObject.spec.grant)) || authorizer.group("kubejoin.internal").resource("nodejoins").subresource("approve").namespace("kubejoin").check("create").allowed()'
      message: spec.accepted skips manual approval. Setting it, or changing such an entry's key, name or grant, needs the right to create nodejoins/approve. Remove spec.accepted, and have an admin approve the machine
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-accepted-keys
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-accepted-keys
  validationActions:
    - Deny
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubejoin
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubejoin-admin
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubejoin-viewer
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - kubejoin.internal
    resources:
      - joingrants
      - nodejoins
      - jointokens
      - joinmachines
    verbs:
      - get
      - list
      - create
      - update
      - delete
  - apiGroups:
      - kubejoin.internal
    resources:
      - joinmachines
    verbs:
      - watch
  - apiGroups:
      - kubejoin.internal
    resources:
      - joingrants/status
    verbs:
      - update
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - get
      - list
      - create
      - delete
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - update
    resourceNames:
      - inventory
  - apiGroups:
      - ""
    resources:
      - secrets
      - events
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
    resourceNames:
      - kubejoin-state
      - kubejoin-evicted
      - kubejoin-ca
      - kubejoin-webhook
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - update
    resourceNames:
      - alert-join.failed
      - alert-join.waiting
      - alert-grant.expiring
      - alert-nodes.held
      - alert-doctor.failed
      - alert-node.joined
      - alert-node.retired
      - alert-node.evicted
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - update
    resourceNames:
      - kubejoin-state
      - kubejoin-evicted
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
      - patch
    resourceNames:
      - kubejoin-workers
      - kubejoin-former-certificates
      - kubejoin-refused-certificates
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
    resourceNames:
      - kubejoin
      - kube-root-ca.crt
  - apiGroups:
      - ""
    resources:
      - serviceaccounts/token
    verbs:
      - create
    resourceNames:
      - kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - create
      - delete
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
    resourceNames:
      - kubeadm-config
      - kubelet-config
      - kube-proxy
      - kubeconfig-in-cluster
  - apiGroups:
      - ""
    resources:
      - services
    verbs:
      - get
    resourceNames:
      - kube-dns
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin
  namespace: kubejoin-secrets
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin
  namespace: kubejoin-secrets
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin
  namespace: kube-node-lease
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - get
      - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin
  namespace: kube-node-lease
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin
  namespace: kube-public
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
    resourceNames:
      - cluster-info
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin
  namespace: kube-public
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin
  namespace: default
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - ""
    resources:
      - services
    verbs:
      - get
    resourceNames:
      - kubernetes
  - apiGroups:
      - discovery.k8s.io
    resources:
      - endpointslices
    verbs:
      - get
    resourceNames:
      - kubernetes
  - apiGroups:
      - discovery.k8s.io
    resources:
      - endpointslices
    verbs:
      - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin
  namespace: default
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubejoin
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - get
      - list
      - patch
      - delete
  - apiGroups:
      - certificates.k8s.io
    resources:
      - certificatesigningrequests
    verbs:
      - get
      - list
      - delete
  - apiGroups:
      - certificates.k8s.io
    resources:
      - certificatesigningrequests/approval
    verbs:
      - update
  - apiGroups:
      - certificates.k8s.io
    resources:
      - signers
    verbs:
      - approve
    resourceNames:
      - kubernetes.io/kube-apiserver-client-kubelet
  - apiGroups:
      - authentication.k8s.io
    resources:
      - tokenreviews
    verbs:
      - create
  - apiGroups:
      - authorization.k8s.io
    resources:
      - subjectaccessreviews
    verbs:
      - create
  - apiGroups:
      - networking.k8s.io
    resources:
      - servicecidrs
    verbs:
      - get
    resourceNames:
      - kubernetes
  - apiGroups:
      - admissionregistration.k8s.io
    resources:
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs:
      - get
  - apiGroups:
      - apiextensions.k8s.io
    resources:
      - customresourcedefinitions
    verbs:
      - get
    resourceNames:
      - joingrants.kubejoin.internal
      - nodejoins.kubejoin.internal
      - jointokens.kubejoin.internal
      - joinmachines.kubejoin.internal
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubejoin
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubejoin
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubejoin:pinned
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
      - ""
    resources:
      - nodes
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubejoin:pinned
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubejoin:pinned
subjects:
  - kind: Group
    name: system:bootstrappers:kubejoin:pinned
    apiGroup: rbac.authorization.k8s.io
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin:pinned
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
    resourceNames:
      - kubeadm-config
      - kubelet-config
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin:pinned
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin:pinned
subjects:
  - kind: Group
    name: system:bootstrappers:kubejoin:pinned
    apiGroup: rbac.authorization.k8s.io
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin-admin
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - kubejoin.internal
    resources:
      - joingrants
      - nodejoins
      - jointokens
      - joinmachines
      - diagnoses
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - kubejoin.internal
    resources:
      - joingrants
      - joinmachines
    verbs:
      - create
      - update
      - patch
      - delete
  - apiGroups:
      - kubejoin.internal
    resources:
      - jointokens
    verbs:
      - create
      - delete
  - apiGroups:
      - kubejoin.internal
    resources:
      - joingrants/pass
      - joingrants/rotate
      - joingrants/pause
      - joingrants/resume
      - joingrants/revoke
      - joingrants/inspect
      - nodejoins/approve
      - nodejoins/sweep
      - nodes/evict
      - nodes/readmit
      - nodes/replace
      - nodes/remove
      - nodes/adopt
      - clusters/freeze
      - clusters/thaw
      - keys/rotate
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin-admin
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin-admin
subjects:
  - kind: ServiceAccount
    name: kubejoin-admin
    namespace: kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin-viewer
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - kubejoin.internal
    resources:
      - joingrants
      - nodejoins
      - jointokens
      - joinmachines
      - diagnoses
    verbs:
      - get
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin-viewer
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin-viewer
subjects:
  - kind: ServiceAccount
    name: kubejoin-viewer
    namespace: kubejoin
