# Apart from the overlays, because it needs the Prometheus Operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: semcomp
resources:
  - pod-monitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: semcomp-dashboard
    files: [dashboard.json]
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
