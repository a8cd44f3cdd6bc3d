{{/* Written by "npm run generate". Do not edit. */}}
{{- if ne .Release.Namespace "kubejoin" }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: kubejoin
  labels:
    kubejoin.internal/installed: "true"
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
