# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api-provider-azure/issues/4955
formatVersion: 1
kind: Scenario
name: example/machine-pool-deleted
description: A MachinePool is deleted. It goes, and no machine of it is made again.
cluster: {flavor: machinepool}
steps:
  - create: Manifest
  - when: Cluster ready
    delete: MachinePool
  - expect: terminates
    within: wait-machine-deleted
  - expect: always
    of: Machine
    selector: cluster.x-k8s.io/pool-name
    that: size(objects) == 0
    within: wait-hold
