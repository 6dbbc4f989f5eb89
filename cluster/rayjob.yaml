# One sweep on a Ray cluster of its own. Needs KubeRay 1.6 or newer.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sdsp-runs
spec:
  accessModes: [ReadWriteOncePod]  # a new head waits until the old one has let go
  resources:
    requests: {storage: 20Gi}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sdsp
spec:
  # EDIT
  entrypoint: >-
    sdsp sweep movielens resources.gpus=0.25 --out /runs/movielens
    --tracking-uri https://mlflow.example.com
  backoffLimit: 3  # each retry is a new cluster, where the same command resumes from the claim
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}  # KubeRay makes the token and keeps it in a Secret
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 120}
    headGroupSpec:
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        metadata:
          annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 150
          securityContext: &user {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
          containers:
            - name: head
              image: &image registry.example.com/sdsp:latest  # EDIT
              env:
                # Time for a stopped job to close its MLflow runs; Ray's default is 3 seconds.
                - {name: RAY_JOB_STOP_WAIT_TIME_S, value: "120"}
              envFrom:
                - secretRef: {name: sdsp-mlflow}
              lifecycle:
                # Stop sdsp before Ray. After `ray job stop`, KubeRay would not retry.
                preStop:
                  exec:
                    command:
                      - bash
                      - -c
                      - pkill --oldest --exact sdsp; while pgrep --exact sdsp; do sleep 1; done
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {memory: 8Gi}
              volumeMounts:
                - {name: runs, mountPath: /runs}
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: sdsp-runs}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            securityContext: *user
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                resources:
                  limits: {cpu: "4", memory: 12Gi, nvidia.com/gpu: 1}
