# Functions for the scripts in sick-clusters.yaml. The namespace and the cluster are both called $C.
set -eu

k() { kubectl -n "$C" "$@"; }

patch() { k patch "$1" --type merge -p "$2"; }

machines() {
	label=cluster.x-k8s.io/control-plane
	if [ "$1" = worker ]; then label=cluster.x-k8s.io/deployment-name; fi
	k get machines -l "$label" -o name
}

# copy OBJECT NAME [SED] makes another object with the same spec.
copy() {
	printf '{"apiVersion":"%s","kind":"%s","metadata":{"name":"%s","annotations":{"copied":"yes"}},"spec":%s}' \
		"$(k get "$1" -o jsonpath='{.apiVersion}')" "$(k get "$1" -o jsonpath='{.kind}')" "$2" \
		"$(k get "$1" -o jsonpath='{.spec}')" | sed "${3:-}" | k create -f -
}

# slow_template PART makes the template "slow", in whose machines that part takes a day to start.
slow_template() {
	k create -f - <<END
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevMachineTemplate
metadata: {name: slow}
spec: {template: {spec: {backend: {inMemory: {$1: {provisioning: {startupDuration: 24h}}}}}}}
END
}

# hurry PART has that part of each machine start at last.
hurry() {
	for vm in $(k get devmachines -o name); do
		patch "$vm" '{"spec":{"backend":{"inMemory":{"'"$1"'":{"provisioning":{"startupDuration":"1s"}}}}}}'
	done
}

# deny OPERATION RESOURCE refuses those requests in the namespace, and returns once it does.
deny() {
	k create -f - <<END
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $C}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $C}}
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], operations: [$1], resources: [$2]}
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $C}
spec: {policyName: $C, validationActions: [Deny]}
END
	while is_allowed; do sleep 1; done
}

allow() {
	k delete validatingadmissionpolicybinding,validatingadmissionpolicy "$C"
	until is_allowed; do sleep 1; done
}

is_allowed() { k create service externalname probe --external-name=a.invalid --dry-run=server; }

# claim [FINALIZER] asks for an address from a pool whose provider is not installed.
claim() {
	k create -f - <<END
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata: {name: eth0, finalizers: [${1:-}]}
spec:
  clusterName: $C
  poolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: pool}
END
}
