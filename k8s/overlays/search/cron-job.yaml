apiVersion: batch/v1
kind: CronJob
metadata:
  name: semcomp-index
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A run that is killed loses nothing, and the next goes on from the store.
      backoffLimit: 2
      template:
        metadata:
          labels:
            app.kubernetes.io/part-of: semcomp
            app.kubernetes.io/component: index
        spec:
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            fsGroup: 1000
            seccompProfile: {type: RuntimeDefault}
          automountServiceAccountToken: false
          volumes:
            - {name: home, emptyDir: {}}
            - {name: tmp, emptyDir: {}}
            # For the object store of the Ray that large work starts in this pod.
            - {name: shm, emptyDir: {medium: Memory}}
          containers:
            - name: semcomp
              image: semcomp:cpu
              command: [semcomp, index, $(SOURCE), $(INDEX)]
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                readOnlyRootFilesystem: true
              volumeMounts:
                - {name: home, mountPath: /home/semcomp}
                - {name: tmp, mountPath: /tmp}
                - {name: shm, mountPath: /dev/shm}
              envFrom:
                - secretRef: {name: semcomp-store}
                - configMapRef: {name: semcomp-search}
              resources:
                requests: {cpu: "4", memory: 8Gi}
                limits: {cpu: "4", memory: 8Gi}
