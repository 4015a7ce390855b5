# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api-provider-gcp/pull/616
formatVersion: 1
kind: Scenario
name: example/teardown-tried-again
description: The reply to a destroy is lost. What is already gone counts as deleted.
steps:
  - create: Manifest
  - when: Cluster ready
    inject: vcenter-call
    with: {action: lose-reply, method: Destroy_Task}
  - delete: Cluster
  - expect: terminates
    within: wait-delete-cluster
