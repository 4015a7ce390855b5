# A profile for CAPV in supervisor mode. IT HAS NOT BEEN RUN: it is written from CAPV's source.
# Put it, with the scripts beside it, at the root of a CAPV checkout, generate the e2e templates, and run
#   capsize run --backend existing --kubeconfig FILE --config test/e2e/config/vsphere.yaml --provider capsize.yaml
formatVersion: 1
kind: Profile
name: capv-supervisor
component: infrastructure-vsphere
note: this profile has not been run with real CAPV; doubt it first
templates:
  default: test/e2e/data/infrastructure-vsphere-supervisor/main/cluster-template-supervisor.yaml
  topology: test/e2e/data/infrastructure-vsphere-supervisor/main/cluster-template-topology-supervisor.yaml
  clusterclass-quick-start-supervisor: test/e2e/data/infrastructure-vsphere-supervisor/main/clusterclass-quick-start-supervisor.yaml
variables:
  CLUSTER_CLASS_NAME: quick-start-supervisor
resourceFiles:
  CNI_RESOURCES: test/e2e/data/cni/calico/calico.yaml
hooks:
  namespace:
    command: [./fill-namespace, "{kubeconfig}", "{namespace}"]
    timeout: 6m
  claim:
    command: [./address, claim, "{kubeconfig}", "{cluster}"]
    undo: [./address, release, "{kubeconfig}", "{cluster}"]
    variables: [CONTROL_PLANE_ENDPOINT_IP]
inventory:
  command: [./list-vms]
faults:
  # Since v1.13 the service has the Cluster's name. It exists only if the network provider has a load balancer.
  destroy-endpoint:
    command: [kubectl, --kubeconfig, "{kubeconfig}", --namespace, "{namespace}", delete, virtualmachineservice, "{cluster}"]
knownIssues:
  - id: capv-endpoint-not-reconciled
    component: infrastructure-vsphere
    scenarios: [endpoint/deleted]
    violation: {invariant: recovers, kind: Cluster, reason: NotRecovered}
    cause: Once the endpoint is set, the VSphereCluster controller never looks at the VirtualMachineService again.
    link: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/issues/2872
    workaround: Create the VirtualMachineService again, with spec.loadBalancerIP set to the old address. The load balancer may ignore that.
