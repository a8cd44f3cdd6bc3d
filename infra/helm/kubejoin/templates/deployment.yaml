{{- if .Values.serve }}
{{- $expose := include "kubejoin.expose" . }}
{{- $onEachNode := eq $expose "EachNode" }}
{{- $hostNetwork := has $expose (list "EachNode" "HostNetwork") }}
{{- $behindProxy := eq $expose "Ingress" }}
{{- $onHost := or $hostNetwork (eq $expose "HostPort") }}
{{- $mountsTls := and .Values.tlsSecret (not $behindProxy) }}
{{- $scheme := ternary "HTTP" "HTTPS" $behindProxy }}
{{- $port := ternary 8080 8443 $behindProxy }}
{{- if and (not $behindProxy) (urlParse (include "kubejoin.url" .)).path }}
  {{- fail "url has a path, and the pods serve at the root. Leave the path out." }}
{{- end }}
{{- if and $onEachNode (not .Values.controlPlaneOnly) (not .Values.nodeSelector) }}
  {{- fail "Every worker would run a pod, and so have the service's rights. Give a nodeSelector, or choose another expose." }}
{{- end }}
{{- if $hostNetwork }}
  {{- $port = include "kubejoin.port" . | int }}
  {{- if lt $port 1024 }}
    {{- fail "On the host's network, a pod that is not root cannot listen below port 1024. Put a higher port in url, or use expose=HostPort." }}
  {{- end }}
{{- end }}
{{- $image := required "image.repository is not set. Build the Dockerfile, push the image, and give its name." .Values.image.repository }}
apiVersion: apps/v1
kind: {{ ternary "DaemonSet" "Deployment" $onEachNode }}
metadata:
  name: kubejoin
  namespace: kubejoin
  labels: {{- include "kubejoin.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "kubejoin.selector" . | nindent 6 }}
  {{- if not $onEachNode }}
  replicas: {{ .Values.replicas }}
  strategy:
    # A new pod cannot start beside the one that holds the node's port.
    rollingUpdate:
      maxSurge: {{ ternary 0 1 $onHost }}
      maxUnavailable: {{ ternary 1 0 $onHost }}
  {{- end }}
  template:
    metadata:
      labels: {{- include "kubejoin.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "kubejoin.pod" . | nindent 6 }}
      hostNetwork: {{ $hostNetwork }}
      dnsPolicy: {{ .Values.dnsPolicy }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ toJson . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ toJson . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson (concat (.Values.tolerations | default list) (ternary (list (dict "key" "node.kubernetes.io/not-ready" "operator" "Exists")) list $onEachNode)) }}
      affinity:
        {{- if .Values.controlPlaneOnly }}
        nodeAffinity: {{ get (include "kubejoin.nodeAffinity" . | fromJson) (ternary "microk8s" "generic" (eq .Values.distribution "microk8s")) | toJson }}
        {{- end }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "kubejoin.selector" . | nindent 20 }}
      containers:
        - {{ include "kubejoin.container" $scheme | indent 10 | trim }}
          image: {{ printf "%s:%s" $image (.Values.image.tag | default .Chart.AppVersion) | toJson }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=:{{ $port }}
            {{- if and $hostNetwork (not .Values.port) }}
            - --every-port
            {{- end }}
            {{- if $behindProxy }}
            - --behind-proxy
            {{- range .Values.ingress.trustedProxies }}
            - {{ printf "--trusted-proxy=%s" . | toJson }}
            {{- end }}
            {{- end }}
            {{- if $mountsTls }}
            - --tls-cert=/etc/kubejoin/tls/tls.crt
            - --tls-key=/etc/kubejoin/tls/tls.key
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - --metrics-listen=:{{ .Values.metrics.port }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          env: {{ toJson .Values.env }}
          ports:
            - name: api
              containerPort: {{ $port }}
              {{- if $onHost }}
              hostPort: {{ include "kubejoin.port" . }}
              {{- end }}
            {{- if .Values.metrics.enabled }}
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
            {{- end }}
          resources: {{ toJson .Values.resources }}
          {{- if $mountsTls }}
          volumeMounts:
            - { name: tls, mountPath: /etc/kubejoin/tls, readOnly: true }
      volumes:
        - name: tls
          secret:
            secretName: {{ toJson .Values.tlsSecret }}
            defaultMode: 288 # 0440
          {{- end }}
{{- if not $onEachNode }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kubejoin
  namespace: kubejoin
  labels: {{- include "kubejoin.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "kubejoin.selector" . | nindent 6 }}
{{- end }}
{{- end }}
