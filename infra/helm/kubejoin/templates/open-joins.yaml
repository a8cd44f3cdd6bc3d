{{- /* Ending a control-plane join takes the rights that this upgrade would remove, so the join has to end first. */}}
{{- if not (has "control-plane-joins" (.Values.allow | default list)) }}
  {{- $id := lookup "coordination.k8s.io/v1" "Lease" "kubejoin" "control-plane" | dig "metadata" "labels" "kubejoin.internal/join" "" }}
  {{- if $id }}
    {{- $join := lookup "kubejoin.internal/v1alpha1" "NodeJoin" "kubejoin" $id }}
    {{- if eq (dig "metadata" "labels" "kubejoin.internal/standing" "" $join) "token" }}
      {{- fail (printf "%s is joining the control plane, so control-plane-joins cannot be taken back yet. Wait for it, or end its join with: kubejoin grant pause %s" $join.spec.nodeName $join.spec.grant) }}
    {{- end }}
  {{- end }}
{{- end }}
