# All of SNLI at the paper's sizes, on four GPUs. The head downloads the corpus and GloVe.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: semcomp
resources:
  - ../../base
  - ../../job
patches:
  - target: {kind: RayJob}
    patch: |
      - {op: replace, path: /metadata/name, value: semcomp-train-snli}
      - op: replace
        path: /spec/entrypoint
        value: >-
          semcomp run snli/bilstm-attention --preset paper --vectors glove --workers 4 --gpus-per-worker 1
          --set train.batch_size=512 --set train.epochs=20 --out s3://my-bucket/runs/snli --resume
      # Not under `images`, where `kustomize edit set image` would overwrite the tag.
      - {op: replace, path: /spec/rayClusterSpec/headGroupSpec/template/spec/containers/0/image, value: "semcomp:cuda"}
      - {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/containers/0/image, value: "semcomp:cuda"}
      - {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/0/groupName, value: gpu}
      - {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/0/replicas, value: 4}
      - {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/0/minReplicas, value: 4}
      - {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/0/maxReplicas, value: 4}
      - op: add
        path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      - op: replace
        path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/containers/0/resources
        value:
          requests: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
          limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
