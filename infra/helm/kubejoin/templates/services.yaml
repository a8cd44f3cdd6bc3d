{{- if .Values.serve }}
{{- $expose := include "kubejoin.expose" . }}
{{- $isOutside := has $expose (list "NodePort" "LoadBalancer") }}
{{- if and (eq $expose "NodePort") (lt (include "kubejoin.port" . | int) 1024) }}
  {{- fail "A NodePort is usually from 30000 to 32767. Put one in url, such as https://192.0.2.10:30443, set port, or choose another expose." }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: kubejoin
  namespace: kubejoin
  labels: {{- include "kubejoin.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ ternary $expose "ClusterIP" $isOutside }}
  {{- if $isOutside }}
  externalTrafficPolicy: {{ .Values.service.externalTrafficPolicy }}
  {{- end }}
  selector: {{- include "kubejoin.selector" . | nindent 4 }}
  ports:
    - name: api
      targetPort: api
      port: {{ ternary 80 (include "kubejoin.port" .) (eq $expose "Ingress") }}
      {{- if eq $expose "NodePort" }}
      nodePort: {{ include "kubejoin.port" . }}
      {{- end }}
{{- if .Values.metrics.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: kubejoin-metrics
  namespace: kubejoin
  labels: {{- include "kubejoin.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "kubejoin.selector" . | nindent 4 }}
  ports:
    - { name: metrics, targetPort: metrics, port: {{ .Values.metrics.port }} }
{{- end }}
{{- end }}
