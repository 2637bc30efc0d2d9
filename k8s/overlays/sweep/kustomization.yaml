apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: semcomp
resources:
  - ../../base
  - ../../job
patches:
  - target: {kind: RayJob}
    patch: |
      - {op: replace, path: /metadata/name, value: semcomp-sweep}
      - op: replace
        path: /spec/entrypoint
        value: semcomp sweep sst/tree-lstm --vectors glove --trials 24 --out s3://my-bucket/sweeps/sst --resume
