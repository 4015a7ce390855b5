# Upstream bugs that the scenarios meet. docs/profiles.md describes the fields.
# A range runs between releases on which the bug was reproduced, or looked for: docs/releases.md has them.
# One that reaches v1.14.2 takes in the rest of v1.14. Paths are in the cluster-api repository.
formatVersion: 1
kind: KnownIssues
knownIssues:
  - id: capi-unknown-infra-kind
    component: cluster-api
    versions: ">=v1.10.10 <v1.15.0"
    scenarios: [infraref/unknown-kind]
    after: [unknown-infra-kind]
    violation: {invariant: terminates, kind: Cluster, reason: UnknownKind}
    cause: >-
      reconcileInfrastructure (core/reconcilers/cluster/cluster_controller_phases.go) takes only a missing
      object as gone. A missing CRD is another error, so reconcileDelete waits for ever.
    link: https://github.com/kubernetes-sigs/cluster-api/issues/1566
    workaround: Point spec.infrastructureRef.kind at a kind that is installed.

  - id: capi-denied-delete-not-shown
    component: cluster-api
    versions: ">=v1.10.10 <v1.15.0"
    scenarios: [infraref/delete-forbidden]
    after: [deny-delete InfraCluster]
    violation: {invariant: visible, kind: "*", reason: NoCondition, mentions: 'Deleting=True/InternalError "Please check controller logs'}
    cause: >-
      When deleting the infrastructure cluster fails, reconcileDelete (core/reconcilers/cluster/cluster_controller.go)
      logs the error and sets the Deleting condition to a fixed text that names neither the object nor the error.
      The link is to the commit that added the text; no report was found.
    link: https://github.com/kubernetes-sigs/cluster-api/commit/f766393d08
    workaround: Read the error in the log of capi-controller-manager, and allow the delete.

  - id: capi-orphaned-machine
    component: cluster-api
    versions: ">=v1.12.5 <v1.15.0"
    unaffected: ">=v1.10.10 <=v1.11.10"
    scenarios: [order/orphaned-machine]
    after: [force-delete MachineSet]
    violation: {invariant: terminates, kind: Machine, reason: OwnerGone, mentions: "its owner, MachineSet"}
    cause: >-
      Reconcile (core/reconcilers/machine/machine_controller.go) returns the error of getOwnerMachineSet
      before it reaches the delete path.
    link: https://github.com/kubernetes-sigs/cluster-api/issues/13405
    workaround: Remove the Machine's owner reference to the MachineSet.

  - id: capi-duplicate-machine-set
    component: cluster-api
    versions: ">=v1.10.10 <=v1.13.6"
    unaffected: ">=v1.14.2"
    scenarios: [stale/machine-set]
    after: [stale-watch MachineSet core]
    violation: {invariant: always, kind: MachineSet, reason: NotAlwaysTrue, mentions: "[0].uid).distinct()"}
    cause: >-
      The MachineDeployment controller (internal/controllers/machinedeployment) waits 10 s for a new MachineSet to reach
      its cache. It then reconciles again, sees none, and makes another. cluster-api#13720 mends it.
    link: https://github.com/kubernetes-sigs/cluster-api/issues/13649
    workaround: None is needed in the end, since the surplus MachineSets are scaled down once the cache has them.

  - id: capi-cluster-gone-before-finalizer
    component: cluster-api
    versions: ">=v1.14.0 <v1.15.0"
    after: ["*"]
    violation: {invariant: terminates, kind: MachineDeployment, reason: ClusterGone, cause: NeverFinalized}
    racy: true
    cause: >-
      A Cluster that is deleted before it has its finalizer goes at once. Its MachineDeployment may have one by then,
      and Reconcile (core/reconcilers/machinedeployment/machinedeployment_controller.go) returns the error of
      GetClusterByName before it reaches the delete path. The link is to the same trigger, for a Machine.
    link: https://github.com/kubernetes-sigs/cluster-api/issues/1643
    workaround: Remove the MachineDeployment's finalizer. It has made no machine.

  - id: capi-machine-loses-its-parts
    component: cluster-api
    versions: ">=v1.14.0 <v1.15.0"
    scenarios: [explore/lose-write-reply-create-machine-control-plane, explore/lose-write-reply-create-machine-worker]
    after: [lose-write-reply create Machine *]
    violation: {invariant: recovers, kind: "*", reason: NotRecovered, cause: InfraMachineGone}
    consequences:
      - {invariant: same-state, kind: Cluster, reason: StateDiffers, cause: InfraMachineGone}
      # A rollout waits for that Machine for ever, so the old one stays too, with its MachineSet.
      - {invariant: same-state, kind: Cluster, reason: StateDiffers, mentions: of Machine where}
      - {invariant: same-state, kind: Cluster, reason: StateDiffers, mentions: of finalized/Machine where}
      - {invariant: same-state, kind: Cluster, reason: StateDiffers, mentions: of MachineSet where}
      - {invariant: same-state, kind: Cluster, reason: StateDiffers, mentions: of finalized/MachineSet where}
      - {invariant: same-state, kind: Cluster, reason: StateDiffers, mentions: of total where}
    cause: >-
      createMachines (core/reconcilers/machineset/machineset_controller.go) and cloneConfigsAndGenerateMachine
      (controlplane/kubeadm/reconcilers/kubeadmcontrolplane/helpers.go) take any error from creating a Machine to mean
      that none was stored, and delete its infrastructure machine and bootstrap config. After a timeout it may have
      been stored, and it then counts as a replica for ever. No report was found, so the link is to the code.
    link: https://github.com/kubernetes-sigs/cluster-api/blob/v1.14.2/core/reconcilers/machineset/machineset_controller.go
    workaround: Delete the Machine, and its owner makes another.

  - id: capi-control-plane-orphans
    component: cluster-api
    versions: ">=v1.14.0 <v1.15.0"
    scenarios:
      - explore/lose-write-reply-create-devmachine-control-plane
      - explore/lose-write-reply-create-vspheremachine-control-plane
      - explore/lose-write-reply-create-kubeadmconfig-control-plane
      - explore/kill-after-write-create-devmachine-control-plane
      - explore/kill-after-write-create-vspheremachine-control-plane
      - explore/kill-before-write-create-kubeadmconfig-control-plane
      - explore/kill-after-write-create-kubeadmconfig-control-plane
      - explore/kill-before-write-create-machine-control-plane
    after: [lose-write-reply create * control-plane, kill-*-write * control-plane*, kill-controller control-plane]
    violation: {invariant: same-state, kind: Cluster, reason: StateDiffers, cause: ControlPlaneOrphans}
    cause: >-
      cloneConfigsAndGenerateMachine (controlplane/kubeadm/reconcilers/kubeadmcontrolplane/helpers.go) makes an
      infrastructure machine, a KubeadmConfig and a Machine in turn, and starts again under a new name if it is stopped.
      Nothing removes what the first try stored. The link is to the fix for MachineSets.
    link: https://github.com/kubernetes-sigs/cluster-api/pull/13812
    workaround: Delete those that no Machine owns. They also go with the control plane.

  - id: capd-infra-cluster-goes-first
    component: infrastructure-docker
    versions: ">=v1.10.10 <v1.15.0"
    scenarios: [order/infra-first, order/foreground, order/namespace, order/whole-manifest]
    after: [delete InfraCluster*, delete Cluster foreground, delete Namespace, delete Manifest*]
    violation: {invariant: terminates, kind: DevMachine, reason: InfraClusterGone}
    consequences:
      - {invariant: order, kind: DevCluster, reason: InfraClusterWentFirst}
      - {invariant: order, kind: DevCluster, reason: EndpointWentFirst}
    cause: >-
      The DevCluster controller drops its finalizer without waiting for machines, and Reconcile
      (test/infrastructure/docker/internal/controllers/devmachine_controller.go) returns early without
      a DevCluster, even for a DevMachine that is being deleted.
    link: https://github.com/kubernetes-sigs/cluster-api/issues/3804
    workaround: >-
      Delete only the Cluster, and let it finish. Once stuck, remove each DevMachine's finalizer and
      then its container by hand.

  - id: capd-unowned-cluster-stays
    component: infrastructure-docker
    versions: ">=v1.10.10 <=v1.12.5"
    unaffected: ">=v1.13.0"
    scenarios: [infraref/missing-object]
    after: [missing-infra-object, unknown-infra-kind]
    violation: {invariant: terminates, kind: DevCluster, reason: FinalizerHeld}
    cause: >-
      Reconcile (test/infrastructure/docker/internal/controllers/devcluster_controller.go) adds its finalizer first, and
      then returns early without an owning Cluster, even for a DevCluster that is being deleted. The link is to the fix.
    link: https://github.com/kubernetes-sigs/cluster-api/pull/13239
    workaround: Remove the DevCluster's finalizer. Nothing was made for it.

  - id: capd-unowned-machine-stays
    component: infrastructure-docker
    versions: "=v1.10.10"
    unaffected: ">=v1.11.5"
    scenarios: [controller/denied]
    after: [deny Machine create]
    violation: {invariant: terminates, kind: DevMachine, reason: OwnerGone, mentions: "its owner, MachineSet"}
    consequences:
      - {invariant: eventually, kind: InfraMachine, reason: NeverTrue, mentions: "owner.kind == 'Machine'"}
      - {invariant: no-leak, kind: DevMachine, reason: ObjectLeft}
    cause: >-
      Reconcile (test/infrastructure/docker/internal/controllers/devmachine_controller.go) adds its finalizer first, and
      then returns early without an owning Machine. So the DevMachine that core deletes, having failed to create its
      Machine, stays. The link is to the fix.
    link: https://github.com/kubernetes-sigs/cluster-api/pull/12675
    workaround: Remove the finalizer of each such DevMachine. Nothing was made for it.

  - id: capd-load-balancer-not-restored
    component: infrastructure-docker
    versions: ">=v1.14.0 <v1.15.0"
    scenarios: [endpoint/deleted]
    after: [destroy-endpoint]
    violation: {invariant: recovers, kind: Cluster, reason: NotRecovered, cause: LossUnnoticed}
    consequences:
      - {invariant: terminates, kind: DevMachine, reason: FinalizerHeld, mentions: load balancer}
    cause: >-
      Nothing watches the load balancer's container, so ReconcileNormal
      (test/infrastructure/docker/internal/controllers/backends/docker/dockercluster_backend.go) runs again
      only at the resync, every 10 minutes by default. Until then the DevCluster stays Ready, and a teardown meets
      capd-delete-needs-load-balancer. The resync, or a restart of the manager, makes a new container. That is not
      configured until a control plane machine next needs it to be, and the old endpoint's host is kept.
      The link is to the same symptom in the old CAPD. In cluster-api#4398 the maintainers chose not to repair it.
    link: https://github.com/kubernetes-retired/cluster-api-provider-docker/issues/52
    workaround: None restores the endpoint for certain, since a new container may get another address.

  - id: capd-delete-needs-load-balancer
    component: infrastructure-docker
    versions: ">=v1.14.0 <v1.15.0"
    scenarios: [endpoint/deleted-then-teardown]
    after: [destroy-endpoint]
    violation: {invariant: terminates, kind: DevMachine, reason: FinalizerHeld, mentions: load balancer}
    cause: >-
      ReconcileDelete (test/infrastructure/docker/internal/controllers/backends/docker/dockermachine_backend.go)
      reconfigures the load balancer after it removes a control plane machine, and fails if the container is gone.
      The resync should end the hang, by making a new one. The link is to a fix that was closed unmerged.
    link: https://github.com/kubernetes-sigs/cluster-api/pull/3803
    workaround: Remove the finalizer of the control plane's DevMachine. Its container is already gone.

  - id: capd-endpoint-never-set
    component: infrastructure-docker
    versions: ">=v1.14.0 <v1.15.0"
    scenarios: [explore/refuse-write-patch-devcluster-cluster-spec-controlplaneendpoint]
    after: [refuse-write patch DevCluster cluster *]
    violation: {invariant: recovers, kind: Cluster, reason: NotRecovered, cause: EndpointNeverSet}
    consequences:
      - {invariant: same-state, kind: Cluster, reason: StateDiffers, cause: EndpointNeverSet}
    cause: >-
      If the patch of an in-memory DevCluster's endpoint fails, that of its status still makes it provisioned. ReconcileNormal
      (test/infrastructure/docker/internal/controllers/backends/inmemory/inmemorycluster_backend.go) then takes the
      empty host for one that has changed, and waits for a kubeconfig that needs the endpoint.
      No report was found, so the link is to the code.
    link: https://github.com/kubernetes-sigs/cluster-api/blob/v1.14.2/test/infrastructure/docker/internal/controllers/backends/inmemory/inmemorycluster_backend.go
    workaround: Delete the Cluster, and create it again.
