# Sends one plan's load from several pods. It reads the plan and the time to start from a
# ConfigMap named overload, and each pod ends its log with its history. See docs/ci.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: overload
spec:
  completionMode: Indexed
  # These two and SHARDS below are one number: every shard must run at the same time.
  completions: 3
  parallelism: 3
  # A shard that ran again would start late, and its load would belong to no run.
  # The limit is for each shard, so that one that fails leaves the others to finish.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 3600 # the wait for the start, and the plan
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        app.kubernetes.io/name: overload
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: overload
      containers:
        - name: overload
          image: registry.example/overload:latest # built from the Dockerfile
          workingDir: /reports
          command: [sh, -c]
          args:
            # Kubernetes counts from 0, and shards from 1. The shell passes on a request to stop.
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              overload run /plan/plan.yaml --shard "$shard/$SHARDS" --start-at "$START_AT" --history shard.history &
              trap 'kill $!; wait $!' TERM
              wait $!
              status=$?
              cat shard.history
              exit $status
          env:
            - name: SHARDS
              value: "3"
            - name: START_AT
              valueFrom:
                configMapKeyRef: {name: overload, key: start-at}
          resources:
            # No limit on CPU: throttling would stall the load.
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: plan, mountPath: /plan, readOnly: true}
            - {name: reports, mountPath: /reports}
      volumes:
        - name: plan
          configMap: {name: overload}
        - name: reports
          emptyDir: {}
