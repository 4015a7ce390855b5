formatVersion: 1
kind: Scenario
name: explore/lose-write-reply-create-devmachine-control-plane
steps:
  - {inject: lose-write-reply, with: {write: create DevMachine control-plane}}
  - create: Manifest
  - {when: Cluster ready, expect: same-state, counts: {DevMachine: 2}, within: wait-no-leak}
