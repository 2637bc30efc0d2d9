apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: semcomp
resources:
  - ../../base
  - ../../job
patches:
  - target: {kind: RayJob}
    patch: |
      - {op: replace, path: /metadata/name, value: semcomp-train}
      - op: replace
        path: /spec/entrypoint
        value: semcomp run sst/tree-lstm --vectors glove --workers 2 --out s3://my-bucket/runs/sst --resume
