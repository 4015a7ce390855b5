formatVersion: 1
kind: Profile
name: capd-docker
component: infrastructure-docker
backends: [kind]
# Each machine is a container with a real kubelet.
coresPerScenario: 1
templates:
  default: ../../fixtures/templates/capd-docker.yaml
  upgrades: ../../fixtures/templates/capd-docker.yaml
  topology: ../../fixtures/templates/capd-docker-topology.yaml
# There is no KUBERNETES_VERSION_UPGRADE_TO, since only one node image is pinned.
variables:
  CONTROL_PLANE_MACHINE_TEMPLATE_UPGRADE_TO: upgraded
  WORKERS_MACHINE_TEMPLATE_UPGRADE_TO: upgraded
# CAPD never retries a kubeadm that failed.
setupFailures:
  - {type: BootstrapCompleted, reason: Failed}
intervals:
  default/wait-cluster: ["12m"]
  default/wait-cluster-recovery: ["8m"]
  default/wait-machine-remediation: ["8m"]
  default/wait-upgrade: ["15m"]
  default/wait-delete-cluster: ["90s"]
  default/wait-machine-deleted: ["2m"]
  default/wait-fault: ["3m"]
