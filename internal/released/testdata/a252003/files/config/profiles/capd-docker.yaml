formatVersion: 1
kind: Profile
name: capd-docker
component: infrastructure-docker
backends: [kind]
# Each machine is a container with a real kubelet.
coresPerScenario: 1
templates:
  default: ../../fixtures/templates/capd-docker.yaml
  topology: ../../fixtures/templates/capd-docker-topology.yaml
# CAPD never retries a kubeadm that failed.
setupFailures:
  - {type: BootstrapCompleted, reason: Failed}
intervals:
  default/wait-cluster: ["12m"]
  default/wait-cluster-recovery: ["8m"]
  default/wait-machine-remediation: ["8m"]
  default/wait-delete-cluster: ["90s"]
  default/wait-machine-deleted: ["2m"]
  default/wait-fault: ["3m"]
