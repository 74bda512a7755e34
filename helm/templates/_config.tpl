{{- define "portico.config" -}}
{{- $drain := .Values.drain -}}
{{- $host := dig "listen" "host" "::" .Values.config -}}
{{- $own := dict
  "listen" (dict "host" $host "port" 8080)
  "admin" (dict "host" $host "port" 9090 "token" "${PORTICO_ADMIN_TOKEN}")
  "secret" "${PORTICO_SECRET}"
  "stateDir" "/var/lib/portico"
  "bounds" (dict "drainDelay" (printf "%ds" (int $drain.delaySeconds)) "drain" (printf "%ds" (int $drain.seconds)))
-}}
{{- mergeOverwrite $own (deepCopy .Values.config) | toYaml -}}
{{- end }}

{{- define "portico.mostReplicas" -}}
{{- ternary .Values.autoscaling.maxReplicas .Values.replicaCount .Values.autoscaling.enabled | int -}}
{{- end }}
