# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api-provider-aws/issues/6131
formatVersion: 1
kind: Scenario
name: example/new-machine-not-listed
description: The provider does not see its new VM for a time, and then cannot save the ID. The Machine has one VM.
steps:
  - inject: stale-after-write
    with: {write: create VirtualMachine worker}
  - inject: refuse-write
    with: {write: patch VSphereMachine worker spec.providerID}
  - create: Manifest
  - expect: recovers
    of: Cluster
    within: wait-cluster-recovery
