# The intervals of a provider whose cloud is not simulated. They lie between e2e.yaml and the profile.
# No real cloud has been timed: they follow what the e2e configs of CAPA, CAPO and CAPV allow for like steps.
intervals:
  default/wait-cluster: ["30m"]
  default/wait-delete-cluster: ["20m"]
  default/wait-no-leak: ["5m"]
  default/wait-cluster-recovery: ["25m"]
  default/wait-upgrade: ["60m"]
  default/wait-clusterctl-move: ["10m"]
  default/wait-endpoint: ["10m"]
  default/wait-machine-deleted: ["10m"]
  default/wait-machine-remediation: ["25m"]
  default/wait-visible: ["3m"]
  default/wait-writes-stop: ["3m"]
  default/wait-trailing-writes: ["10s"]
  default/wait-late-leftovers: ["20s"]
  teardown/clean/wait-late-leftovers: ["1m"]
  default/wait-hold: ["2m"]
  default/wait-overtake: ["5m"]
  default/wait-last-proof: ["1m"]
  default/wait-fault: ["10m"]
  # The least time between two calls of the inventory, by all of a run's scenarios together.
  default/wait-between-inventories: ["15s"]
