# Each state is made in a namespace of its own, on a cluster called $C. sick_test.go describes the fields.
# The scripts have the functions of sick-clusters.sh.
- name: cp-held
  script: |
    old=$(machines control-plane)
    slow_template apiServer
    patch kcp/$C-cp '{"spec":{"machineTemplate":{"spec":{"infrastructureRef":{"name":"slow"}}}}}'
    until [ "$(k get machines -l cluster.x-k8s.io/control-plane -o jsonpath='{.items[*].status.nodeRef.name}' | wc -w)" = 2 ]; do sleep 1; done
    k delete $old --wait=false
  roots: [DevMachine Stalled]
  says: [holds it on purpose, no other control plane Machine is healthy, template slow, APIServer]
  never: [kcp-cleanup-, '"finalizers"', exclude-node-draining, "--wait=false"]
  byHand: hurry apiServer
  replaces: control-plane

- name: endpoint-dead
  script: |
    k delete devmachines -l cluster.x-k8s.io/control-plane
    k wait cluster/$C --for=condition=RemoteConnectionProbe=False --timeout=3m
    k delete $(machines worker) --wait=false
  roots: [Machine InfraMachineGone]
  alsoAsk: worker
  says: [cannot be reached, the only control plane Machine, Restore etcd]
  never: [DrainBlocked, VolumeAttached, budget, exclude-, '"finalizers"']
  byHand: k delete cluster/$C --wait=false
  endsGone: true

- name: claim-deleting
  script: |
    claim ipam.cluster.x-k8s.io/ReleaseAddress
    k delete ipaddressclaim eth0 --wait=false
  roots: [IPAddressClaim ControllerDown]
  says: [the IPAM provider of InClusterIPPool.ipam.cluster.x-k8s.io to remove (NOT RUNNING)]
  never: [capi-controller-manager]
  notInDump: true
  follow: strip the finalizer

- name: claim-waiting
  script: claim
  roots: [IPAddressClaim ControllerDown]
  says: [for an address from InClusterIPPool pool]
  notInDump: true
  byHand: k delete ipaddressclaim eth0

- name: error-over
  script: |
    deny DELETE devmachines
    k patch $(machines worker) --type json -p '[{"op":"add","path":"/metadata/finalizers/-","value":"backup.example.com/hold"}]'
    k delete cluster $C --wait=false
    until "$CAPSIZE" explain -n $C cluster/$C | grep -q DeleteDenied; do sleep 1; done
    allow
    k annotate machines --all retry=now
    k wait devmachines -l cluster.x-k8s.io/deployment-name --for=delete --timeout=2m
  roots: [Machine ForeignFinalizer]
  never: [denied request, "logged:"]
  follow: if its owner has gone
  endsGone: true

- name: paused
  script: |
    patch cluster/$C '{"spec":{"paused":true}}'
    k wait md/$C-md --for=condition=Paused
    k scale md/$C-md --replicas=3
  roots: [Cluster Paused]
  says: [to scale from 1 to 3, may be out of date]
  follow: Unpause

- name: no-template
  instead: {'kind: DevMachineTemplate, name: "${CLUSTER_NAME}"}': 'kind: DevMachineTemplate, name: absent}'}
  roots: [KubeadmControlPlane ReferenceMissing]
  says: [DevMachineTemplate absent, the control plane comes first]
  byHand: copy devmachinetemplate/$C absent

- name: slow-vm
  script: |
    slow_template vm
    patch md/$C-md '{"spec":{"template":{"spec":{"infrastructureRef":{"name":"slow"}}}}}'
  roots: [DevMachine Stalled]
  says: [it has waited, template slow, for its rollout to finish]
  follow: back at the template

- name: rollout-paused
  script: |
    copy devmachinetemplate/$C next
    patch md/$C-md '{"spec":{"paused":true,"template":{"spec":{"infrastructureRef":{"name":"next"}}}}}'
  roots: [MachineDeployment Paused]
  follow: Unpause
  replaces: worker

- name: machine-paused
  script: |
    k annotate $(machines worker) cluster.x-k8s.io/paused=
    k delete $(machines worker) --wait=false
  roots: [Machine Paused]
  never: ['"finalizers"']
  follow: Unpause
  replaces: worker

- name: worker-vm-gone
  script: k delete devmachines -l cluster.x-k8s.io/deployment-name
  roots: [Machine InfraMachineGone]
  follow: makes another
  replaces: worker

- name: create-denied
  script: |
    deny CREATE devmachines
    k scale md/$C-md --replicas=2
  roots: [MachineSet ControllerError]
  says: [denied request]
  notInDump: true
  byHand: allow; k annotate machinesets --all retry=now

- name: version-skew
  script: |
    patch md/$C-md '{"spec":{"template":{"spec":{"version":"v1.36.0"}}}}'
  roots: [MachineSet Stalled]
  says: [version skew]
  byHand: |
    patch md/$C-md '{"spec":{"template":{"spec":{"version":"v1.34.3"}}}}'

