# The verdict that each built-in scenario must get. `make e2e` fails on any other, and
# `make test` fails if a row is missing or a skip is not listed as one.
formatVersion: 1
kind: ExpectedVerdicts
columns: [local/capd-inmemory, local/vsphere-sim, kind/vsphere-sim, kind/capd-docker]
verdicts:
  cloud/lost-reply:                                      [skipped, pass, pass, skipped]
  cloud/outage:                                          [skipped, pass, pass, skipped]
  cloud/session-expired:                                 [skipped, pass, pass, skipped]
  cloud/vm-vanished:                                     [skipped, pass, pass, pass]
  controller/restart:                                    [pass, pass, pass, pass]
  controller/denied:                                     [pass, pass, skipped, skipped]
  controller/partitioned/management:                     [pass, pass, skipped, skipped]
  controller/partitioned/workload:                       [pass, pass, skipped, skipped]
  controller/partitioned/cloud:                          [skipped, pass, pass, skipped]
  controller/stopped:                                    [skipped, pass, pass, known]
  endpoint/deleted-then-teardown:                        [skipped, pass, pass, known]
  endpoint/deleted:                                      [skipped, pass, pass, known]
  infraref/bad-spec:                                     [skipped, pass, pass, skipped]
  infraref/delete-forbidden:                             [known, known, known, known]
  infraref/missing-object:                               [pass, pass, pass, pass]
  infraref/stuck-finalizer:                              [pass, pass, pass, pass]
  infraref/unknown-kind:                                 [known, known, known, known]
  leak/shared-configmap:                                 [skipped, pass, pass, skipped]
  move/clean/plain:                                      [skipped, pass, skipped, pass]
  move/clean/clusterclass:                               [skipped, pass, skipped, pass]
  move/deleted-meanwhile:                                [skipped, pass, skipped, pass]
  move/restart:                                          [skipped, pass, skipped, pass]
  node/control-plane-lost:                               [skipped, pass, pass, pass]
  node/hung-kubelet-pdb:                                 [skipped, pass, pass, pass]
  node/hung-kubelet-teardown:                            [skipped, pass, pass, pass]
  node/hung-kubelet:                                     [skipped, pass, pass, pass]
  node/worker-deleted:                                   [pass, pass, pass, pass]
  order/foreground:                                      [known, pass, pass, known]
  order/infra-first:                                     [known, pass, pass, known]
  order/namespace:                                       [known, pass, pass, known]
  order/orphaned-machine:                                [known, known, known, known]
  order/whole-manifest:                                  [known, pass, pass, known]
  scale/control-plane/plain:                             [pass, pass, pass, pass]
  scale/control-plane/clusterclass:                      [pass, pass, pass, pass]
  scale/deleted-meanwhile:                               [pass, pass, pass, pass]
  scale/workers/plain:                                   [pass, pass, pass, pass]
  scale/workers/clusterclass:                            [pass, pass, pass, pass]
  secret/kubeconfig-deleted:                             [pass, pass, pass, pass]
  secret/lost-before-teardown:                           [pass, pass, pass, pass]
  stale/machine-set:                                     [pass, pass, skipped, skipped]
  stale/machines/core:                                   [pass, pass, skipped, skipped]
  stale/machines/provider:                               [pass, pass, skipped, skipped]
  teardown/clean/plain:                                  [pass, pass, pass, pass]
  teardown/clean/clusterclass:                           [pass, pass, pass, pass]
  teardown/paused:                                       [pass, pass, pass, pass]
  teardown/while-provisioning/accepted:                  [pass, pass, pass, pass]
  teardown/while-provisioning/infra-provisioned:         [pass, pass, pass, pass]
  teardown/while-provisioning/machine-created:           [pass, pass, pass, pass]
  teardown/while-provisioning/machine-provisioned:       [pass, pass, pass, pass]
  teardown/while-provisioning/control-plane-initialized: [pass, pass, pass, pass]
  teardown/while-provisioning/worker-provisioned:        [pass, pass, pass, pass]
  teardown/while-provisioning/slow-create:               [skipped, pass, pass, skipped]
  upgrade/clean/plain:                                   [pass, pass, pass, skipped]
  upgrade/clean/clusterclass:                            [pass, pass, pass, skipped]
  upgrade/control-plane-lost:                            [skipped, pass, pass, skipped]
  upgrade/deleted-meanwhile:                             [pass, pass, pass, skipped]
  upgrade/hung-kubelet:                                  [skipped, pass, pass, skipped]
  upgrade/provider:                                      [skipped, pass, skipped, skipped]
  volume/broken-csi:                                     [skipped, pass, pass, skipped]
  volume/cluster-delete:                                 [skipped, pass, pass, skipped]
  volume/hung-kubelet:                                   [skipped, pass, pass, skipped]
# The other releases of Cluster API that have been measured. docs/releases.md explains each difference.
releases:
  - version: v1.10.10
    column: local/capd-inmemory
    differences:
      controller/denied: known
      infraref/missing-object: known
      order/orphaned-machine: pass
      stale/machine-set: known
  - version: v1.11.5
    column: local/capd-inmemory
    differences: {infraref/missing-object: known, order/orphaned-machine: pass, stale/machine-set: known}
  - version: v1.11.10
    column: local/vsphere-sim
    differences: {order/orphaned-machine: pass, stale/machine-set: known}
  - version: v1.12.5
    column: local/capd-inmemory
    differences: {infraref/missing-object: known, stale/machine-set: known}
  - version: v1.12.10
    column: local/vsphere-sim
    differences: {stale/machine-set: known}
  - version: v1.13.4
    column: local/capd-inmemory
    differences: {stale/machine-set: known}
  - version: v1.13.6
    column: local/vsphere-sim
    differences: {stale/machine-set: known}
# `make e2e` leaves these out, unless it is given ALL=1, a focus or a label filter.
slow:
  - controller/denied
  - controller/partitioned
  - controller/stopped
  - move/clean/clusterclass
  - move/deleted-meanwhile
  - move/restart
  - scale/control-plane
  - scale/deleted-meanwhile
  - scale/workers/clusterclass
  - secret/kubeconfig-deleted
  - stale/*
  - upgrade/clean/clusterclass
  - upgrade/control-plane-lost
  - upgrade/deleted-meanwhile
  - upgrade/hung-kubelet
  - upgrade/provider
