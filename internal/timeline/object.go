package timeline

import (
	"slices"
	"strconv"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// An Object is the part of a Kubernetes object that the contract speaks of.
// It has no field that could hold a Secret's data.
type Object struct {
	Ref
	Namespace string `json:"namespace,omitempty"`
	// Revision orders changes across kinds, which arrival times do not.
	Revision   int64       `json:"revision,omitempty"`
	Generation int64       `json:"generation,omitempty"`
	Cluster    string      `json:"cluster,omitempty"`
	Owners     []Ref       `json:"owners,omitempty"`
	Finalizers []string    `json:"finalizers,omitempty"`
	Hooks      []string    `json:"hooks,omitempty"`
	Conditions []Condition `json:"conditions,omitempty"`

	Infrastructure Ref    `json:"infrastructure,omitzero"`
	ControlPlane   Ref    `json:"controlPlane,omitzero"`
	Endpoint       string `json:"endpoint,omitempty"`
	Node           string `json:"node,omitempty"`
	// Machines is how many Machines the object asks for.
	Machines int `json:"machines,omitempty"`
	// Version is the Kubernetes version that it asks for, and Running the one that a control plane reports.
	Version string `json:"kubernetesVersion,omitempty"`
	Running string `json:"runningVersion,omitempty"`

	InControlPlane bool `json:"inControlPlane,omitempty"`
	Provisioned    bool `json:"provisioned,omitempty"`
	Paused         bool `json:"paused,omitempty"`
	Deleting       bool `json:"deleting,omitempty"`
	Gone           bool `json:"gone,omitempty"`
	// ForMove means that clusterctl has copied it to another management cluster, and is deleting it here.
	ForMove bool `json:"forMove,omitempty"`
	// Stale means that its status is about an earlier generation.
	Stale bool `json:"stale,omitempty"`
}

// A Ref names an object within a namespace. References by contract have no UID.
type Ref struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	UID   string `json:"uid,omitempty"`
}

// A Condition is a status condition without its times.
type Condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

func (c Condition) String() string {
	text := c.Type + "=" + c.Status + "/" + c.Reason
	if c.Message != "" {
		text += " " + strconv.Quote(c.Message)
	}
	return text
}

// Abnormal reports whether the condition says that all is not well.
func (c Condition) Abnormal() bool {
	trueIsBad := []string{"Deleting", "Paused", "Remediating", "RollingOut", "ScalingUp", "ScalingDown", "Updating"}
	if slices.Contains(trueIsBad, c.Type) {
		return c.Status == "True"
	}
	return c.Status != "True"
}

func (o *Object) String() string { return kube.Describe(o.Kind, o.Namespace, o.Name) }

// Is reports whether the object is of one of Cluster API's own kinds.
func (o *Object) Is(kind string) bool { return o.Group == kube.CoreGroup && o.Kind == kind }

// OwnedByKind reports whether one of the object's owners is of a kind.
func (o *Object) OwnedByKind(kind string) bool {
	return slices.ContainsFunc(o.Owners, func(owner Ref) bool { return owner.Kind == kind })
}

// Condition returns the condition of a type, or a zero one.
func (o *Object) Condition(conditionType string) Condition {
	for _, c := range o.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

// SaysReady goes by the Ready condition or, since the contract makes that optional, by being provisioned.
func (o *Object) SaysReady() bool {
	if ready := o.Condition("Ready"); ready.Type != "" {
		return ready.Status == "True"
	}
	return o.Provisioned
}

// Leaving reports whether the object is being deleted or is gone.
func (o *Object) Leaving() bool { return o.Deleting || o.Gone }

func (o *Object) redact(hide func(string) string) {
	for i, c := range o.Conditions {
		o.Conditions[i].Message = hide(c.Message)
	}
}
