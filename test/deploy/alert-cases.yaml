# Cases for "promtool test rules".
rule_files: [../../helm/monitoring/alerts.yaml]

tests:
  - name: callers' mistakes, slow tools and short blips wake nobody
    interval: 1m
    input_series:
      - series: up{job="portico", instance="a"}
        values: 1 1 0 1x30
      - series: mcp_server_operation_duration_seconds_count{job="portico", server="wiki"}
        values: 0+600x30
      - series: mcp_server_operation_duration_seconds_count{job="portico", server="wiki", error_type="-31002"}
        values: 0+6x30
      - series: mcp_server_operation_duration_seconds_count{job="portico", server="wiki", error_type="tool_error"}
        values: 0+600x30
      - series: mcp_server_operation_duration_seconds_count{job="portico", server="wiki", error_type="-31008"}
        values: 0+600x30
      - series: mcp_server_operation_duration_seconds_count{job="portico", error_type="-31401"}
        values: 0+600x30
      - series: mcp_client_operation_duration_seconds_bucket{job="portico", server="wiki", mcp_method_name="tools/call", le="5"}
        values: 0x30
      - series: mcp_client_operation_duration_seconds_bucket{job="portico", server="wiki", mcp_method_name="tools/call", le="+Inf"}
        values: 0+60x30
      - series: portico_overhead_seconds_bucket{job="portico", instance="a", le="0.001"}
        values: 0+99x30
      - series: portico_overhead_seconds_bucket{job="portico", instance="a", le="+Inf"}
        values: 0+100x30
      - series: portico_server_up{job="portico", server="wiki"}
        values: 1 0 0 1x30
      - series: portico_limit_refusals_total{job="portico", limit="daily", reason="rate_limited"}
        values: 0+6x30
      - series: portico_log_lines_dropped_total{job="portico", instance="a"}
        values: 7x30
    promql_expr_test:
      - expr: &firing sum by (alertname, instance, server) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 25m
        exp_samples: []

  - name: one replica goes, and then the other
    interval: 1m
    input_series:
      - series: up{job="portico", instance="a"}
        values: 0x30
      - series: up{job="portico", instance="b"}
        values: 1x9 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="PorticoReplicaDown", instance="a"}', value: 1 }
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - { labels: '{alertname="PorticoReplicaDown", instance="a"}', value: 1 }
          - { labels: '{alertname="PorticoDown"}', value: 1 }

  - name: there is no target at all
    interval: 1m
    input_series:
      - series: up{job="other"}
        values: 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - { labels: '{alertname="PorticoDown"}', value: 1 }

  - name: servers and issuers fail
    interval: 1m
    input_series:
      - series: up{job="portico", instance="a"}
        values: 1x30
      - series: mcp_server_operation_duration_seconds_count{job="portico", server="wiki"}
        values: 0+90x30
      - series: mcp_server_operation_duration_seconds_count{job="portico", server="wiki", error_type="-31002"}
        values: 0+10x30
      - series: mcp_server_operation_duration_seconds_count{job="portico", server="crm"}
        values: 0+9000x30
      - series: portico_server_up{job="portico", instance="a", server="old"}
        values: 0x30
      - series: portico_server_up{job="portico", instance="b", server="old"}
        values: 1x30
      - series: portico_auth_issuer_up{job="portico", issuer="https://login.example.com"}
        values: 0x30
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="PorticoServerDown", server="old"}', value: 1 }
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="PorticoServerDown", server="old"}', value: 1 }
          - { labels: '{alertname="PorticoCallsFailing", server="wiki"}', value: 1 }
          - { labels: '{alertname="PorticoIssuerDown"}', value: 1 }

  - name: lists, the gateway and the store are slow
    interval: 1m
    input_series:
      - series: up{job="portico", instance="a"}
        values: 1x30
      - series: mcp_client_operation_duration_seconds_bucket{job="portico", server="wiki", mcp_method_name="tools/list", le="2"}
        values: 0+5x30
      - series: mcp_client_operation_duration_seconds_bucket{job="portico", server="wiki", mcp_method_name="tools/list", le="5"}
        values: 0+10x30
      - series: mcp_client_operation_duration_seconds_bucket{job="portico", server="wiki", mcp_method_name="tools/list", le="+Inf"}
        values: 0+10x30
      - series: portico_overhead_seconds_bucket{job="portico", instance="a", le="0.1"}
        values: 0+90x30
      - series: portico_overhead_seconds_bucket{job="portico", instance="a", le="0.25"}
        values: 0+100x30
      - series: portico_overhead_seconds_bucket{job="portico", instance="a", le="+Inf"}
        values: 0+100x30
      - series: portico_store_operation_duration_seconds_bucket{job="portico", instance="a", le="0.1"}
        values: 0+90x30
      - series: portico_store_operation_duration_seconds_bucket{job="portico", instance="a", le="0.25"}
        values: 0+100x30
      - series: portico_store_operation_duration_seconds_bucket{job="portico", instance="a", le="+Inf"}
        values: 0+100x30
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="PorticoListsSlow", server="wiki"}', value: 1 }
          - { labels: '{alertname="PorticoOverheadHigh", instance="a"}', value: 1 }
          - { labels: '{alertname="PorticoStoreSlow"}', value: 1 }

  - name: a replica loses its store, its config and log lines, and a limit bites
    interval: 1m
    input_series:
      - series: up{job="portico", instance="a"}
        values: 1x30
      - series: portico_store_up{job="portico", instance="a"}
        values: 0x5 1x25
      - series: portico_store_up{job="portico", instance="b"}
        values: 0x5 1x25
      - series: portico_store_full{job="portico", instance="b"}
        values: 1x5 0x25
      - series: portico_config_last_reload_successful{job="portico", instance="a"}
        values: 0x30
      - series: portico_log_lines_dropped_total{job="portico", instance="a"}
        values: 0 0 40x28
      - series: portico_limit_refusals_total{job="portico", limit="daily", reason="rate_limited"}
        values: 0+120x30
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - { labels: '{alertname="PorticoStoreDown", instance="a"}', value: 1 }
          - { labels: '{alertname="PorticoStoreFull", instance="b"}', value: 1 }
          - { labels: '{alertname="PorticoAuditRecordsLost", instance="a"}', value: 1 }
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="PorticoConfigRejected", instance="a"}', value: 1 }
          - { labels: '{alertname="PorticoLimitReached"}', value: 1 }

  - name: the history's database stays down, and records are then dropped
    interval: 1m
    input_series:
      - series: up{job="portico", instance="a"}
        values: 1x30
      - series: portico_history_up{job="portico", instance="a"}
        values: 0x30
      - series: portico_history_dropped_total{job="portico", instance="a"}
        values: 0x9 100+100x20
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - { labels: '{alertname="PorticoHistoryDown", instance="a"}', value: 1 }
          - { labels: '{alertname="PorticoHistoryRecordsLost", instance="a"}', value: 1 }
