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
    # The last hour's answers beside those on held-out rows. Each distance is divided by the most that is tolerated:
    # a margin, and the sampling error of the two counts. So few rows on either side raise no alarm.
    - name: semcomp-drift
      rules:
        - record: semcomp:labels:increase1h
          expr: sum by (model, revision, label) (increase(semcomp_labels_total[1h]))
        - record: semcomp:held_out_labels:max
          expr: max by (model, revision, label) (semcomp_held_out_labels)
        - record: semcomp:labels:share1h
          expr: >-
            semcomp:labels:increase1h
            / ignoring (label) group_left sum without (label) (semcomp:labels:increase1h)
        - record: semcomp:held_out_labels:share
          expr: >-
            semcomp:held_out_labels:max
            / ignoring (label) group_left sum without (label) (semcomp:held_out_labels:max)
        - record: semcomp:confidence_bucket:increase1h
          expr: sum by (model, revision, le) (increase(semcomp_confidence_bucket[1h]))
        - record: semcomp:held_out_confidence_bucket:max
          expr: max by (model, revision, le) (semcomp_held_out_confidence_bucket)
        - record: semcomp:predictions:increase1h
          expr: sum by (model, revision) (increase(semcomp_predictions_total[1h]))
        - record: semcomp:held_out_predictions:max
          expr: max by (model, revision) (semcomp_held_out_predictions)
        # The total variation distance between the labels' shares.
        - record: semcomp:drift:ratio
          labels: {signal: labels}
          expr: >-
            sum without (label) (abs(semcomp:labels:share1h - semcomp:held_out_labels:share)) / 2
            / (0.15 + 0.5 * sum without (label) (sqrt((semcomp:labels:share1h + semcomp:held_out_labels:share) / 2))
            * sqrt(1 / sum without (label) (semcomp:labels:increase1h)
            + 1 / sum without (label) (semcomp:held_out_labels:max)))
        # The one-sided Kolmogorov-Smirnov statistic, for a fall in confidence.
        - record: semcomp:drift:ratio
          labels: {signal: confidence}
          expr: >-
            max without (le) (
            semcomp:confidence_bucket:increase1h
            / ignoring (le) group_left semcomp:confidence_bucket:increase1h{le="+Inf"}
            - semcomp:held_out_confidence_bucket:max
            / ignoring (le) group_left semcomp:held_out_confidence_bucket:max{le="+Inf"})
            / (0.1 + 1.5 * sqrt(1 / max without (le) (semcomp:confidence_bucket:increase1h)
            + 1 / max without (le) (semcomp:held_out_confidence_bucket:max)))
        # The rise in the share of unreadable texts. A threshold is the caller's choice, and confidence speaks for it.
        - record: semcomp:drift:ratio
          labels: {signal: abstentions}
          expr: >-
            (sum by (model, revision) (increase(semcomp_abstentions_total{kind="unreadable"}[1h]))
            / semcomp:predictions:increase1h
            - max by (model, revision) (semcomp_held_out_abstentions{kind="unreadable"})
            / semcomp:held_out_predictions:max)
            / (0.05 + 0.5 * sqrt(1 / semcomp:predictions:increase1h + 1 / semcomp:held_out_predictions:max))
        - alert: SemcompDrift
          expr: >-
            max by (model, signal)
            (semcomp:drift:ratio > 1 and on (model, revision) semcomp:predictions:increase1h >= 100)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.model }} has drifted from its held-out rows in {{ $labels.signal }}; check its recent texts."
