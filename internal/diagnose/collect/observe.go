package collect

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func observe(o *unstructured.Unstructured, kind kube.Kind) timeline.Observed {
	observed := timeline.Observed{
		Object:     timeline.Summarize(o),
		Resource:   kind.Resource.GroupResource().String(),
		Version:    kind.Resource.Version,
		Times:      timesOf(o),
		Provider:   kind.Provider,
		ProviderID: kube.String(o, "spec", "providerID"),
		SetBy:      map[string]string{},
		Secrets:    secretsIn("", o.Object["spec"]),
	}
	if strings.HasSuffix(observed.Group, kube.CoreGroup) {
		observed.Spec = specOf(o)
		observed.Cluster = cmp.Or(observed.Cluster, kube.String(o, "spec", "clusterName"))
		observed.Failure = cmp.Or(
			kube.String(o, "status", "failureMessage"),
			kube.String(o, "status", "deprecated", "v1beta1", "failureMessage"),
		)
	}
	for _, entry := range o.GetManagedFields() {
		if entry.Subresource == "status" {
			observed.Reporters = append(observed.Reporters, entry.Manager)
		}
		for _, finalizer := range observed.Finalizers {
			if manages(entry, `v:\"`+finalizer+`\"`) {
				observed.SetBy[finalizer] = entry.Manager
			}
		}
		for _, hook := range observed.Hooks {
			if manages(entry, "f:"+hook) {
				observed.SetBy[hook] = entry.Manager
			}
		}
		if observed.SpecPaused && manages(entry, "f:paused") {
			observed.PausedBy = entry.Manager
		}
	}
	if observed.Is("Machine") {
		observed.Copied = isCopy(o, observed.Reporters)
	}
	if observed.Is("MachinePool") {
		addReplicasReady(&observed, o)
	}
	return observed
}

// isCopy goes by managed fields. clusterctl keeps the old ones, with their times. A tool that does not keep them is
// named as the author of the provider ID, which is otherwise the Machine's controller.
func isCopy(machine *unstructured.Unstructured, reporters []string) bool {
	created := machine.GetCreationTimestamp().Time
	for _, entry := range machine.GetManagedFields() {
		isOlder := entry.Time != nil && entry.Time.Add(timeline.ClockSkew).Before(created)
		if isOlder || (manages(entry, "f:providerID") && !slices.Contains(reporters, entry.Manager)) {
			return true
		}
	}
	return false
}

// addReplicasReady adds the only condition that tells of a pool's Nodes. On v1beta2 it is among the deprecated ones.
func addReplicasReady(observed *timeline.Observed, pool *unstructured.Unstructured) {
	for _, c := range kube.ConditionsAt(pool, "status", "deprecated", "v1beta1", "conditions") {
		if c.Type == "ReplicasReady" {
			condition := timeline.Condition{
				Type: c.Type, Status: string(c.Status), Reason: c.Reason, Message: c.Message,
			}
			observed.Conditions = append(observed.Conditions, condition)
			observed.Transitions[c.Type] = c.LastTransitionTime.Time
		}
	}
}

