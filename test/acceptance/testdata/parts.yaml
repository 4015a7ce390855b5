formatVersion: 1
kind: Scenario
name: explore/lose-write-reply-create-machine-worker
steps:
  - {inject: lose-write-reply, with: {write: create Machine worker}}
  - create: Manifest
  - {expect: recovers, of: Cluster, within: wait-cluster-recovery}
  # This tries the workaround.
  - delete: WorkerMachine
  - {expect: recovers, of: Cluster, within: wait-cluster-recovery}
