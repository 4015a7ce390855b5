# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api-provider-aws/issues/5794
formatVersion: 1
kind: Scenario
name: example/killed-before-provider-id
description: The provider dies after it makes a VM, and before it saves the ID. The Machine has one VM.
steps:
  - inject: kill-before-write
    with: {write: patch VSphereMachine worker spec.providerID}
  - create: Manifest
  - expect: recovers
    of: Cluster
    within: wait-cluster-recovery
