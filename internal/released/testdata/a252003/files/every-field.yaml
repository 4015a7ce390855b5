# The fields of a profile that no other file here has.
formatVersion: 1
kind: Profile
name: every-field
base: vsphere-sim
endpointPolicy: report
backends: [local, existing]
coresPerScenario: 3
setupFailures:
  - {type: VMProvisioned, reason: NoSuchImage}
variables: {ZONE: north}
intervals:
  order/wait-delete-cluster: [7m, 4s]
inventory: {command: [./list, --all], timeout: 20s}
faults:
  destroy-endpoint: {command: [./cut, "{namespace}", "{cluster}", "{kubeconfig}"]}
  destroy-machine: {command: [./destroy, "{machine}"]}
  hang-kubelet: {command: [./stop, "{node}"], undo: [./continue, "{node}"], timeout: 30s}
managers:
  - name: addresses
    type: IPAMProvider
    version: v0.4.0
    binary: bin/addresses
    manifests: config/addresses.yaml
    args: [--pool=small]
    env: [POOL_URL]
    holdsState: true
waivers:
  - {invariant: order, scenarios: [order/infra-first, volume/*], reason: it never waits for machines}
  - {invariant: at-most-one, reason: it keeps a spare}
allowedLeftovers:
  - {kind: ConfigMap, name: accounts-*, key: system.*, reason: kept for audits}
