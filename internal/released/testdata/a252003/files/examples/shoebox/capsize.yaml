formatVersion: 1
kind: Profile
name: shoebox
templates:
  default: templates/cluster-template.yaml
managers:
  - binary: bin/shoebox
    manifests: config/components.yaml
    holdsState: true
inventory:
  command: [bin/shoebox, list]
faults:
  destroy-endpoint:
    command: [bin/shoebox, remove, LoadBalancer, "{cluster}"]
  destroy-machine:
    command: [bin/shoebox, remove, VM, "{machine}"]
