# https://github.com/kubernetes-sigs/cluster-api/pull/13558
formatVersion: 1
kind: Scenario
name: history/template-gone
description: Delete the control plane's machine template, and then the Cluster.
steps:
  - create: Manifest
  - when: Cluster ready
    delete: VSphereMachineTemplate/${CLUSTER_NAME}
  - delete: Cluster
  - expect: terminates
    within: wait-delete-cluster
