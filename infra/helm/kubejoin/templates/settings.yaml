{{- $distribution := .Values.distribution | default "generic" }}
{{- $known := get (include "kubejoin.settingKeys" . | fromJson) $distribution }}
{{- $settings := dict "url" (include "kubejoin.url" .) "urlCA" (include "kubejoin.urlCA" .) "earlierUrls" (include "kubejoin.earlierUrls" .) "nodeEndpoint" .Values.nodeEndpoint "distribution" .Values.distribution "allow" (.Values.allow | default list | uniq | sortAlpha | join ",") "reservedNames" (.Values.reservedNames | default list | join ",") }}
{{- range $key := include "kubejoin.ssoKeys" . | fromJsonArray }}
  {{- $_ := set $settings $key (get $.Values $key) }}
{{- end }}
{{- if and .Values.adminIssuer (not .Values.adminAudience) }}
  {{- fail "adminIssuer needs adminAudience: kubejoin's client id at that issuer." }}
{{- end }}
{{- range $key := list "adminUserPrefix" "adminGroupsPrefix" }}
  {{- if hasPrefix "system:" (get $.Values $key) }}
    {{- fail (printf "%s must not begin with system:. Choose another prefix, such as oidc:." $key) }}
  {{- end }}
{{- end }}
{{- if .Values.allowUnconfined }}
  {{- $_ := set $settings "allowUnconfined" "true" }}
{{- end }}
{{- if eq (toString .Values.console) "false" }}
  {{- $_ := set $settings "console" "off" }}
{{- end }}
{{- range $key, $value := .Values.settings }}
  {{- if not (has $key $known) }}
    {{- fail (printf "A %s cluster has no setting %s. Set distribution, or leave the setting out." $distribution $key) }}
  {{- end }}
  {{- $_ := set $settings $key $value }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubejoin
  namespace: kubejoin
  labels:
    kubejoin.internal/installed: "true"
data:
  {{- range $key, $value := $settings }}
  {{- if $value }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
  {{- end }}
  {{- /* A key that is left out would keep the value that `kubejoin install` gave it. */}}
  {{- range list "allow" "allowUnconfined" "adminIssuer" "urlCA" "earlierUrls" }}
  {{- if not (get $settings .) }}
  {{ . }}: ""
  {{- end }}
  {{- end }}
