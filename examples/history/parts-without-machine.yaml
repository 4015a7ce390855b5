# https://github.com/kubernetes-sigs/cluster-api/pull/13812
formatVersion: 1
kind: Scenario
name: history/parts-without-machine
description: Kill core after a MachineSet has made a Machine's parts, and before it makes the Machine.
steps:
  - inject: kill-after-write
    with: {write: create VSphereMachine worker}
  - create: Manifest
  - confirm: kill-after-write
  - when: Cluster ready
    expect: eventually
    of: VSphereMachine
    that: size(objects) == 2
    within: wait-machine-deleted
