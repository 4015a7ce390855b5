# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/rancher/cluster-api-provider-rke2/issues/905
formatVersion: 1
kind: Scenario
name: example/touched-control-plane
description: Something writes once to an idle control plane. Its controller soon stops writing, as settles requires.
steps:
  - create: Manifest
  - when: Cluster ready
    patch: ControlPlane
    merge: {metadata: {annotations: {example.com/touched: "true"}}}
  - expect: always
    of: ControlPlane
    that: objects.all(o, o.metadata.annotations['example.com/touched'] == 'true')
    within: wait-hold
