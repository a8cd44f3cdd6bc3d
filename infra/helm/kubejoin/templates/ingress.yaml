{{- if and .Values.serve (eq .Values.expose "Ingress") }}
{{- $url := urlParse (include "kubejoin.url" .) }}
{{- if or $url.path (regexMatch "^[0-9.]+$|:" $url.hostname) }}
  {{- fail "An Ingress needs a url with a DNS name and no path, such as https://join.example.com." }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: kubejoin
  namespace: kubejoin
  labels: {{- include "kubejoin.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ toJson . }}
  {{- end }}
  tls:
    - hosts: [{{ lower $url.hostname | toJson }}]
      {{- with .Values.tlsSecret }}
      secretName: {{ toJson . }}
      {{- end }}
  rules:
    - host: {{ lower $url.hostname | toJson }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: kubejoin
                port:
                  name: api
{{- end }}
