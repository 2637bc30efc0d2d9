# What the overlays for jobs share. Each job has a cluster of its own, and a retry goes on from the store.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: semcomp
spec:
  entrypoint: semcomp list
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
        dashboard-host: 0.0.0.0
      template:
        metadata: &metadata
          labels:
            app.kubernetes.io/part-of: semcomp
        spec:
          securityContext: &pod-security
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            fsGroup: 1000
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: ray-head
              image: semcomp:cpu
              securityContext: &security
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              envFrom: &store
                - secretRef: {name: semcomp-store, optional: false}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
              resources:
                requests: {cpu: "2", memory: 6Gi}
                limits: {cpu: "2", memory: 6Gi}
              livenessProbe: &alive
                httpGet: {path: /api/healthz, port: 52365}
                initialDelaySeconds: 30
                timeoutSeconds: 5
                failureThreshold: 12
              readinessProbe: &ready
                httpGet: {path: /api/healthz, port: 52365}
                periodSeconds: 5
                timeoutSeconds: 5
    workerGroupSpecs:
      - groupName: cpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          metadata: *metadata
          spec:
            securityContext: *pod-security
            automountServiceAccountToken: false
            containers:
              - name: ray-worker
                image: semcomp:cpu
                securityContext: *security
                envFrom: *store
                resources:
                  requests: {cpu: "4", memory: 8Gi}
                  limits: {cpu: "4", memory: 8Gi}
                livenessProbe: *alive
                readinessProbe: *ready
