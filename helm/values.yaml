# No image is published. Build the Dockerfile, push it where your cluster can pull it, and name it here.
image:
  repository: portico
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one needs config.redis.
replicaCount: 1

# The gateway's portico.yaml. It lands in a ConfigMap, so write each secret as ${NAME} and put NAME in a Secret.
# The chart sets listen.port, admin, stateDir, bounds.drain and bounds.drainDelay.
config:
  # The Ingress and the HTTPRoute take their host name from this. The default suits `kubectl port-forward`.
  publicUrl: http://localhost:8080
  mcpServers: {}

# A Secret with the keys PORTICO_SECRET and PORTICO_ADMIN_TOKEN. Each of its keys becomes a variable.
# Without one the chart generates both, and keeps them across upgrades. Argo CD and `helm template` cannot: set this.
existingSecret: ""

# A Secret with the postgres:// URL of the history, such as the one that a PostgreSQL operator makes.
# Without one, embedded state keeps up to 512MiB of history on its volume (config.history.maxSize), and Redis none.
history:
  existingSecret: ""
  key: uri

# A stopping pod takes calls for delaySeconds more, while balancers notice. Then calls in flight get `seconds` to finish.
# The pod's grace period follows from the two.
drain:
  delaySeconds: 5
  seconds: 25

# The volume of embedded state, used when there is no config.redis. It must be a block device, not a network file system.
persistence:
  existingClaim: ""
  # Default: the cluster's default class.
  storageClass: ""
  size: 1Gi

# The Service of the public port. The admin port has one of its own, which is always a ClusterIP.
service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  # The Secret with the certificate. Leave it empty if the controller or a balancer in front of it has one.
  tlsSecret: ""
  # For ingress-nginx: streams are not buffered, and the gateway's own bounds decide sizes and deadlines.
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-buffer-size: 16k
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"

httpRoute:
  enabled: false
  # The Gateways to attach to, such as [{ name: public, namespace: gateways, sectionName: https }].
  parentRefs: []
  annotations: {}

networkPolicy:
  enabled: true
  # The peers that may reach the public port. Empty: any.
  publicFrom: []
  # The peers that may reach the admin port, such as Prometheus. Empty: none but the kubelet and `kubectl port-forward`.
  adminFrom: []
  # Egress rules. Empty: no limit. With any, all else but DNS is refused, so cover Redis, PostgreSQL, issuers and servers.
  egress: []

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # Percent of resources.requests.cpu.
  targetCPUUtilization: 70

# Made only when there can be several replicas.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# The chart adds each one's labelSelector.
topologySpreadConstraints:
  - { topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway }
  - { topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway }

# The memory limit covers the default bounds.bufferedBytes and bounds.cacheBytes. Stdio servers need more.
resources:
  requests: { cpu: 500m, memory: 256Mi }
  limits: { memory: 1Gi }

# For the Prometheus Operator. The labels are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap with the dashboard, labelled for Grafana's sidecar.
grafanaDashboard:
  enabled: false
  labels: { grafana_dashboard: "1" }

# A ConfigMap with more authorities to trust, in PEM. It becomes NODE_EXTRA_CA_CERTS.
caBundle:
  configMap: ""
  key: ca.crt

# The writable home folder, where npx installs stdio servers.
home:
  sizeLimit: 1Gi

extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

fullnameOverride: ""
serviceAccountName: ""
priorityClassName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
