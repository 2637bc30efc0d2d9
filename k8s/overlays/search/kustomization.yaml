# The standalone servers, under a name of their own, over an index that a CronJob keeps up to date.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: semcomp
resources:
  - ../serve-standalone
  - cron-job.yaml
configMapGenerator:
  - name: semcomp-search
    literals:
      - SOURCE=s3://my-bucket/documents
      - INDEX=s3://my-bucket/index
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /metadata/name, value: semcomp-search}
      - {op: replace, path: /spec/selector/matchLabels/app.kubernetes.io~1component, value: search}
      - {op: replace, path: /spec/template/metadata/labels/app.kubernetes.io~1component, value: search}
      - {op: replace, path: /spec/template/spec/containers/0/command/2, value: $(INDEX)}
      - op: replace
        path: /spec/template/spec/containers/0/envFrom
        value: [{secretRef: {name: semcomp-store}}, {configMapRef: {name: semcomp-search}}]
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: "2", memory: 2Gi}, limits: {memory: 8Gi}}
      # /health fails while the store is out of reach, which no restart would mend.
      - {op: replace, path: /spec/template/spec/containers/0/livenessProbe/httpGet, value: {path: /metrics, port: serve}}
  - target: {kind: Service}
    patch: |
      - {op: replace, path: /metadata/name, value: semcomp-search}
      - {op: replace, path: /spec/selector/app.kubernetes.io~1component, value: search}