- name: on-delete
  script: |
    copy devmachinetemplate/$C next
    patch md/$C-md '{"spec":{"rollout":{"strategy":{"type":"OnDelete","rollingUpdate":null}}}}'
    patch md/$C-md '{"spec":{"template":{"spec":{"infrastructureRef":{"name":"next"}}}}}'
  roots: [MachineDeployment Held]
  says: [OnDelete]
  byHand: k delete $(machines worker) --wait=false
  replaces: worker

- name: create-disabled
  script: |
    k create -f - <<END
    {"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineSet",
     "metadata": {"name": "alone", "annotations": {"cluster.x-k8s.io/disable-machine-create": "true"}},
     "spec": {"clusterName": "$C", "selector": {}, "template": {"spec": $(k get md/$C-md -o jsonpath='{.spec.template.spec}')}}}
    END
  roots: [MachineSet Held]
  follow: Remove the annotation

- name: no-class
  template: capd-inmemory-topology
  instead: {'classRef: {name: capsize}': 'classRef: {name: absent}'}
  roots: [Cluster ReferenceMissing]
  says: [ClusterClass absent]
  byHand: copy clusterclass/capsize absent

- name: upgrade-deferred
  template: capd-inmemory-topology
  script: |
    k patch cluster/$C --type json -p '[{"op":"replace","path":"/spec/topology/version","value":"v1.35.0"},
      {"op":"add","path":"/spec/topology/workers/machineDeployments/0/metadata","value":{"annotations":{"topology.cluster.x-k8s.io/defer-upgrade":""}}}]'
  roots: [Cluster Held]
  says: [defer]
  byHand: |
    k patch cluster/$C --type json -p '[{"op":"remove","path":"/spec/topology/workers/machineDeployments/0/metadata"}]'
  replaces: all

- name: move-begun
  script: |
    k patch cluster/$C --field-manager=clusterctl --type merge -p '{"spec":{"paused":true}}'
  roots: [Cluster HalfMoved]
  follow: Only if the other has no copy

- name: move-half-gone
  script: |
    patch cluster/$C '{"spec":{"paused":true}}'
    k wait devmachines --all --for=condition=Paused
    vm=$(k get devmachines -l cluster.x-k8s.io/deployment-name -o name)
    k delete $vm --wait=false
    patch $vm '{"metadata":{"finalizers":null}}'
  roots: [Cluster HalfMoved]
  says: [Leave it paused here]
  never: [Unpause, "$ kubectl"]
  staysSick: true

- name: ca-lost
  script: |
    k get secret/$C-ca -o yaml >ca.yaml
    k delete secret/$C-ca
  roots: [KubeadmControlPlane SecretMissing]
  says: [from a backup, the same keys]
  notInDump: true
  byHand: |
    grep -v '^  resourceVersion:' ca.yaml | k create -f -
    k annotate kcp/$C-cp retry=now

- name: no-file-secret
  script: |
    k create -f - <<END
    {"apiVersion": "bootstrap.cluster.x-k8s.io/v1beta2", "kind": "KubeadmConfigTemplate", "metadata": {"name": "next"},
     "spec": {"template": {"spec": {"files": [{"path": "/a", "contentFrom": {"secret": {"name": "files", "key": "a"}}}]}}}}
    END
    patch md/$C-md '{"spec":{"template":{"spec":{"bootstrap":{"configRef":{"name":"next"}}}}}}'
  roots: [KubeadmConfig SecretMissing]
  notInDump: true
  byHand: k create secret generic files --from-literal=a=b; k annotate kubeadmconfigs --all retry=now
  replaces: worker

- name: no-infra-cluster
  instead: {'kind: DevCluster, name: "${CLUSTER_NAME}"}': 'kind: DevCluster, name: absent}'}
  roots: [Cluster ReferenceMissing]
  says: [DevCluster absent, infrastructure comes first]
  byHand: copy devcluster/$C absent

- name: foreign-hook
  script: |
    k annotate $(machines worker) pre-drain.delete.hook.machine.cluster.x-k8s.io/backup=me
    k delete $(machines worker) --wait=false
  roots: [Machine Hook]
  follow: remove the hook
  replaces: worker

- name: webhook-dead
  script: |
    k create -f - <<END
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: $C}
    webhooks:
      - name: audit.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {namespace: default, name: absent}}
        namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $C}}
        rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [UPDATE], resources: [devmachines]}]
    END
    while k annotate devmachines --all probe=1 --dry-run=server; do sleep 1; done
    k delete devmachines -l cluster.x-k8s.io/deployment-name --wait=false
  roots: [DevMachine WebhookDown]
  notInDump: true
  follow: Let requests pass
  byHand: |
    k wait devmachines -l cluster.x-k8s.io/deployment-name --for=delete --timeout=3m
    k delete $(machines worker) --wait=false
  replaces: worker

