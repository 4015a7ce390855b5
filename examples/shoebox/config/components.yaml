---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shoeboxclusters.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta1: v1alpha1}
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: ShoeboxCluster, plural: shoeboxclusters}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shoeboxmachines.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta1: v1alpha1}
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: ShoeboxMachine, plural: shoeboxmachines}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shoeboxmachinetemplates.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta1: v1alpha1}
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: ShoeboxMachineTemplate, plural: shoeboxmachinetemplates}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shoeboxmachinepools.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta1: v1alpha1}
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: ShoeboxMachinePool, plural: shoeboxmachinepools}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shoeboxcontrolplanes.controlplane.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta1: v1alpha1}
spec:
  group: controlplane.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: ShoeboxControlPlane, plural: shoeboxcontrolplanes}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: v1
kind: Namespace
metadata: {name: shoebox-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: shoebox-system, name: manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: shoebox-manager}
rules:
  - {apiGroups: [cluster.x-k8s.io], resources: [clusters, machines], verbs: [get, list]}
  - {apiGroups: [infrastructure.cluster.x-k8s.io, controlplane.cluster.x-k8s.io], resources: ["*"], verbs: [get, list, watch, update, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: shoebox-manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shoebox-manager}
subjects: [{kind: ServiceAccount, namespace: shoebox-system, name: manager}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shoebox-system, name: shoebox-controller-manager}
spec:
  selector: {matchLabels: {app: shoebox}}
  template:
    metadata: {labels: {app: shoebox}}
    spec:
      serviceAccountName: manager
      containers:
        - name: manager
          image: example.com/shoebox:dev
          args: ["--leak=${SHOEBOX_LEAK:=false}"]
