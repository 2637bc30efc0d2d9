# Apart from the overlays, because it needs the Prometheus Operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: semcomp
labels:
  # By default, kube-prometheus-stack takes only the monitors and rules that bear the name of its Helm release.
  - pairs: {release: kube-prometheus-stack}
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
