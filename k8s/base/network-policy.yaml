# Ray's own ports run any code that reaches them with the token, so other namespaces get the HTTP port alone.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: semcomp
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/part-of: semcomp
  policyTypes: [Ingress]
  ingress:
    # Ray's nodes, and the pods that submit jobs.
    - from:
        - podSelector: {}
    # KubeRay's operator: the dashboard, and the proxies' health.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: ray-system
      ports:
        - port: 8265
        - port: 8000
    # Clients and Prometheus.
    - from:
        - namespaceSelector:
            matchLabels:
              semcomp/client: "true"
      ports:
        - port: 8000
