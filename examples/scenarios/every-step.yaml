# yaml-language-server: $schema=../../schemas/scenario.json
formatVersion: 1
kind: Scenario
name: example/every-step
description: A tour of the steps, which passes on any provider that can upgrade.
steps:
  - create: Manifest
  - when: Cluster ready
    scale: MachineDeployment
    to: 3
  - await: WorkerMachine
    that: size(objects) == 3
  - patch: MachineDeployment
    merge: {metadata: {annotations: {example.com/note: x}}}
  - apply: |
      {apiVersion: v1, kind: ConfigMap, metadata: {name: "${CLUSTER_NAME}-extra"}}
  - delete: Secret/${CLUSTER_NAME}-kubeconfig
  - run: [echo, "{cluster}"]
  - expect: eventually
    of: Node
    in: workload
    that: size(objects) == 4 && objects.all(o, !has(o.spec.unschedulable))
    within: wait-cluster-recovery
  - upgrade: Cluster
    to: ${KUBERNETES_VERSION_UPGRADE_TO}
  - expect: recovers
    of: Cluster
    within: wait-upgrade
  - delete: Cluster
  - create: Manifest
  - expect: recovers
    of: Cluster
    within: wait-cluster-recovery
