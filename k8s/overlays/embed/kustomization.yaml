apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: semcomp
resources:
  - ../../base
  - ../../job
patches:
  - target: {kind: RayJob}
    patch: |
      - {op: replace, path: /metadata/name, value: semcomp-embed}
      - op: replace
        path: /spec/entrypoint
        value: semcomp embed s3://my-bucket/runs/sst s3://my-bucket/texts.parquet s3://my-bucket/vectors
