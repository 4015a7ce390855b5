# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api-provider-gcp/issues/173
formatVersion: 1
kind: Scenario
name: example/worker-vm-deleted
description: A worker's VM is deleted in the cloud. The Machine is replaced, and gets no second VM.
steps:
  - create: Manifest
  - when: Cluster ready
    inject: health-check
  - inject: destroy-machine
  - expect: recovers
    of: WorkerMachine
    within: wait-machine-remediation
