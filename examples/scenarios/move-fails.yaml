# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api/issues/7407
formatVersion: 1
kind: Scenario
name: example/move-fails
description: A move cannot finish. The source's Cluster should not be left paused. With today's clusterctl it is.
steps:
  - create: Manifest
  - when: Cluster ready
    patch: InfraCluster
    merge: {metadata: {annotations: {clusterctl.cluster.x-k8s.io/block-move: ""}}}
  - move: Cluster
  - expect: eventually
    of: Cluster
    that: objects.all(o, !o.spec.?paused.orValue(false))
    within: wait-hold
