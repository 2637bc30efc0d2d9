apiVersion: v1
kind: Namespace
metadata:
  name: semcomp
  labels:
    pod-security.kubernetes.io/enforce: baseline
