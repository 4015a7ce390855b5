# Bugs that Capsize meets in cluster-api-provider-digitalocean, as of its commit d5a8016b.
# Paths are in its folder internal/controller. No upstream report was found, so each link is to the source.
formatVersion: 1
kind: KnownIssues
knownIssues:
  - id: capdo-infra-cluster-goes-first
    component: infrastructure-digitalocean
    scenarios: [order/infra-first, order/foreground, order/namespace, order/whole-manifest]
    after: [delete InfraCluster*, delete Cluster foreground, delete Namespace, delete Manifest*]
    violation: {invariant: terminates, kind: DOMachine, reason: InfraClusterGone}
    consequences:
      - {invariant: order, kind: DOCluster, reason: InfraClusterWentFirst}
      - {invariant: order, kind: DOCluster, reason: EndpointWentFirst}
    cause: >-
      reconcileDelete (docluster_controller.go) removes the load balancer and the finalizer without waiting for
      machines. Reconcile (domachine_controller.go) then returns early for want of a DOCluster, even for a DOMachine
      that is being deleted, so its droplet is stranded.
    link: https://github.com/kubernetes-sigs/cluster-api-provider-digitalocean/blob/d5a8016b/internal/controller/domachine_controller.go#L166-L169
    workaround: >-
      Delete only the Cluster, and let it finish. Once stuck, delete each droplet by hand, and remove its DOMachine's
      finalizer.

  # The next two are what is left of the first when the machines win the race, and so are not stranded.
  - id: capdo-infra-cluster-does-not-wait
    component: infrastructure-digitalocean
    after: [delete InfraCluster*, delete Cluster foreground, delete Namespace, delete Manifest*]
    racy: true
    violation: {invariant: order, kind: DOCluster, reason: InfraClusterWentFirst}
    cause: reconcileDelete (docluster_controller.go) removes the finalizer without waiting for the cluster's Machines.
    link: https://github.com/kubernetes-sigs/cluster-api-provider-digitalocean/blob/d5a8016b/internal/controller/docluster_controller.go#L238-L269
    workaround: Delete only the Cluster, and let it finish.

  - id: capdo-paused-machine-reconciled
    component: infrastructure-digitalocean
    after: [pause InfraMachine]
    racy: true
    violation: {invariant: no-collateral, kind: DOMachine, reason: ActedWhilePaused, mentions: the InfraMachine was paused}
    cause: >-
      Reconcile (domachine_controller.go) looks for the paused annotation on the DOCluster, and not on the DOMachine.
      A filter drops a paused DOMachine's own events, but a change to its Machine or its DOCluster still has it
      reconciled.
    link: https://github.com/kubernetes-sigs/cluster-api-provider-digitalocean/blob/d5a8016b/internal/controller/domachine_controller.go#L171-L175
    workaround: Pause the Cluster, and not single machines.

  - id: capdo-duplicate-droplet
    component: infrastructure-digitalocean
    scenarios: [cloud/lost-reply]
    after:
      - lose-create-reply
      - lose-call-reply POST /v2/droplets*
      - refuse-write patch DOMachine * spec.providerID
      # This is the same patch, if the bootstrap data is ready for the first reconcile.
      - refuse-write patch DOMachine * +finalizer
      # Any kill of the manager can fall in between, and in a batch of explore's each plan feels the others' too.
      - kill-*-write * DO*
    violation: {invariant: at-most-one, kind: Machine, reason: Duplicate}
    consequences:
      - {invariant: no-leak, kind: Droplet, reason: ResourceLeft}
      - {invariant: same-state, kind: Cluster, reason: StateDiffers, mentions: 3 of inventory/Droplet where 2}
      - {invariant: same-state, kind: Cluster, reason: StateDiffers, mentions: of total}
    cause: >-
      reconcile (domachine_controller.go) looks for a droplet only by the ID in spec.providerID. If the reply that
      has the ID is lost, or the ID is not stored, it creates another droplet, and never deletes the first.
    link: https://github.com/kubernetes-sigs/cluster-api-provider-digitalocean/blob/d5a8016b/internal/controller/domachine_controller.go#L275-L290
    workaround: Of the droplets that have a Machine's name, delete the one that is not in its providerID.

  - id: capdo-duplicate-load-balancer
    component: infrastructure-digitalocean
    after:
      - lose-call-reply POST /v2/load_balancers*
      - kill-*-write * DO*
    violation: {invariant: same-state, kind: Cluster, reason: StateDiffers, mentions: 2 of inventory/LoadBalancer where 1}
    consequences:
      - {invariant: no-leak, kind: LoadBalancer, reason: ResourceLeft}
      - {invariant: same-state, kind: Cluster, reason: StateDiffers, mentions: of total}
    cause: >-
      reconcile (docluster_controller.go) looks for a load balancer only by the ID that it has stored. If the reply
      that has the ID is lost, or the manager dies before storing it, it creates another, and never deletes the first.
    link: https://github.com/kubernetes-sigs/cluster-api-provider-digitalocean/blob/d5a8016b/internal/controller/docluster_controller.go#L139-L161
    workaround: Of the load balancers that have the cluster's name, delete the one that the DOCluster does not name.

  - id: capdo-finalizer-after-create
    component: infrastructure-digitalocean
    after:
      - hold-call POST /v2/load_balancers*
      - hold-write patch DOCluster cluster +finalizer
      - hold-write patch DOCluster cluster spec.network
    violation: {invariant: no-leak, kind: LoadBalancer, reason: ResourceLeft}
    cause: >-
      reconcile (docluster_controller.go) adds the finalizer in memory, and stores it only after it has created the
      load balancer. A DOCluster that is deleted in between goes at once, and nothing deletes the load balancer.
    link: https://github.com/kubernetes-sigs/cluster-api-provider-digitalocean/blob/d5a8016b/internal/controller/docluster_controller.go#L133-L151
    workaround: Delete the load balancer by hand.

  - id: capdo-load-balancer-not-restored
    component: infrastructure-digitalocean
    scenarios: [endpoint/deleted]
    after: [destroy-endpoint]
    violation: {invariant: recovers, kind: Cluster, reason: NotRecovered, cause: LossUnnoticed}
    cause: >-
      reconcile (docluster_controller.go) does not requeue a ready DOCluster, so nothing looks at the load balancer
      until the next resync, and the DOCluster stays ready.
    link: https://github.com/kubernetes-sigs/cluster-api-provider-digitalocean/blob/d5a8016b/internal/controller/docluster_controller.go#L232-L235
    workaround: None restores the endpoint, since a new load balancer gets another address.
