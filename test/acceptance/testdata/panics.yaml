formatVersion: 1
kind: Scenario
name: test/panics
cluster: {flavor: bare}
steps:
  - create: Manifest
  - {when: InfraCluster reconciled, hold: wait-hold}
