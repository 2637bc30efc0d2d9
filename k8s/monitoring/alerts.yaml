# Without the operator, what lies under `spec` is a rule file for Prometheus.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: semcomp
spec:
  groups:
    - name: semcomp
      rules:
        - alert: SemcompMissing
          expr: absent(semcomp_model_up)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No semcomp server is being scraped.
        - alert: SemcompModelDown
          expr: max by (model) (semcomp_model_up) == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.model }} does not answer."
        - alert: SemcompFailing
          expr: >-
            sum by (model) (rate(semcomp_requests_total{status=~"5.."}[5m]))
            / sum by (model) (rate(semcomp_requests_total[5m])) > 0.01
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "Over 1% of the requests for {{ $labels.model }} fail."
        - alert: SemcompQueueFull
          expr: sum by (model) (rate(semcomp_errors_total{code="queue_full"}[5m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.model }} turns requests away; raise its max_replicas."
        - alert: SemcompSlow
          expr: histogram_quantile(0.99, sum by (model, le) (rate(semcomp_request_seconds_bucket[5m]))) > 1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "One request in a hundred for {{ $labels.model }} takes over a second."
