# It waits for the write that its plan only races with.
formatVersion: 1
kind: Scenario
name: explore/delete-cluster-patch-cluster-cluster-add-finalizer
steps:
  - {inject: hold-write, with: {write: patch Cluster cluster +finalizer}}
  - create: Manifest
  - confirm: hold-write
  - {when: Write patch MachineDeployment cluster +finalizer, delete: Cluster}
  - {when: Cluster gone, lift: hold-write}
