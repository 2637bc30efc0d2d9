apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: semcomp
resources:
  - ../../base
  - deployment.yaml
