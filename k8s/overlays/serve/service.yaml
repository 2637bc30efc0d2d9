apiVersion: ray.io/v1
kind: RayService
metadata:
  name: semcomp
spec:
  serveConfigV2: |
    http_options: {host: 0.0.0.0, port: 8000, request_timeout_s: 70}
    logging_config: {log_level: WARNING, enable_access_log: false}
    applications:
      - name: semcomp
        import_path: semcomp_serving.app:build
        route_prefix: /
        args:
          gateways: 2
          models:
            # Or a URI, such as s3://my-bucket/runs/sst.
            - {name: starter, path: starter, cpus: 1, min_replicas: 2, max_replicas: 16}
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 300
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
        dashboard-host: 0.0.0.0
      template:
        metadata: &metadata
          labels:
            app.kubernetes.io/part-of: semcomp
            app.kubernetes.io/component: serve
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
                - secretRef: {name: semcomp-store, optional: true}
              env: &env
                - name: SEMCOMP_API_KEY
                  valueFrom:
                    secretKeyRef: {name: semcomp-api, key: key}
                - {name: RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH, value: semcomp_serving.middleware.middleware}
                - {name: RAY_SERVE_PROXY_PREFER_LOCAL_NODE_ROUTING, value: "0"}
                - {name: RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD, value: "0"}
                - {name: RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP, value: "0"}
                - {name: RAY_SERVE_FREEZE_GC_ON_STARTUP, value: "1"}
                - {name: RAY_SERVE_USE_GRPC_BY_DEFAULT, value: "1"}
                - {name: RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH, value: "268435456"}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources:
                requests: {cpu: "2", memory: 6Gi}
                limits: {cpu: "2", memory: 6Gi}
              livenessProbe: &alive
                httpGet: {path: /api/healthz, port: 52365}
                initialDelaySeconds: 30
                timeoutSeconds: 5
                failureThreshold: 12
              readinessProbe:
                httpGet: {path: /api/healthz, port: 52365}
                periodSeconds: 5
                timeoutSeconds: 5
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 4
        rayStartParams: {}
        template:
          metadata: *metadata
          spec:
            securityContext: *pod-security
            automountServiceAccountToken: false
            terminationGracePeriodSeconds: 90
            containers:
              - name: ray-worker
                image: semcomp:cpu
                securityContext: *security
                envFrom: *store
                env: *env
                ports:
                  - {name: serve, containerPort: 8000}
                resources:
                  requests: {cpu: "4", memory: 6Gi}
                  limits: {cpu: "4", memory: 6Gi}
                livenessProbe: *alive
                readinessProbe:
                  httpGet: {path: /-/healthz, port: serve}
                  periodSeconds: 5
                  timeoutSeconds: 5
                  failureThreshold: 1
