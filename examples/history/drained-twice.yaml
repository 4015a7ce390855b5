# https://github.com/kubernetes-sigs/cluster-api/pull/11590
formatVersion: 1
kind: Scenario
name: history/drained-twice
description: Cut core off from the workload cluster while a drained Machine waits at a pre-terminate hook.
steps:
  - create: Manifest
  - when: Cluster ready
    patch: WorkerMachine
    merge: {metadata: {annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/history: capsize}}}
  - scale: MachineDeployment
    to: 0
  - await: WorkerMachine
    that: objects.exists(o, o.status.conditions.exists(c, c.reason == "WaitingForPreTerminateHook"))
  - inject: partition
    with: {name: core, from: workload}
  - confirm: partition
  - patch: WorkerMachine
    merge: {metadata: {annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/history: null}}}
  - expect: eventually
    of: VSphereMachine
    that: size(objects) == 1
    within: wait-machine-deleted
  - lift: partition
  - expect: recovers
    of: Cluster
    within: wait-cluster-recovery
