formatVersion: 1
kind: Profile
name: vsphere-sim
component: infrastructure-vsphere-sim
note: the provider and its vSphere are simulated; real CAPV has not been run
templates:
  default: ../../fixtures/templates/vsphere-sim.yaml
  upgrades: ../../fixtures/templates/vsphere-sim.yaml
  topology: ../../fixtures/templates/vsphere-sim-topology.yaml
variables:
  KUBERNETES_VERSION_UPGRADE_TO: v1.35.0
