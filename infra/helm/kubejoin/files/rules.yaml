# Alerts on kubejoin's metrics. The chart wraps this file in a PrometheusRule, and a plain Prometheus can load it as it is.
groups:
  - name: kubejoin
    rules:
      - alert: KubejoinJoinsFailing
        # increase() misses the first failure, which creates the series. The second half finds series that are new.
        expr: |
          sum by (cluster, grant) (increase(kubejoin_joins_total{state=~"failed|expired"}[15m])) > 0
          or
          sum by (cluster, grant) (
            kubejoin_joins_total{state=~"failed|expired"} unless kubejoin_joins_total offset 15m
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: Machines of grant {{ $labels.grant }} are failing to join.
          description: "See why with: kubejoin join list --failed --grant {{ $labels.grant }}"
      - alert: KubejoinGrantExpiring
        expr: min by (cluster, grant) (kubejoin_grant_expiry_timestamp_seconds) - time() < 7 * 86400 > 0
        labels:
          severity: warning
        annotations:
          summary: Grant {{ $labels.grant }} expires within 7 days.
          description: "Move its expiresAt in the file or module that applies it. If none does, run: kubejoin grant edit {{ $labels.grant }} --ttl 30d"
      - alert: KubejoinGrantExpired
        expr: min by (cluster, grant) (kubejoin_grant_expiry_timestamp_seconds) <= time()
        labels:
          severity: warning
        annotations:
          summary: Grant {{ $labels.grant }} has expired, so its user-data joins no machine.
          description: "Delete it, or move its expiresAt in the file or module that applies it. If none does, run: kubejoin grant edit {{ $labels.grant }} --ttl 30d"
      - alert: KubejoinGrantFull
        expr: max by (cluster, grant) (kubejoin_grant_free_places) == 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: Grant {{ $labels.grant }} has no place for another machine.
          description: Raise its maxNodes, or remove the nodes of machines that have gone.
      - alert: KubejoinSweepStalled
        expr: time() - max by (cluster) (kubejoin_last_sweep_timestamp_seconds) > 1800
        labels:
          severity: warning
        annotations:
          summary: kubejoin has not finished a clean-up for 30 minutes.
          description: "Look for failed sweeps in its log, and run: kubejoin doctor"
      - alert: KubejoinCertificateExpiring
        expr: min(kubejoin_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        labels:
          severity: critical
        annotations:
          summary: kubejoin's TLS certificate expires within 7 days.
          description: "Machines cannot join after that. Run: kubejoin doctor"
      - alert: KubejoinDown
        expr: absent(kubejoin_requests_in_flight)
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Prometheus has not reached any instance of kubejoin for 10 minutes.
          description: New machines may be unable to join. Check the service, and that it is scraped.
