formatVersion: 1
kind: Profile
name: capd-inmemory
component: infrastructure-docker
# On kind its clusters would listen inside a pod, where the runner cannot probe them.
backends: [local, existing]
# There is no inventory: the in-memory VMs vanish with their DevCluster, so one could never show a leak.
templates:
  default: ../../fixtures/templates/capd-inmemory.yaml
  upgrades: ../../fixtures/templates/capd-inmemory.yaml
  topology: ../../fixtures/templates/capd-inmemory-topology.yaml
v1beta1Templates:
  default: ../../fixtures/templates/capd-inmemory-v1beta1.yaml
  topology: ../../fixtures/templates/capd-inmemory-topology-v1beta1.yaml
variables:
  KUBERNETES_VERSION_UPGRADE_TO: v1.35.0
