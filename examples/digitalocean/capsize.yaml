formatVersion: 1
kind: Profile
name: digitalocean
component: infrastructure-digitalocean
note: the cloud is a fake, and its machines are simulated
templates:
  default: ${CAPDO}/templates/cluster-template.yaml
managers:
  - binary: ${CAPDO}/bin/manager
    manifests: ${CAPDO}/config/default
variables:
  DO_B64ENCODED_CREDENTIALS: YW55LXRva2VuLXdpbGwtZG8= # "any-token-will-do"
  DO_REGION: fra1
  DO_SSH_KEY_FINGERPRINT: key
  DO_CONTROL_PLANE_MACHINE_TYPE: s-2vcpu-2gb
  DO_CONTROL_PLANE_MACHINE_IMAGE: kubernetes
  DO_NODE_MACHINE_TYPE: s-2vcpu-2gb
  DO_NODE_MACHINE_IMAGE: kubernetes
helpers:
  - name: cloud
    command: [bin/fake-digitalocean, serve, "{address}"]
    exports: {DIGITALOCEAN_API_URL: "http://{address}"}
inventory:
  command: [bin/fake-digitalocean, list]
simulatedMachines: true
cloudProxy:
  upstream: cloud
  exports: {DIGITALOCEAN_API_URL: "http://{address}"}
  createMachine: POST /v2/droplets
faults:
  destroy-endpoint: {command: [bin/fake-digitalocean, delete-load-balancer, "{cluster}"]}
  destroy-machine: {command: [bin/fake-digitalocean, delete-droplet, "{machine}"]}
knownIssueFiles: [known-issues.yaml]
