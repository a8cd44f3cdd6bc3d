{{/* Written by "npm run generate". Do not edit. */}}
{{- if has "any-token-revocation" (.Values.allow | default list) }}
{{- if include "kubejoin.confined" . }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-tokens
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
          - UPDATE
          - DELETE
        resources:
          - secrets
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values:
            - kubejoin
  matchConditions:
    - name: service
      expression: request.userInfo.username == "system:serviceaccount:kubejoin:kubejoin"
  variables:
    - name: digits
      expression: object.data["expiration"].replace("=", "").split("").map(digit, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/".indexOf(digit))
    - name: expiry
      expression: '[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34].filter(i, i * 4 / 3 + 1 < size(variables.digits)).map(i, "+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ".charAt((variables.digits[i * 4 / 3] * 64 + variables.digits[i * 4 / 3 + 1]) / [16, 4, 1][i % 3] % 256 - 43)).join("")'
  validations:
    - expression: request.operation == "CREATE" || (request.operation == "DELETE" && ((((oldObject.type == "bootstrap.kubernetes.io/token" && has(oldObject.metadata.labels) && "app.kubernetes.io/managed-by" in oldObject.metadata.labels && oldObject.metadata.labels["app.kubernetes.io/managed-by"] == "kubejoin") || (oldObject.type == "bootstrap.kubernetes.io/token" && has(request.options.gracePeriodSeconds) && request.options.gracePeriodSeconds == 0))) || ((oldObject.metadata.name == "kubeadm-certs" || (has(oldObject.data) && "description" in oldObject.data && oldObject.data["description"] == "UHJveHkgZm9yIG1hbmFnaW5nIFRUTCBmb3IgdGhlIGt1YmVhZG0tY2VydHMgc2VjcmV0")) && authorizer.group("kubejoin.internal").resource("capabilities").namespace("kube-system").name("control-plane-joins").check("use").allowed())))
      message: kubejoin may delete only its own bootstrap tokens
      reason: Forbidden
    - expression: request.operation != "CREATE" || (object.type == "bootstrap.kubernetes.io/token" && has(object.metadata.labels) && "app.kubernetes.io/managed-by" in object.metadata.labels && object.metadata.labels["app.kubernetes.io/managed-by"] == "kubejoin" && object.metadata.name.matches("^bootstrap-token-[a-z0-9]{6}$"))
      message: kubejoin may create only bootstrap tokens with its own label
      reason: Forbidden
    - expression: request.operation != "CREATE" || (has(object.data) && (object.data.all(key, key in ["token-id","token-secret","expiration","description","usage-bootstrap-authentication","usage-bootstrap-signing","auth-extra-groups"]) || (object.data.all(key, key in ["token-id","token-secret","expiration","description","usage-bootstrap-authentication","usage-bootstrap-signing","auth-extra-groups","usage-bootstrap-controller-join","usage-controller-join"]) && authorizer.group("kubejoin.internal").resource("capabilities").namespace("kube-system").name("control-plane-joins").check("use").allowed())) && "expiration" in object.data && size(object.data["expiration"]) > 0)
      message: kubejoin's tokens must expire, and may only authenticate and sign
      reason: Forbidden
    - expression: request.operation != "CREATE" || (size(variables.digits) <= 47 && timestamp(variables.expiry) <= timestamp(dyn(object.metadata).creationTimestamp) + duration("25h"))
      message: kubejoin's tokens must expire within a day
      reason: Forbidden
    - expression: request.operation != "CREATE" || (!has(object.data) || !("auth-extra-groups" in object.data) || object.data["auth-extra-groups"] in ["c3lzdGVtOmJvb3RzdHJhcHBlcnM6a3ViZWpvaW46cGlubmVk","c3lzdGVtOmJvb3RzdHJhcHBlcnM6a3ViZWpvaW46cGlubmVkLHN5c3RlbTpib290c3RyYXBwZXJzOmt1YmVqb2luOmNvbnRyb2wtcGxhbmU=","c3lzdGVtOmJvb3RzdHJhcHBlcnM6azNzOmRlZmF1bHQtbm9kZS10b2tlbg==","c3lzdGVtOmJvb3RzdHJhcHBlcnM6cmtlMjpkZWZhdWx0LW5vZGUtdG9rZW4=","c3lzdGVtOmJvb3RzdHJhcHBlcnM6bm9kZXM=","c3lzdGVtOmJvb3RzdHJhcHBlcnM6a3ViZWFkbTpkZWZhdWx0LW5vZGUtdG9rZW4=","c3lzdGVtOmJvb3RzdHJhcHBlcnM6a3ViZWpvaW46Y2xhc3NpYw=="])
      message: kubejoin's tokens may be only in the groups that join nodes
      reason: Forbidden
{{- end }}
{{- end }}
{{- if not (has "any-token-revocation" (.Values.allow | default list)) }}
{{- if include "kubejoin.confined" . }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubejoin-tokens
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
          - UPDATE
          - DELETE
        resources:
          - secrets
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values:
            - kubejoin
  matchConditions:
    - name: service
      expression: request.userInfo.username == "system:serviceaccount:kubejoin:kubejoin"
  variables:
    - name: digits
      expression: object.data["expiration"].replace("=", "").split("").map(digit, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/".indexOf(digit))
    - name: expiry
      expression: '[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34].filter(i, i * 4 / 3 + 1 < size(variables.digits)).map(i, "+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ".charAt((variables.digits[i * 4 / 3] * 64 + variables.digits[i * 4 / 3 + 1]) / [16, 4, 1][i % 3] % 256 - 43)).join("")'
  validations:
    - expression: request.operation == "CREATE" || (request.operation == "DELETE" && ((oldObject.type == "bootstrap.kubernetes.io/token" && has(oldObject.metadata.labels) && "app.kubernetes.io/managed-by" in oldObject.metadata.labels && oldObject.metadata.labels["app.kubernetes.io/managed-by"] == "kubejoin") || ((oldObject.metadata.name == "kubeadm-certs" || (has(oldObject.data) && "description" in oldObject.data && oldObject.data["description"] == "UHJveHkgZm9yIG1hbmFnaW5nIFRUTCBmb3IgdGhlIGt1YmVhZG0tY2VydHMgc2VjcmV0")) && authorizer.group("kubejoin.internal").resource("capabilities").namespace("kube-system").name("control-plane-joins").check("use").allowed())))
      message: kubejoin may delete only its own bootstrap tokens
      reason: Forbidden
    - expression: request.operation != "CREATE" || (object.type == "bootstrap.kubernetes.io/token" && has(object.metadata.labels) && "app.kubernetes.io/managed-by" in object.metadata.labels && object.metadata.labels["app.kubernetes.io/managed-by"] == "kubejoin" && object.metadata.name.matches("^bootstrap-token-[a-z0-9]{6}$"))
      message: kubejoin may create only bootstrap tokens with its own label
      reason: Forbidden
    - expression: request.operation != "CREATE" || (has(object.data) && (object.data.all(key, key in ["token-id","token-secret","expiration","description","usage-bootstrap-authentication","usage-bootstrap-signing","auth-extra-groups"]) || (object.data.all(key, key in ["token-id","token-secret","expiration","description","usage-bootstrap-authentication","usage-bootstrap-signing","auth-extra-groups","usage-bootstrap-controller-join","usage-controller-join"]) && authorizer.group("kubejoin.internal").resource("capabilities").namespace("kube-system").name("control-plane-joins").check("use").allowed())) && "expiration" in object.data && size(object.data["expiration"]) > 0)
      message: kubejoin's tokens must expire, and may only authenticate and sign
      reason: Forbidden
    - expression: request.operation != "CREATE" || (size(variables.digits) <= 47 && timestamp(variables.expiry) <= timestamp(dyn(object.metadata).creationTimestamp) + duration("25h"))
      message: kubejoin's tokens must expire within a day
      reason: Forbidden
    - expression: request.operation != "CREATE" || (!has(object.data) || !("auth-extra-groups" in object.data) || object.data["auth-extra-groups"] in ["c3lzdGVtOmJvb3RzdHJhcHBlcnM6a3ViZWpvaW46cGlubmVk","c3lzdGVtOmJvb3RzdHJhcHBlcnM6a3ViZWpvaW46cGlubmVkLHN5c3RlbTpib290c3RyYXBwZXJzOmt1YmVqb2luOmNvbnRyb2wtcGxhbmU=","c3lzdGVtOmJvb3RzdHJhcHBlcnM6azNzOmRlZmF1bHQtbm9kZS10b2tlbg==","c3lzdGVtOmJvb3RzdHJhcHBlcnM6cmtlMjpkZWZhdWx0LW5vZGUtdG9rZW4=","c3lzdGVtOmJvb3RzdHJhcHBlcnM6bm9kZXM=","c3lzdGVtOmJvb3RzdHJhcHBlcnM6a3ViZWFkbTpkZWZhdWx0LW5vZGUtdG9rZW4=","c3lzdGVtOmJvb3RzdHJhcHBlcnM6a3ViZWpvaW46Y2xhc3NpYw=="])
      message: kubejoin's tokens may be only in the groups that join nodes
      reason: Forbidden
{{- end }}
{{- end }}
{{- if has "control-plane-joins" (.Values.allow | default list) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin-control-plane-joins
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - kubejoin.internal
    resources:
      - capabilities
    verbs:
      - use
    resourceNames:
      - control-plane-joins
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
    resourceNames:
      - kubeadm-certs
  - apiGroups:
      - rbac.authorization.k8s.io
    resources:
      - rolebindings
    verbs:
      - delete
    resourceNames:
      - kubeadm:kubeadm-certs
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin-control-plane-joins
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin-control-plane-joins
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin-control-plane-joins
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
      - get
      - update
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin-control-plane-joins
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin-control-plane-joins
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin:control-plane
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
    resourceNames:
      - kubeadm-certs
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubejoin:control-plane
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubejoin:control-plane
subjects:
  - kind: Group
    name: system:bootstrappers:kubejoin:control-plane
    apiGroup: rbac.authorization.k8s.io
{{- end }}
{{- if not (has "control-plane-joins" (.Values.allow | default list)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin-control-plane-joins
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin-control-plane-joins
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubejoin:control-plane
  namespace: kube-system
  labels:
    kubejoin.internal/installed: "true"
rules: []
{{- end }}
{{- if has "serving-certificates" (.Values.allow | default list) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubejoin-serving-certificates
  labels:
    kubejoin.internal/installed: "true"
rules:
  - apiGroups:
      - certificates.k8s.io
    resources:
      - signers
    verbs:
      - approve
    resourceNames:
      - kubernetes.io/kubelet-serving
  - apiGroups:
      - ""
    resources:
      - services
    verbs:
      - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubejoin-serving-certificates
  labels:
    kubejoin.internal/installed: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubejoin-serving-certificates
subjects:
  - kind: ServiceAccount
    name: kubejoin
    namespace: kubejoin
{{- end }}
{{- if not (has "serving-certificates" (.Values.allow | default list)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubejoin-serving-certificates
  labels:
    kubejoin.internal/installed: "true"
rules: []
{{- end }}
