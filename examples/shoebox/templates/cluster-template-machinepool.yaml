apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: ShoeboxCluster, name: "${CLUSTER_NAME}"}
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1alpha1, kind: ShoeboxControlPlane, name: "${CLUSTER_NAME}"}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: ShoeboxCluster
metadata:
  name: ${CLUSTER_NAME}
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
kind: ShoeboxControlPlane
metadata:
  name: ${CLUSTER_NAME}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: ShoeboxMachinePool
metadata:
  name: ${CLUSTER_NAME}-pool
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachinePool
metadata:
  name: ${CLUSTER_NAME}-pool
spec:
  clusterName: ${CLUSTER_NAME}
  replicas: 1
  template:
    spec:
      clusterName: ${CLUSTER_NAME}
      bootstrap: {dataSecretName: none}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: ShoeboxMachinePool, name: "${CLUSTER_NAME}-pool"}
