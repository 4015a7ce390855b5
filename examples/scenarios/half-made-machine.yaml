# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/723
formatVersion: 1
kind: Scenario
name: example/half-made-machine
description: No VM can be powered on, and the cluster is deleted. Nothing half made is left.
steps:
  - inject: vcenter-call
    with: {action: fail, method: PowerOnVM_Task, nth: every}
  - create: Manifest
  - confirm: vcenter-call
  - delete: Cluster
  - expect: terminates
    within: wait-delete-cluster
