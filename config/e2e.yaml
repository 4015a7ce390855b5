# Capsize's e2e config, in Cluster API's format. A config of your own is laid over this
# one, so it needs only what it changes.
managementClusterName: capsize

# The local backend runs these versions, built from the module files in pins/.
providers:
  - name: cluster-api
    type: CoreProvider
    versions:
      - name: v1.14.2
        type: url
        value: https://github.com/kubernetes-sigs/cluster-api/releases/download/v1.14.2/core-components.yaml
  - name: kubeadm
    type: BootstrapProvider
    versions:
      - name: v1.14.2
        type: url
        value: https://github.com/kubernetes-sigs/cluster-api/releases/download/v1.14.2/bootstrap-components.yaml
  - name: kubeadm
    type: ControlPlaneProvider
    versions:
      - name: v1.14.2
        type: url
        value: https://github.com/kubernetes-sigs/cluster-api/releases/download/v1.14.2/control-plane-components.yaml
  - name: docker
    type: InfrastructureProvider
    versions:
      - name: v1.14.2
        type: url
        value: https://github.com/kubernetes-sigs/cluster-api/releases/download/v1.14.2/infrastructure-components-development.yaml

variables:
  KUBERNETES_VERSION: v1.34.3
  CLUSTER_TOPOLOGY: "true"

# Only the first value, the timeout, is read: Capsize waits on events.
intervals:
  # Bounds. Missing one is a violation.
  default/wait-delete-cluster: ["60s", "1s"]
  default/wait-no-leak: ["20s", "1s"]
  default/wait-cluster-recovery: ["3m", "1s"]
  default/wait-upgrade: ["5m", "1s"]
  default/wait-clusterctl-move: ["5m", "1s"]
  default/wait-endpoint: ["30s", "1s"]
  default/wait-machine-deleted: ["75s", "1s"]
  default/wait-machine-remediation: ["3m", "1s"]
  default/wait-visible: ["15s", "1s"]
  default/wait-writes-stop: ["45s", "1s"]
  # How long edits may trail a cluster's becoming ready, or being paused.
  default/wait-trailing-writes: ["3s", "1s"]
  # How long after a cluster has gone the search for its leftovers begins.
  default/wait-late-leftovers: ["3s", "1s"]
  teardown/clean/wait-late-leftovers: ["20s", "1s"]
  # How long a temporary fault lasts.
  default/wait-hold: ["12s", "1s"]
  # How long a watch is stale. Cluster API waits 10 s for its cache, and then goes on.
  default/wait-stale-watch: ["25s", "1s"]
  # How long a write is held for a deletion to overtake it.
  default/wait-overtake: ["30s", "1s"]
  # How long an optional fault is waited for, once the cluster is ready or gone.
  default/wait-last-proof: ["20s", "1s"]
  # Limits on set-up. Missing one is inconclusive.
  default/wait-cluster: ["5m", "1s"]
  default/wait-fault: ["2m", "1s"]
