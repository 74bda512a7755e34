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
{{- $history := .Values.config.history -}}
{{- if .Values.history.existingSecret -}}
  {{- $_ := set $own "history" (dict "url" "${PORTICO_HISTORY_URL}") -}}
{{- else if and (not .Values.config.redis) (or (kindIs "invalid" $history) (and (kindIs "map" $history) (not $history.url))) -}}
  {{- /* The history must not fill the volume that it shares with the state. */ -}}
  {{- $_ := set $own "history" (dict "maxSize" "512MiB") -}}
{{- end -}}
{{- mergeOverwrite $own (deepCopy .Values.config) | toYaml -}}
{{- end }}

{{- define "portico.mostReplicas" -}}
{{- ternary .Values.autoscaling.maxReplicas .Values.replicaCount .Values.autoscaling.enabled | int -}}
{{- end }}
