# The verdict that each built-in scenario must get. `make e2e` fails on any other, and
# `make test` fails if a row is missing or a skip is not listed as one.
formatVersion: 1
kind: ExpectedVerdicts
columns: [local/capd-inmemory]
verdicts:
  controller/restart: [pass]
  infraref/delete-forbidden: [known]
  infraref/missing-object: [pass]
  infraref/stuck-finalizer: [pass]
  infraref/unknown-kind: [known]
  order/foreground: [known]
  order/infra-first: [known]
  order/namespace: [known]
  order/orphaned-machine: [known]
  order/whole-manifest: [known]
  teardown/clean/clusterclass: [pass]
  teardown/clean/plain: [pass]
  teardown/paused: [pass]
  teardown/while-provisioning/accepted: [pass]
  teardown/while-provisioning/control-plane-initialized: [pass]
  teardown/while-provisioning/infra-provisioned: [pass]
  teardown/while-provisioning/machine-created: [pass]
  teardown/while-provisioning/machine-provisioned: [pass]
  teardown/while-provisioning/worker-provisioned: [pass]
