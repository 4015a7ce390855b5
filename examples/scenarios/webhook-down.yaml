# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api/issues/10522
formatVersion: 1
kind: Scenario
name: example/webhook-down
description: The bootstrap provider's webhooks fail during a scale-up. It ends once they answer.
steps:
  - create: Manifest
  - when: Cluster ready
    inject: stop-controller
    with: {name: bootstrap}
  - scale: MachineDeployment
    to: 2
  - expect: always
    of: WorkerMachine
    that: size(objects) == 1
    within: wait-hold
  - lift: stop-controller
  - expect: recovers
    of: Cluster
    within: wait-cluster-recovery
