{{- /* Combinations that would install, and then not work or leak. This file renders nothing. */ -}}
{{- $config := .Values.config }}

{{- if and (gt (include "portico.mostReplicas" . | int) 1) (not $config.redis) }}
  {{- fail "More than one replica needs config.redis, because embedded state serves one process. Set it, or use replicaCount: 1 without autoscaling." }}
{{- end }}

{{- with .Values.autoscaling }}
  {{- if and .enabled (gt (int .minReplicas) (int .maxReplicas)) }}
    {{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas." }}
  {{- end }}
  {{- if and .enabled (not (dig "resources" "requests" "cpu" "" $.Values.AsMap)) }}
    {{- fail "autoscaling needs resources.requests.cpu, since its target is a share of that." }}
  {{- end }}
{{- end }}

{{- if omit (get $config "admin" | default dict) "access" }}
  {{- fail "config.admin is set by the chart, except for its access. Remove the rest." }}
{{- end }}
{{- if hasKey $config "stateDir" }}
  {{- fail "config.stateDir is set by the chart. Remove it." }}
{{- end }}
{{- if pick ($config.listen | default dict) "port" }}
  {{- fail "config.listen.port is set by the chart. Use service.port." }}
{{- end }}
{{- if not (has (dig "listen" "host" "::" $config) (list "::" "0.0.0.0")) }}
  {{- fail "config.listen.host must be \"::\" (the default, for IPv4 and IPv6) or 0.0.0.0, or the pod cannot be reached." }}
{{- end }}
{{- if pick ($config.bounds | default dict) "drain" "drainDelay" }}
  {{- fail "Use drain.seconds and drain.delaySeconds in place of config.bounds.drain and drainDelay, so that the pod's grace period follows." }}
{{- end }}

{{- range $secret := ternary $config.secret (list $config.secret) (kindIs "slice" $config.secret) | compact }}
  {{- if not (regexMatch `^\$\{(\w+|file:[^{}]+)\}$` (toString $secret)) }}
    {{- fail "config.secret would be readable in a ConfigMap. Put it in existingSecret, and write only ${NAME} or ${file:PATH} here." }}
  {{- end }}
{{- end }}
{{- if regexMatch `"password":"?[^$"]|://[^:/@"]*:[^$@"][^@"]*@` (toJson $config.redis) }}
  {{- fail "The password in config.redis would be readable in a ConfigMap. Put it in a Secret, and write password: ${REDIS_PASSWORD}." }}
{{- end }}
{{- if regexMatch `://[^:/@"]*:[^$@"][^@"]*@|password=[^$]` (toJson $config.history) }}
  {{- fail "The password in config.history would be readable in a ConfigMap. Put the URL in a Secret, and name it in history.existingSecret." }}
{{- end }}
{{- if and .Values.history.existingSecret (hasKey $config "history") (or (not (kindIs "map" $config.history)) $config.history.url) }}
  {{- fail "With history.existingSecret, config.history may hold only settings such as keepCalls." }}
{{- end }}

{{- if or .Values.ingress.enabled .Values.httpRoute.enabled }}
  {{- if not (regexMatch `^https://[^/]+/?$` $config.publicUrl) }}
    {{- fail "An Ingress or HTTPRoute needs config.publicUrl to be https:// and a host name with no path, such as https://mcp.example.com." }}
  {{- end }}
  {{- if dig "listen" "tls" "" $config }}
    {{- fail "An Ingress or HTTPRoute ends TLS itself and speaks HTTP to the pods. Remove config.listen.tls." }}
  {{- end }}
{{- end }}
{{- if and .Values.httpRoute.enabled (not .Values.httpRoute.parentRefs) }}
  {{- fail "httpRoute needs httpRoute.parentRefs, the Gateways to attach to." }}
{{- end }}

{{- if and .Values.serviceMonitor.enabled .Values.networkPolicy.enabled (not .Values.networkPolicy.adminFrom) }}
  {{- fail "The NetworkPolicy would keep Prometheus from the admin port. Name it in networkPolicy.adminFrom." }}
{{- end }}
{{- if and .Values.prometheusRule.enabled (not .Values.serviceMonitor.enabled) }}
  {{- fail "prometheusRule needs serviceMonitor.enabled, which gives the job label that the alerts select." }}
{{- end }}
