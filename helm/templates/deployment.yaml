{{- $embedded := not .Values.config.redis }}
{{- $selector := include "portico.selector" . | fromYaml }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "portico.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  {{- if $embedded }}
  # Embedded state admits one process, so the old pod must be gone first.
  strategy:
    type: Recreate
  {{- else }}
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  minReadySeconds: {{ .Values.drain.delaySeconds }}
  {{- end }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "portico.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        # A reload does not cover every section, and only a rollout tells `helm upgrade --wait` of a bad config.
        checksum/config: {{ include "portico.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      # After the drain, stdio servers are stopped and the log is written out.
      terminationGracePeriodSeconds: {{ add .Values.drain.delaySeconds .Values.drain.seconds 10 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        - {{- merge (deepCopy .) (dict "labelSelector" (dict "matchLabels" $selector)) | toYaml | nindent 10 }}
        {{- end }}
      {{- end }}
      containers:
        - name: portico
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          ports:
            - { name: http, containerPort: 8080 }
            - { name: admin, containerPort: 9090 }
          envFrom:
            - secretRef:
                name: {{ include "portico.secretName" . | quote }}
            {{- with .Values.extraEnvFrom }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - { name: HOME, value: /home/node }
            {{- with .Values.history.existingSecret }}
            - name: PORTICO_HISTORY_URL
              valueFrom:
                secretKeyRef: { name: {{ quote . }}, key: {{ quote $.Values.history.key }} }
            {{- end }}
            {{- if .Values.caBundle.configMap }}
            - { name: NODE_EXTRA_CA_CERTS, value: /etc/portico-ca/ca.crt }
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          # A replica opens its ports only when it has reached Redis.
          startupProbe:
            httpGet: { path: /healthz, port: admin }
            periodSeconds: 2
            failureThreshold: 150
          # On the serving port, since GKE's Ingress and Azure's Application Gateway copy this probe only from there.
          readinessProbe:
            httpGet: { path: /readyz, port: 8080, scheme: {{ if dig "listen" "tls" "" .Values.config }}HTTPS{{ else }}HTTP{{ end }} }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - { name: config, mountPath: /etc/portico, readOnly: true }
            - { name: home, mountPath: /home/node }
            - { name: tmp, mountPath: /tmp }
            {{- if $embedded }}
            - { name: state, mountPath: /var/lib/portico }
            {{- end }}
            {{- if .Values.caBundle.configMap }}
            - { name: ca-bundle, mountPath: /etc/portico-ca, readOnly: true }
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "portico.name" . }}
        - name: home
          emptyDir: {{- toYaml .Values.home | nindent 12 }}
        - name: tmp
          emptyDir: {}
        {{- if $embedded }}
        - name: state
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "portico.name" .) | quote }}
        {{- end }}
        {{- with .Values.caBundle.configMap }}
        - name: ca-bundle
          configMap:
            name: {{ quote . }}
            items:
              - key: {{ quote $.Values.caBundle.key }}
                path: ca.crt
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
