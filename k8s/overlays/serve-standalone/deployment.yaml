apiVersion: apps/v1
kind: Deployment
metadata:
  name: semcomp-standalone
spec:
  replicas: 2
  selector:
    matchLabels: &selector
      app.kubernetes.io/part-of: semcomp
      app.kubernetes.io/component: serve-standalone
  template:
    metadata:
      labels: *selector
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 90
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: semcomp
          image: semcomp:cpu
          # The model may be a URI, such as s3://my-bucket/runs/sst.
          command: [semcomp, serve, starter, --standalone, --host=0.0.0.0, --port=8000]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            # Compiled kernels and downloaded models, which outlast a restart of the container.
            - {name: home, mountPath: /home/semcomp}
            - {name: tmp, mountPath: /tmp}
          envFrom:
            - secretRef: {name: semcomp-store, optional: true}
          env:
            - name: SEMCOMP_API_KEY
              valueFrom:
                secretKeyRef: {name: semcomp-api, key: key}
          ports:
            - {name: serve, containerPort: 8000}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          startupProbe:
            httpGet: &health {path: /health, port: serve}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: *health
            periodSeconds: 5
            timeoutSeconds: 12
          livenessProbe:
            httpGet: *health
            timeoutSeconds: 12
            failureThreshold: 6
          lifecycle:
            # The Service stops sending requests before the server starts to refuse them.
            preStop:
              exec: {command: [sleep, "5"]}
---
apiVersion: v1
kind: Service
metadata:
  name: semcomp-standalone
spec:
  selector:
    app.kubernetes.io/part-of: semcomp
    app.kubernetes.io/component: serve-standalone
  ports:
    - {name: serve, port: 8000, targetPort: serve}
