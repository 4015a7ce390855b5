# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/2073
formatVersion: 1
kind: Scenario
name: example/teardown-call-forbidden
description: The cloud refuses to destroy VMs. The refusal shows, and the teardown ends once it is allowed.
steps:
  - create: Manifest
  - when: Cluster ready
    inject: vcenter-call
    with: {action: fail, method: Destroy_Task, nth: every}
  - delete: Cluster
  - expect: visible
    of: InfraMachine
    mentions: destroying
    within: wait-visible
  - lift: vcenter-call
  - expect: terminates
    within: wait-delete-cluster
