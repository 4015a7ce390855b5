formatVersion: 1
kind: Profile
name: vsphere-sim
component: infrastructure-vsphere-sim
note: a stand-in on a simulated vSphere; real CAPV has not been run
templates:
  default: ../../fixtures/templates/vsphere-sim.yaml
  topology: ../../fixtures/templates/vsphere-sim-topology.yaml
