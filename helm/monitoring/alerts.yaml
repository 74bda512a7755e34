# Prometheus reads this file as it is. The chart puts its release's own job in place of job="portico".
groups:
  - name: portico
    rules:
      - alert: PorticoDown
        expr: absent(up{job="portico"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica of the gateway answers.
          description: Read a replica's log. One that cannot reach Redis waits without opening its ports.

      - alert: PorticoReplicaDown
        expr: up{job="portico"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Replica {{ $labels.instance }} does not answer.
          description: Read its log, and see whether it ran out of memory.

      # These codes are the faults of the gateway or a server. Callers' mistakes, denials and tools' errors are left out.
      - alert: PorticoCallsFailing
        expr: |
          sum by (job, server) (rate(mcp_server_operation_duration_seconds_count{job="portico", error_type=~"-32603|-31503|-3100[1-6]"}[5m]))
            / sum by (job, server) (rate(mcp_server_operation_duration_seconds_count{job="portico"}[5m]))
            > 0.05
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the calls to {{ or $labels.server "the gateway" }} fail.'
          description: The errorKind of their audit records names the cause.

      # A tool may take as long as it needs. A host waits for lists before it can do anything.
      - alert: PorticoListsSlow
        expr: |
          histogram_quantile(0.95, sum by (job, server, le) (
            rate(mcp_client_operation_duration_seconds_bucket{job="portico", mcp_method_name=~".+/list"}[5m]))) > 2
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Server {{ $labels.server }} takes over 2 s to list what it offers.
          description: Merged endpoints wait for it, and leave it out when bounds.mergedList has passed.

      - alert: PorticoOverheadHigh
        expr: |
          histogram_quantile(0.95, sum by (job, instance, le) (rate(portico_overhead_seconds_bucket{job="portico"}[5m]))) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Replica {{ $labels.instance }} adds over 100 ms to one call in twenty.
          description: Look at its CPU and at Redis latency. Add replicas if it is short of CPU.

      - alert: PorticoServerDown
        expr: min by (job, server) (portico_server_up{job="portico"}) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Server {{ $labels.server }} cannot be reached.
          description: Run "portico check" beside a replica.

      - alert: PorticoIssuerDown
        expr: min by (job, issuer) (portico_auth_issuer_up{job="portico"}) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The keys of {{ $labels.issuer }} cannot be fetched.
          description: Tokens under a key that a replica has not yet seen cannot be checked.

      - alert: PorticoLimitReached
        expr: sum by (job, limit) (rate(portico_limit_refusals_total{job="portico", reason="rate_limited"}[5m])) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The limit {{ $labels.limit }} keeps refusing calls.
          description: Audit records with the errorKind rate_limited name the callers.

      - alert: PorticoStoreDown
        expr: portico_store_up{job="portico"} == 0 unless portico_store_full{job="portico"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Replica {{ $labels.instance }} cannot use its store.
          description: Sign-in, approvals and limits with long windows answer 503, and no new replica can start. Its log has the cause.

      - alert: PorticoStoreFull
        expr: portico_store_full{job="portico"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The store of replica {{ $labels.instance }} is out of memory or disk space.
          description: What needs it answers 503, as when it is down. Raise Redis's maxmemory, or free or grow the disk.

      - alert: PorticoStoreSlow
        expr: |
          histogram_quantile(0.99, sum by (job, le) (rate(portico_store_operation_duration_seconds_bucket{job="portico"}[5m]))) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The store takes over 100 ms for one operation in a hundred.
          description: A Redis command fails once it has taken bounds.storeCommand.

      - alert: PorticoConfigRejected
        expr: portico_config_last_reload_successful{job="portico"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Replica {{ $labels.instance }} rejected its config file.
          description: It runs on the old config and would not start again. Its log lists the problems.

      - alert: PorticoAuditRecordsLost
        expr: increase(portico_log_lines_dropped_total{job="portico"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: Replica {{ $labels.instance }} dropped log and audit lines.
          description: Whatever reads its stdout is too slow, or has gone.

      - alert: PorticoHistoryDown
        expr: portico_history_up{job="portico"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Replica {{ $labels.instance }} cannot write to the history.
          description: Calls are not affected, and records wait until history.buffer is full. Its log has the cause.

      - alert: PorticoHistoryRecordsLost
        expr: increase(portico_history_dropped_total{job="portico"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: Replica {{ $labels.instance }} dropped records from the history.
          description: Its database is down, full or too slow. The records are still on stdout.
