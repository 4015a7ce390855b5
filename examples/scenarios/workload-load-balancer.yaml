# yaml-language-server: $schema=../../schemas/scenario.json
# After https://github.com/kubernetes-sigs/cluster-api-provider-aws/issues/3478
# and https://github.com/syself/cluster-api-provider-hetzner/issues/1616
formatVersion: 1
kind: Scenario
name: example/workload-load-balancer
description: A workload Service gets a load balancer, and the cluster is deleted. The inventory must lose that too.
steps:
  - create: Manifest
  - when: Cluster ready
    in: workload
    apply: |
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {type: LoadBalancer, ports: [{port: 80}]}
  # This needs a cloud controller in the workload cluster, which no built-in provider has.
  - await: Service/web
    in: workload
    that: size(objects) == 1 && has(objects[0].status.loadBalancer.ingress)
  - delete: Cluster
  - expect: terminates
    within: wait-delete-cluster
