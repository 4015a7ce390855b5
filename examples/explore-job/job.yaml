# An exploration in four shards. It has not been run on a cluster.
# The image must hold capsize, your profile and manager, and Capsize's cache with the programs in it.
# Afterwards, `capsize report /results` in a pod with the same volume makes one exploration of the shards.
apiVersion: batch/v1
kind: Job
metadata:
  name: capsize-explore
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # A shard that finds a bug exits with 1. It is not run again, and the others go on.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      # Each shard starts a management cluster of its own, and needs nothing of this one.
      automountServiceAccountToken: false
      containers:
        - name: explore
          image: example.com/my-provider-capsize:TAG
          command:
            - sh
            - -c
            # Kubernetes counts from 0, and Capsize from 1.
            - |
              shard=$(expr "$JOB_COMPLETION_INDEX" + 1)
              exec capsize explore --provider capsize.yaml --allow-shared-faults --singles-only --budget 20m \
                --shard "$shard/4" --artifacts "/results/shard-$shard"
          resources:
            requests: {cpu: "2", memory: 6Gi}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          # It needs the access mode ReadWriteMany.
          persistentVolumeClaim: {claimName: capsize-results}