- name: cp-deleted
  script: k delete kcp/$C-cp --wait=false
  roots: [KubeadmControlPlane ClusterStays]
  never: ['"finalizers"', makes another]
  follow: if the whole cluster is meant to go
  endsGone: true

- name: gate-unset
  script: |
    patch md/$C-md '{"spec":{"template":{"spec":{"readinessGates":[{"conditionType":"Audited"}]}}}}'
  roots: [Machine ReadinessGate]
  says: [remove the gate Audited from MachineDeployment]
  never: [makes another]
  byHand: |
    patch md/$C-md '{"spec":{"template":{"spec":{"readinessGates":null}}}}'

- name: no-remedy-template
  script: |
    k create -f - <<END
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachineHealthCheck
    metadata: {name: check}
    spec:
      clusterName: $C
      selector: {matchExpressions: [{key: cluster.x-k8s.io/deployment-name, operator: Exists}]}
      remediation:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevMachineTemplate, name: absent}
    END
  roots: [MachineHealthCheck ReferenceMissing]
  byHand: copy devmachinetemplate/$C absent

- name: check-denied
  script: |
    deny UPDATE machinehealthchecks/status
    k create -f - <<END
    {"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineHealthCheck", "metadata": {"name": "check"},
     "spec": {"clusterName": "$C", "selector": {"matchLabels": {"pool": "none"}}}}
    END
  roots: [MachineHealthCheck ControllerError]
  says: [denied request]
  notInDump: true
  byHand: allow; k annotate mhc/check retry=now

- name: node-deleted
  template: vsphere-sim # CAPD's in-memory backend would make the Node again.
  deletesNode: true
  roots: [Machine NodeGone]
  follow: makes another
  replaces: worker

- name: kubelet-hung
  template: vsphere-sim
  hangsKubelet: true
  roots: [Machine NodeNotReady]
  says: ["in the workload cluster: the Node"]
  follow: makes another
  replaces: worker

- name: no-remediation
  template: vsphere-sim
  hangsKubelet: true
  script: |
    k create -f - <<END
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachineHealthCheck
    metadata: {name: check}
    spec:
      clusterName: $C
      selector: {matchExpressions: [{key: cluster.x-k8s.io/deployment-name, operator: Exists}]}
      checks: {unhealthyNodeConditions: [{type: Ready, status: Unknown, timeoutSeconds: 5}]}
      remediation: {triggerIf: {unhealthyLessThanOrEqualTo: 0}}
    END
  roots: [Machine NodeNotReady, MachineHealthCheck RemediationBlocked]
  byHand: |
    patch mhc/check '{"spec":{"remediation":{"triggerIf":{"unhealthyLessThanOrEqualTo":1}}}}'
  replaces: worker

- name: budget
  template: vsphere-sim
  inWorkload: |
    apiVersion: v1
    kind: Pod
    metadata: {namespace: default, name: web, labels: {app: web}}
    spec: {nodeName: NODE, containers: [{name: web, image: web}]}
    ---
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {namespace: default, name: keep}
    spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
  script: |
    copy vspheremachinetemplate/$C next
    patch md/$C-md '{"spec":{"template":{"spec":{"infrastructureRef":{"name":"next"}}}}}'
  roots: [Machine DrainBlocked]
  says: [the PodDisruptionBudget keep allows no eviction of the Pod default/web]
  never: ['"finalizers"']
  follow: Skip the drain
  replaces: worker

- name: volume
  template: vsphere-sim
  inWorkload: |
    apiVersion: storage.k8s.io/v1
    kind: VolumeAttachment
    metadata: {name: data}
    spec: {attacher: csi.example.com, nodeName: NODE, source: {persistentVolumeName: data}}
    status: {attached: true}
  script: k delete $(machines worker) --wait=false
  roots: [Machine VolumeAttached]
  follow: Stop waiting for the volumes
  replaces: worker

- name: no-image
  template: vsphere-sim
  script: |
    copy vspheremachinetemplate/$C next 's/"ubuntu-kube"/"no-such-image"/'
    patch md/$C-md '{"spec":{"template":{"spec":{"infrastructureRef":{"name":"next"}}}}}'
  roots: [VirtualMachine ControllerError]
  says: [no-such-image]
  follow: back at the template

- name: no-balancer
  template: vsphere-sim
  variables: {CAPSIZE_ENDPOINT_POLICY: report}
  script: k delete virtualmachineservices --all --wait=false
  roots: [VSphereCluster Stalled]
  says: [cannot be reached]
  never: ["--wait=false"]
  byHand: k annotate vspherecluster/$C --overwrite capsize-e2e.github.io/endpoint-policy=recover
