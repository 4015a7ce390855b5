# The catalogue's own scenario would try the workaround.
formatVersion: 1
kind: Scenario
name: infraref/unknown-kind/left
steps:
  - inject: unknown-infra-kind
  - create: Manifest
  - confirm: unknown-infra-kind
  - delete: Cluster
  - delete: Namespace
  - when: Cluster gone
