# https://github.com/kubernetes-sigs/cluster-api/pull/13239
formatVersion: 1
kind: Scenario
name: history/unowned-infra-cluster
description: Delete a DevCluster that no Cluster refers to.
steps:
  - create: Manifest
  - when: Cluster ready
    apply: |
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DevCluster
      metadata: {name: unowned}
      spec: {backend: {inMemory: {}}}
  # The fixed CAPD may or may not add its finalizer, so there is no sign to wait for.
  - hold: wait-hold
  - delete: DevCluster/unowned
  - expect: terminates
    of: DevCluster/unowned
    within: wait-delete-cluster
