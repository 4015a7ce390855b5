# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/1404
formatVersion: 1
kind: Scenario
name: example/machines-refused
description: The cloud refuses every new VM for a time. The retries pile nothing up.
steps:
  - create: Manifest
  - when: Cluster ready
    inject: vcenter-call
    with: {action: fail, method: CloneVM_Task, nth: every}
  - scale: MachineDeployment
    to: 2
  - expect: always
    of: VirtualMachine
    that: size(objects) <= 3
    within: wait-hold
  - lift: vcenter-call
  - expect: recovers
    of: Cluster
    within: wait-cluster-recovery
  - expect: same-state
    counts: {inventory/VM: 3}
    within: wait-no-leak
