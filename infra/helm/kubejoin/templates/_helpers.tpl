{{- define "kubejoin.selector" -}}
app.kubernetes.io/name: kubejoin
{{- end }}

{{- define "kubejoin.labels" -}}
{{ include "kubejoin.selector" . }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Not empty if the cluster has admission policies. */}}
{{- define "kubejoin.confined" -}}
{{- if not .Values.allowUnconfined -}}
  {{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version -}}
    {{- fail (printf "Kubernetes %s has no admission policies, so the service's rights would amount to cluster-admin. Upgrade to 1.30 or later, or accept that with allowUnconfined=true." .Capabilities.KubeVersion.Version) -}}
  {{- end -}}
{{- end -}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}true{{ end -}}
{{- end }}

{{- define "kubejoin.url" -}}
{{- $url := required "url is not set. Give the address that machines reach the service at, such as https://192.0.2.5:8443." .Values.url -}}
{{- regexReplaceAll "/+$" $url "" -}}
{{- end }}

{{/* The port that machines connect to. */}}
{{- define "kubejoin.port" -}}
{{- .Values.port | default (regexFind ":[0-9]+$" (urlParse .Values.url).host | trimPrefix ":") | default 443 -}}
{{- end }}

{{/* A cluster may have a range of NodePorts of its own, so a release that has one keeps it. */}}
{{- define "kubejoin.expose" -}}
{{- $port := include "kubejoin.port" . | int -}}
{{- if .Values.expose -}}
  {{- .Values.expose -}}
{{- else if or (lt $port 1024) (ge $port 30000) (eq (lookup "v1" "Service" "kubejoin" "kubejoin" | dig "spec" "type" "") "NodePort") -}}
  NodePort
{{- else -}}
  EachNode
{{- end -}}
{{- end }}

{{/* The earlierUrls setting, as `kubejoin install` would leave it. */}}
{{- define "kubejoin.earlierUrls" -}}
{{- $stored := lookup "v1" "ConfigMap" "kubejoin" "kubejoin" | dig "data" dict -}}
{{- $dropped := list "" (include "kubejoin.url" .) -}}
{{- range .Values.forgetUrls }}{{ $dropped = append $dropped (regexReplaceAll "/+$" . "") }}{{ end -}}
{{- $kept := list -}}
{{- range prepend (get $stored "earlierUrls" | default "[]" | fromJsonArray) $stored -}}
  {{- if not (has (get . "url") $dropped) -}}
    {{- $kept = append $kept (ternary (pick . "url" "urlCA") (pick . "url") (not (empty .urlCA))) -}}
    {{- $dropped = append $dropped .url -}}
  {{- end -}}
{{- end -}}
{{- if $kept }}{{ toJson $kept }}{{ end -}}
{{- end }}

{{/* The urlCA setting. Empty for public trust. */}}
{{- define "kubejoin.urlCA" -}}
{{- $issuesItsOwn := and .Values.serve (ne .Values.expose "Ingress") (not .Values.tlsSecret) -}}
{{- $given := .Values.urlCA | default (ternary "service" "public" $issuesItsOwn) -}}
{{- if and .Values.serve (ne $issuesItsOwn (eq $given "service")) -}}
  {{- fail "With this urlCA, machines would not trust the certificate that is served. Leave urlCA empty, or give a certificate with tlsSecret and its issuer's with --set-file urlCA=FILE." -}}
{{- else if eq $given "service" -}}
  service
{{- else if ne $given "public" -}}
  {{- /* Only the certificates: a key in the same file must not reach user-data. */ -}}
  {{- range regexFindAll "-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\\s]+-----END CERTIFICATE-----" $given -1 -}}
    {{- printf "%s\n" (replace "\r" "" .) -}}
  {{- else -}}
    {{- fail "urlCA must be service, public, or certificates in PEM. Give a file with --set-file urlCA=FILE." -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Not empty if RKE2's controller user is to be refused ServiceAccount tokens, which Windows Nodes need. */}}
{{- define "kubejoin.refusesRke2Tokens" -}}
{{- $isRke2 := or (eq (.Values.distribution | default "") "rke2") (and (not .Values.distribution) (contains "+rke2" .Capabilities.KubeVersion.GitVersion)) -}}
{{- $choice := .Values.settings.rke2ControllerTokens | default "" -}}
{{- if and $isRke2 (not $choice) -}}
  {{- $choice = "refuse" -}}
  {{- range (lookup "v1" "Node" "" "").items -}}
    {{- if eq (dig "metadata" "labels" "kubernetes.io/os" "" .) "windows" }}{{ $choice = "allow" }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- if and $isRke2 (eq $choice "refuse") }}true{{ end -}}
{{- end }}
