# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api/issues/11591
formatVersion: 1
kind: Scenario
name: example/api-lost-after-drain
description: The workload cluster's API is lost after a Machine's drain. The Machine still goes.
steps:
  - create: Manifest
  - when: Cluster ready
    patch: WorkerMachine
    merge: {metadata: {annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/example: ""}}}
  # The simulated provider then leaves a lost endpoint as it is.
  - patch: InfraCluster
    merge: {metadata: {annotations: {capsize-e2e.github.io/endpoint-policy: report}}}
  - delete: MachineDeployment
  - await: WorkerMachine
    that: objects.all(o, o.status.conditions.exists(c, c.reason == 'WaitingForPreTerminateHook'))
  - inject: destroy-endpoint
  - patch: WorkerMachine
    json:
      - {op: remove, path: /metadata/annotations/pre-terminate.delete.hook.machine.cluster.x-k8s.io~1example}
  - expect: terminates
    within: wait-machine-deleted
