# Any pod of the RayService gives the whole service's series, so only the head is scraped.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: semcomp
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: serve
      ray.io/node-type: head
  podMetricsEndpoints:
    - port: serve
      path: /metrics
      interval: 15s
---
# A standalone pod gives its own series alone, so each is scraped.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: semcomp-standalone
spec:
  selector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [serve-standalone, search]}
  podMetricsEndpoints:
    - port: serve
      path: /metrics
      interval: 15s