func manages(entry metav1.ManagedFieldsEntry, key string) bool {
	return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"`+key+`"`))
}

func timesOf(o *unstructured.Unstructured) timeline.Times {
	times := timeline.Times{CreatedAt: o.GetCreationTimestamp().Time, Transitions: map[string]time.Time{}}
	if at := o.GetDeletionTimestamp(); at != nil {
		times.DeletedAt = at.Time
	}
	// Of two conditions of one type, the first counts.
	for _, condition := range slices.Backward(kube.Conditions(o)) {
		times.Transitions[condition.Type] = condition.LastTransitionTime.Time
		times.WrittenAt = later(times.WrittenAt, condition.LastTransitionTime.Time)
	}
	for _, entry := range o.GetManagedFields() {
		if entry.Time == nil {
			continue
		}
		times.WrittenAt = later(times.WrittenAt, entry.Time.Time)
		if manages(entry, "f:spec") {
			times.EditedAt = later(times.EditedAt, entry.Time.Time)
		}
	}
	return times
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// specOf reads each field where v1beta2 has it, or else where v1beta1 does.
func specOf(o *unstructured.Unstructured) timeline.Spec {
	_, inTopology := o.GetLabels()["topology.cluster.x-k8s.io/owned"]
	strategy := cmp.Or(
		kube.String(o, "spec", "rollout", "strategy", "type"),
		kube.String(o, "spec", "strategy", "type"),
	)
	spec := timeline.Spec{
		Bootstrap:  timeline.RefAt(o, "spec", "bootstrap", "configRef"),
		DataSecret: kube.String(o, "spec", "bootstrap", "dataSecretName"),
		InfraTemplate: cmp.Or(
			timeline.RefAt(o, "spec", "template", "spec", "infrastructureRef"),
			timeline.RefAt(o, "spec", "machineTemplate", "spec", "infrastructureRef"),
			timeline.RefAt(o, "spec", "machineTemplate", "infrastructureRef"),
		),
		BootstrapTemplate: timeline.RefAt(o, "spec", "template", "spec", "bootstrap", "configRef"),
		RemediationTemplate: cmp.Or(
			timeline.RefAt(o, "spec", "remediation", "templateRef"),
			timeline.RefAt(o, "spec", "remediationTemplate"),
		),
		ClosedGates: closedGates(o),
		ClonedFrom:  o.GetAnnotations()["cluster.x-k8s.io/cloned-from-name"],
		Class:       classOf(o),
		Pool:        timeline.RefAt(o, "spec", "poolRef"),
		Allocated:   kube.String(o, "status", "addressRef", "name") != "",
		Holds:       holdsOf(o),
		SpecPaused:  kube.Bool(o, "spec", "paused"),
		OnDelete:    strategy == "OnDelete",
		InTopology:  inTopology,
	}
	if replicas, found, _ := unstructured.NestedInt64(o.Object, "spec", "replicas"); found {
		spec.Replicas = new(int(replicas))
	}
	return spec
}

func closedGates(machine *unstructured.Unstructured) []string {
	gates, _, _ := unstructured.NestedSlice(machine.Object, "spec", "readinessGates")
	var closed []string
	for _, gate := range gates {
		fields, _ := gate.(map[string]any)
		conditionType, _ := fields["conditionType"].(string)
		wanted := metav1.ConditionTrue
		if fields["polarity"] == "Negative" {
			wanted = metav1.ConditionFalse
		}
		if !meta.IsStatusConditionPresentAndEqual(kube.Conditions(machine), conditionType, wanted) {
			closed = append(closed, conditionType)
		}
	}
	return closed
}

func classOf(o *unstructured.Unstructured) timeline.Ref {
	name := cmp.Or(kube.String(o, "spec", "topology", "classRef", "name"), kube.String(o, "spec", "topology", "class"))
	namespace := cmp.Or(
		kube.String(o, "spec", "topology", "classRef", "namespace"),
		kube.String(o, "spec", "topology", "classNamespace"),
		o.GetNamespace(),
	)
	if name == "" || namespace != o.GetNamespace() {
		return timeline.Ref{}
	}
	return timeline.Ref{Group: kube.CoreGroup, Kind: "ClusterClass", Name: name}
}

func holdsOf(o *unstructured.Unstructured) []string {
	whole := []string{
		kube.DisableMachineCreateAnnotation,
		kube.ManagedByAnnotation,
		kube.SkipRemediationAnnotation,
		kube.BlockMoveAnnotation,
	}
	var holds []string
	for _, key := range slices.Sorted(maps.Keys(o.GetAnnotations())) {
		// A MachineDeployment sets this one to "false" on each of its MachineSets.
		if key == kube.DisableMachineCreateAnnotation && o.GetAnnotations()[key] != "true" {
			continue
		}
		if slices.Contains(whole, key) || strings.HasPrefix(key, kube.BeforeUpgradePrefix) {
			holds = append(holds, key)
		}
	}
	return holds
}

var credentialsField = regexp.MustCompile(`(?i)^(identityRef|secretRef|\w*credentials?(Secret)?(Ref)?|cloudsSecret)$`)

// secretsIn finds references to Secrets in the object's own namespace, at any depth. It goes by the names
// that providers give such fields, since the contract has none.
func secretsIn(field string, value any) []string {
	fields, _ := value.(map[string]any)
	name, _ := fields["name"].(string)
	if name != "" && credentialsField.MatchString(field) && isLocalSecretRef(fields) {
		return []string{name}
	}
	var names []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		names = append(names, secretsIn(key, fields[key])...)
	}
	return names
}

func isLocalSecretRef(ref map[string]any) bool {
	return ref["namespace"] == nil && cmp.Or(ref["kind"], ref["type"], "Secret") == "Secret"
}
