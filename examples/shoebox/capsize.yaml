formatVersion: 1
kind: Profile
name: shoebox
templates:
  default: templates/cluster-template.yaml
managers:
  - binary: bin/shoebox
    manifests: config/components.yaml
helpers:
  - name: cloud
    command: [bin/shoebox, serve, "{address}"]
inventory:
  command: [bin/shoebox, list]
simulatedMachines: true
cloudProxy:
  upstream: cloud
  exports: {SHOEBOX_URL: "http://{address}"}
  createMachine: POST /VM
faults:
  destroy-endpoint:
    command: [bin/shoebox, remove, LoadBalancer, "{cluster}"]
  destroy-machine:
    command: [bin/shoebox, remove, VM, "{machine}"]
