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
    - name: listed
      expression: 'request.userInfo.username.startsWith("system:node:") ? (((has(params.data) && request.userInfo.username.substring(12) in params.data) || (has(params.metadata.annotations) && "kubejoin.internal/names" in params.metadata.annotations && params.metadata.annotations["kubejoin.internal/names"].contains(" " + request.userInfo.username.substring(12) + " "))) || (has(request.userInfo.extra) && "authentication.kubernetes.io/credential-id" in request.userInfo.extra && request.userInfo.extra["authentication.kubernetes.io/credential-id"].exists(id, ((has(params.data) && id.replace("X509SHA256=", "") in params.data) || (has(params.metadata.annotations) && "kubejoin.internal/names" in params.metadata.annotations && params.metadata.annotations["kubejoin.internal/names"].contains(" " + id.replace("X509SHA256=", "") + " ")))))) : (request.resource.resource == "leases" && request.operation == "CREATE" && has(request.name) && request.name == "kubejoin-eviction-probe" && request.namespace == "kubejoin" && dyn(object).spec.holderIdentity.split(",").all(key, ((has(params.data) && key in params.data) || (has(params.metadata.annotations) && "kubejoin.internal/names" in params.metadata.annotations && params.metadata.annotations["kubejoin.internal/names"].contains(" " + key + " ")))))'
  validations:
    - expression: params.metadata.name != "kubejoin-evicted"
      message: "this node was evicted. Let it in again with: kubejoin node readmit NAME"
      reason: Forbidden
    - expression: params.metadata.name != "kubejoin-refused-certificates"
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
    - name: listed
      expression: 'request.userInfo.username.startsWith("system:node:") ? (((has(params.data) && request.userInfo.username.substring(12) in params.data) || (has(params.metadata.annotations) && "kubejoin.internal/names" in params.metadata.annotations && params.metadata.annotations["kubejoin.internal/names"].contains(" " + request.userInfo.username.substring(12) + " "))) || (has(request.userInfo.extra) && "authentication.kubernetes.io/credential-id" in request.userInfo.extra && request.userInfo.extra["authentication.kubernetes.io/credential-id"].exists(id, ((has(params.data) && id.replace("X509SHA256=", "") in params.data) || (has(params.metadata.annotations) && "kubejoin.internal/names" in params.metadata.annotations && params.metadata.annotations["kubejoin.internal/names"].contains(" " + id.replace("X509SHA256=", "") + " ")))))) : (request.resource.resource == "leases" && request.operation == "CREATE" && has(request.name) && request.name == "kubejoin-eviction-writes-probe" && request.namespace == "kubejoin" && dyn(object).spec.holderIdentity.split(",").all(key, ((has(params.data) && key in params.data) || (has(params.metadata.annotations) && "kubejoin.internal/names" in params.metadata.annotations && params.metadata.annotations["kubejoin.internal/names"].contains(" " + key + " ")))))'
  validations:
    - expression: params.metadata.name != "kubejoin-evicted"
      message: "this node was evicted. Let it in again with: kubejoin node readmit NAME"
      reason: Forbidden
    - expression: params.metadata.name != "kubejoin-refused-certificates"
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
      expression: request.userInfo.username.startsWith("system:node:") && !((!has(object.metadata.finalizers) || object.metadata.finalizers.all(one, oldObject != null && has(oldObject.metadata.finalizers) && one in oldObject.metadata.finalizers)) && (!has(object.metadata.labels) || ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/controlplane","node-role.kubernetes.io/etcd"].all(one, !(one in object.metadata.labels) || oldObject != null && has(oldObject.metadata.labels) && one in oldObject.metadata.labels))) && (((has(params.data) && request.userInfo.username.substring(12) in params.data) || (has(params.metadata.annotations) && "kubejoin.internal/names" in params.metadata.annotations && params.metadata.annotations["kubejoin.internal/names"].contains(" " + request.userInfo.username.substring(12) + " "))) || (has(request.userInfo.extra) && "authentication.kubernetes.io/credential-id" in request.userInfo.extra && request.userInfo.extra["authentication.kubernetes.io/credential-id"].exists(id, ((has(params.data) && id.replace("X509SHA256=", "") in params.data) || (has(params.metadata.annotations) && "kubejoin.internal/names" in params.metadata.annotations && params.metadata.annotations["kubejoin.internal/names"].contains(" " + id.replace("X509SHA256=", "") + " "))))))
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
  validations:
    - expression: object.spec.signerName == "kubernetes.io/kube-apiserver-client-kubelet"
      message: a join token may ask only for a kubelet client certificate
      reason: Forbidden
    - expression: (!has(dyn(object.metadata).labels) || size(dyn(object.metadata).labels) <= 0) && (!has(dyn(object.metadata).annotations) || size(dyn(object.metadata).annotations) <= 0) && (!has(dyn(object.metadata).finalizers) || size(dyn(object.metadata).finalizers) <= 0) && (!has(dyn(object.metadata).ownerReferences) || size(dyn(object.metadata).ownerReferences) <= 0)
      message: a kubelet's CSR may have no labels, annotations, finalizers or owners
      reason: Forbidden
    - expression: size(dyn(object.spec.request)) <= 16384 && (!has(dyn(object.metadata).name) || size(dyn(object.metadata).name) <= 253) && (!has(dyn(object.metadata).generateName) || size(dyn(object.metadata).generateName) <= 253) && (!has(dyn(object.metadata).managedFields) || size(dyn(object.metadata).managedFields) <= 1) && (!has(dyn(object.metadata).managedFields) || dyn(object.metadata).managedFields.all(entry, has(entry.fieldsV1) && size(entry.fieldsV1) <= 2 && entry.fieldsV1.all(part, size(part) <= 32 && size(entry.fieldsV1[part]) <= 8 && entry.fieldsV1[part].all(field, size(field) <= 32 && size(entry.fieldsV1[part][field]) == 0))))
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
      expression: request.userInfo.username.startsWith("system:node:") && object.spec.signerName == "kubernetes.io/kube-apiserver-client-kubelet" && !((object.spec.signerName == "kubernetes.io/kube-apiserver-client-kubelet") && ((!has(dyn(object.metadata).labels) || size(dyn(object.metadata).labels) <= 0) && (!has(dyn(object.metadata).annotations) || size(dyn(object.metadata).annotations) <= 0) && (!has(dyn(object.metadata).finalizers) || size(dyn(object.metadata).finalizers) <= 0) && (!has(dyn(object.metadata).ownerReferences) || size(dyn(object.metadata).ownerReferences) <= 0)) && (size(dyn(object.spec.request)) <= 16384 && (!has(dyn(object.metadata).name) || size(dyn(object.metadata).name) <= 253) && (!has(dyn(object.metadata).generateName) || size(dyn(object.metadata).generateName) <= 253) && (!has(dyn(object.metadata).managedFields) || size(dyn(object.metadata).managedFields) <= 1) && (!has(dyn(object.metadata).managedFields) || dyn(object.metadata).managedFields.all(entry, has(entry.fieldsV1) && size(entry.fieldsV1) <= 2 && entry.fieldsV1.all(part, size(part) <= 32 && size(entry.fieldsV1[part]) <= 8 && entry.fieldsV1[part].all(field, size(field) <= 32 && size(entry.fieldsV1[part][field]) == 0)))))) && (((has(params.data) && request.userInfo.username.substring(12) in params.data) || (has(params.metadata.annotations) && "kubejoin.internal/names" in params.metadata.annotations && params.metadata.annotations["kubejoin.internal/names"].contains(" " + request.userInfo.username.substring(12) + " "))) || (has(request.userInfo.extra) && "authentication.kubernetes.io/credential-id" in request.userInfo.extra && request.userInfo.extra["authentication.kubernetes.io/credential-id"].exists(id, ((has(params.data) && id.replace("X509SHA256=", "") in params.data) || (has(params.metadata.annotations) && "kubejoin.internal/names" in params.metadata.annotations && params.metadata.annotations["kubejoin.internal/names"].contains(" " + id.replace("X509SHA256=", "") + " "))))))
  validations:
    - expression: object.spec.signerName == "kubernetes.io/kube-apiserver-client-kubelet"
      message: a join token may ask only for a kubelet client certificate
      reason: Forbidden
    - expression: (!has(dyn(object.metadata).labels) || size(dyn(object.metadata).labels) <= 0) && (!has(dyn(object.metadata).annotations) || size(dyn(object.metadata).annotations) <= 0) && (!has(dyn(object.metadata).finalizers) || size(dyn(object.metadata).finalizers) <= 0) && (!has(dyn(object.metadata).ownerReferences) || size(dyn(object.metadata).ownerReferences) <= 0)
      message: a kubelet's CSR may have no labels, annotations, finalizers or owners
      reason: Forbidden
    - expression: size(dyn(object.spec.request)) <= 16384 && (!has(dyn(object.metadata).name) || size(dyn(object.metadata).name) <= 253) && (!has(dyn(object.metadata).generateName) || size(dyn(object.metadata).generateName) <= 253) && (!has(dyn(object.metadata).managedFields) || size(dyn(object.metadata).managedFields) <= 1) && (!has(dyn(object.metadata).managedFields) || dyn(object.metadata).managedFields.all(entry, has(entry.fieldsV1) && size(entry.fieldsV1) <= 2 && entry.fieldsV1.all(part, size(part) <= 32 && size(entry.fieldsV1[part]) <= 8 && entry.fieldsV1[part].all(field, size(field) <= 32 && size(entry.fieldsV1[part][field]) == 0))))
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
    - expression: '!has(object.spec.accepted) || (request.operation == "UPDATE" && has(object.spec.accepted) == has(oldObject.spec.accepted) && (!has(object.spec.accepted) || object.spec.accepted == oldObject.spec.accepted) && has(object.spec.tpmKey) == has(oldObject.spec.tpmKey) && (!has(object.spec.tpmKey) || object.spec.tpmKey == oldObject.spec.tpmKey) && has(object.spec.nodeName) == has(oldObject.spec.nodeName) && (!has(object.spec.nodeName) || object.spec.nodeName == oldObject.spec.nodeName) && has(object.spec.grant) == has(oldObject.spec.grant) && (!has(object.spec.grant) || object.spec.grant == oldObject.spec.grant)) || authorizer.group("kubejoin.internal").resource("nodejoins").subresource("approve").namespace("kubejoin").check("create").allowed() || authorizer.group("kubejoin.internal").resource("joingrants").subresource("nodes").namespace("kubejoin").name(object.spec.grant).check("create").allowed()'
      message: spec.accepted skips manual approval. Setting it, or changing such an entry's key, name or grant, needs the right to create that grant's joingrants/nodes, or nodejoins/approve. Remove spec.accepted, and have an admin approve the machine
      reason: Forbidden
    - expression: authorizer.group("kubejoin.internal").resource("joinmachines").namespace("kubejoin").name(object.spec.grant).check("create").allowed() || !authorizer.group("kubejoin.internal").resource("joinmachines").namespace("kubejoin").name(request.name).check("create").allowed()
      message: Writing to this grant's inventory needs create on joinmachines with the grant in resourceNames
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-secret-use-1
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
          - joingrants
  matchConditions:
    - name: not-the-service
      expression: request.userInfo.username != "system:serviceaccount:kubejoin:kubejoin" && !authorizer.group("kubejoin.internal").resource("grantsecrets").namespace("kubejoin").check("use").allowed()
  variables:
    - name: had
      expression: 'request.operation == "CREATE" ? [] : ((has(oldObject.spec.proxy) ? (has(oldObject.spec.proxy.passwordFrom) ? [oldObject.spec.proxy.passwordFrom.secretKeyRef] : []) : []) + (has(oldObject.spec.registries) ? oldObject.spec.registries.filter(one, has(one.passwordFrom)).map(one, one.passwordFrom.secretKeyRef) : []) + (has(oldObject.spec.files) ? oldObject.spec.files.filter(one, has(one.contentFrom)).map(one, one.contentFrom.secretKeyRef) : []) + (has(oldObject.spec.env) ? oldObject.spec.env.filter(one, has(one.valueFrom)).map(one, one.valueFrom.secretKeyRef) : []) + (has(oldObject.spec.serverTokenFrom) ? [oldObject.spec.serverTokenFrom.secretKeyRef] : [])).map(ref, ref.name + "/" + ref.key)'
    - name: added
      expression: '((has(object.spec.proxy) ? (has(object.spec.proxy.passwordFrom) ? [object.spec.proxy.passwordFrom.secretKeyRef] : []) : []) + (has(object.spec.registries) ? object.spec.registries.filter(one, has(one.passwordFrom)).map(one, one.passwordFrom.secretKeyRef) : []) + (has(object.spec.files) ? object.spec.files.filter(one, has(one.contentFrom)).map(one, one.contentFrom.secretKeyRef) : []) + (has(object.spec.env) ? object.spec.env.filter(one, has(one.valueFrom)).map(one, one.valueFrom.secretKeyRef) : []) + (has(object.spec.serverTokenFrom) ? [object.spec.serverTokenFrom.secretKeyRef] : [])).filter(ref, !(ref.name + "/" + ref.key in variables.had)).map(ref, string(ref.name))'
  validations:
    - expression: size(variables.added) <= 0 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[0]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[0] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 1 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[1]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[1] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 2 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[2]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[2] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 3 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[3]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[3] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 4 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[4]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[4] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 5 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[5]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[5] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 6 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[6]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[6] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 7 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[7]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[7] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 8 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[8]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[8] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 9 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[9]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[9] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 10 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[10]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[10] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 11 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[11]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[11] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 12 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[12]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[12] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 13 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[13]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[13] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 14 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[14]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[14] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 15 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[15]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[15] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 16 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[16]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[16] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 17 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[17]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[17] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 18 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[18]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[18] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 19 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[19]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[19] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 20 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[20]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[20] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 21 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[21]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[21] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 22 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[22]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[22] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 23 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[23]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[23] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 24 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[24]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[24] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 25 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[25]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[25] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 26 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[26]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[26] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 27 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[27]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[27] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-secret-use-1
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-secret-use-1
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-secret-use-2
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
          - joingrants
  matchConditions:
    - name: not-the-service
      expression: request.userInfo.username != "system:serviceaccount:kubejoin:kubejoin" && !authorizer.group("kubejoin.internal").resource("grantsecrets").namespace("kubejoin").check("use").allowed()
  variables:
    - name: had
      expression: 'request.operation == "CREATE" ? [] : ((has(oldObject.spec.proxy) ? (has(oldObject.spec.proxy.passwordFrom) ? [oldObject.spec.proxy.passwordFrom.secretKeyRef] : []) : []) + (has(oldObject.spec.registries) ? oldObject.spec.registries.filter(one, has(one.passwordFrom)).map(one, one.passwordFrom.secretKeyRef) : []) + (has(oldObject.spec.files) ? oldObject.spec.files.filter(one, has(one.contentFrom)).map(one, one.contentFrom.secretKeyRef) : []) + (has(oldObject.spec.env) ? oldObject.spec.env.filter(one, has(one.valueFrom)).map(one, one.valueFrom.secretKeyRef) : []) + (has(oldObject.spec.serverTokenFrom) ? [oldObject.spec.serverTokenFrom.secretKeyRef] : [])).map(ref, ref.name + "/" + ref.key)'
    - name: added
      expression: '((has(object.spec.proxy) ? (has(object.spec.proxy.passwordFrom) ? [object.spec.proxy.passwordFrom.secretKeyRef] : []) : []) + (has(object.spec.registries) ? object.spec.registries.filter(one, has(one.passwordFrom)).map(one, one.passwordFrom.secretKeyRef) : []) + (has(object.spec.files) ? object.spec.files.filter(one, has(one.contentFrom)).map(one, one.contentFrom.secretKeyRef) : []) + (has(object.spec.env) ? object.spec.env.filter(one, has(one.valueFrom)).map(one, one.valueFrom.secretKeyRef) : []) + (has(object.spec.serverTokenFrom) ? [object.spec.serverTokenFrom.secretKeyRef] : [])).filter(ref, !(ref.name + "/" + ref.key in variables.had)).map(ref, string(ref.name))'
  validations:
    - expression: size(variables.added) <= 28 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[28]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[28] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 29 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[29]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[29] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 30 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[30]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[30] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 31 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[31]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[31] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 32 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[32]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[32] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 33 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[33]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[33] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 34 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[34]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[34] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 35 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[35]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[35] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 36 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[36]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[36] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 37 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[37]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[37] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 38 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[38]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[38] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 39 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[39]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[39] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 40 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[40]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[40] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 41 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[41]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[41] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 42 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[42]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[42] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 43 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[43]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[43] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 44 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[44]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[44] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 45 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[45]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[45] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 46 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[46]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[46] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 47 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[47]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[47] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 48 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[48]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[48] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 49 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[49]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[49] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 50 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[50]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[50] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 51 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[51]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[51] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 52 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[52]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[52] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 53 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[53]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[53] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 54 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[54]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[54] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 55 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[55]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[55] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-secret-use-2
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-secret-use-2
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-secret-use-3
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
          - joingrants
  matchConditions:
    - name: not-the-service
      expression: request.userInfo.username != "system:serviceaccount:kubejoin:kubejoin" && !authorizer.group("kubejoin.internal").resource("grantsecrets").namespace("kubejoin").check("use").allowed()
  variables:
    - name: had
      expression: 'request.operation == "CREATE" ? [] : ((has(oldObject.spec.proxy) ? (has(oldObject.spec.proxy.passwordFrom) ? [oldObject.spec.proxy.passwordFrom.secretKeyRef] : []) : []) + (has(oldObject.spec.registries) ? oldObject.spec.registries.filter(one, has(one.passwordFrom)).map(one, one.passwordFrom.secretKeyRef) : []) + (has(oldObject.spec.files) ? oldObject.spec.files.filter(one, has(one.contentFrom)).map(one, one.contentFrom.secretKeyRef) : []) + (has(oldObject.spec.env) ? oldObject.spec.env.filter(one, has(one.valueFrom)).map(one, one.valueFrom.secretKeyRef) : []) + (has(oldObject.spec.serverTokenFrom) ? [oldObject.spec.serverTokenFrom.secretKeyRef] : [])).map(ref, ref.name + "/" + ref.key)'
    - name: added
      expression: '((has(object.spec.proxy) ? (has(object.spec.proxy.passwordFrom) ? [object.spec.proxy.passwordFrom.secretKeyRef] : []) : []) + (has(object.spec.registries) ? object.spec.registries.filter(one, has(one.passwordFrom)).map(one, one.passwordFrom.secretKeyRef) : []) + (has(object.spec.files) ? object.spec.files.filter(one, has(one.contentFrom)).map(one, one.contentFrom.secretKeyRef) : []) + (has(object.spec.env) ? object.spec.env.filter(one, has(one.valueFrom)).map(one, one.valueFrom.secretKeyRef) : []) + (has(object.spec.serverTokenFrom) ? [object.spec.serverTokenFrom.secretKeyRef] : [])).filter(ref, !(ref.name + "/" + ref.key in variables.had)).map(ref, string(ref.name))'
  validations:
    - expression: size(variables.added) <= 56 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[56]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[56] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 57 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[57]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[57] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 58 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[58]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[58] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 59 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[59]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[59] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 60 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[60]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[60] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 61 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[61]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[61] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 62 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[62]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[62] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 63 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[63]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[63] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 64 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[64]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[64] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 65 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[65]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[65] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 66 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[66]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[66] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 67 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[67]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[67] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 68 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[68]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[68] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 69 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[69]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[69] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 70 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[70]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[70] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 71 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[71]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[71] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 72 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[72]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[72] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 73 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[73]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[73] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 74 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[74]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[74] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 75 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[75]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[75] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 76 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[76]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[76] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 77 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[77]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[77] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 78 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[78]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[78] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 79 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[79]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[79] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 80 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[80]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[80] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
    - expression: size(variables.added) <= 81 || authorizer.group("").resource("secrets").namespace("kubejoin-secrets").name(variables.added[81]).check("use").allowed()
      message: Adding a reference to a Secret needs use on secrets with resourceNames [NAME] (API group "", namespace kubejoin-secrets)
      messageExpression: '"Adding a reference to a Secret needs use on secrets with resourceNames [" + variables.added[81] + "] (API group \"\", namespace kubejoin-secrets)"'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-secret-use-3
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-secret-use-3
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-trusted-labels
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
          - joingrants
          - joinmachines
  matchConditions:
    - name: not-the-service
      expression: request.userInfo.username != "system:serviceaccount:kubejoin:kubejoin"
  validations:
    - expression: '!has(object.spec.labels) || object.spec.labels.all(key, !key.matches("(^|[.])node-restriction[.]kubernetes[.]io/") || (request.operation == "UPDATE" && (request.resource.resource == "joingrants" || (dyn(object.spec).grant == dyn(oldObject.spec).grant && dyn(object.spec).nodeName == dyn(oldObject.spec).nodeName)) && has(oldObject.spec.labels) && key in oldObject.spec.labels && oldObject.spec.labels[key] == object.spec.labels[key])) || authorizer.group("kubejoin.internal").resource("trustedlabels").namespace("kubejoin").check("use").allowed()'
      message: Setting a label under node-restriction.kubernetes.io/ needs use on trustedlabels (API group kubejoin.internal, namespace kubejoin)
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubejoin-trusted-labels
  labels:
    kubejoin.internal/installed: "true"
spec:
  policyName: kubejoin-trusted-labels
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
      - kubejoin-sso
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
  - apiGroups:
      - rbac.authorization.k8s.io
    resources:
      - roles
      - rolebindings
    verbs:
      - list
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
  - apiGroups:
      - rbac.authorization.k8s.io
    resources:
      - roles
      - rolebindings
    verbs:
      - list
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
      - rbac.authorization.k8s.io
    resources:
      - clusterroles
    verbs:
      - list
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
      - list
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
      - joingrants/nodes
    verbs:
      - get
      - list
      - create
      - update
      - delete
  - apiGroups:
      - kubejoin.internal
    resources:
      - grantsecrets
      - trustedlabels
    verbs:
      - use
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
