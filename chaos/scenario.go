package chaos

// A Scenario is a cluster shape and the steps to take with it. After the last
// step the runner lifts every fault, deletes what is left and judges the teardown.
type Scenario struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description,omitempty"`
	Cluster     Shape  `yaml:"cluster,omitempty"`
	Steps       []Step `yaml:"steps"`
	// Alone keeps other scenarios from running beside it, for steps that change what they share.
	Alone bool `yaml:"alone,omitempty"`
}

// A Shape says what to create. The zero value is one cluster from the default
// template, with one control plane machine and one worker.
type Shape struct {
	Flavor               string `yaml:"flavor,omitempty"`
	Count                int    `yaml:"count,omitempty"`
	ControlPlaneMachines *int   `yaml:"controlPlaneMachines,omitempty"`
	WorkerMachines       *int   `yaml:"workerMachines,omitempty"`
}

// A Step waits for When, if that is set, and then takes at most one action: Create, Delete, Patch, Apply, Run,
// Scale, Upgrade, Move, Inject, Confirm, Lift, Hold, Await or Expect. ${VARIABLES} are filled in as in templates.
type Step struct {
	When Trigger `yaml:"when,omitempty"`
	// Before makes the run inconclusive if this had happened by the end of the action.
	Before Trigger `yaml:"before,omitempty"`

	// Create makes those objects of the template that are not there. Its one value is Manifest.
	Create Role `yaml:"create,omitempty"`

	// Delete deletes its target.
	Delete Role `yaml:"delete,omitempty"`
	// Foreground makes Delete cascade in the foreground.
	Foreground bool `yaml:"foreground,omitempty"`

	// Patch changes its target, with either a merge patch or a JSON patch.
	Patch Role             `yaml:"patch,omitempty"`
	Merge map[string]any   `yaml:"merge,omitempty"`
	JSON  []PatchOperation `yaml:"json,omitempty"`

	// Apply holds objects as YAML. Each is created, or merged into the one of its name.
	Apply string `yaml:"apply,omitempty"`

	// Run is a program and its arguments. No shell reads them.
	Run []string `yaml:"run,omitempty"`
	// Dir is the folder in which Run runs. In a file it is relative to the file's own.
	Dir string `yaml:"dir,omitempty"`

	// Scale starts to bring a MachineDeployment or the ControlPlane to the number of Machines in To.
	Scale Role `yaml:"scale,omitempty"`
	// Upgrade starts to bring the Cluster to the Kubernetes version in To.
	Upgrade Role   `yaml:"upgrade,omitempty"`
	To      string `yaml:"to,omitempty"`

	// Move starts to move the Cluster to a second management cluster, or back. Later steps follow it.
	Move Role `yaml:"move,omitempty"`

	// Inject names a fault, and With holds its parameters.
	Inject string            `yaml:"inject,omitempty"`
	With   map[string]string `yaml:"with,omitempty"`
	// Optional has the later steps go on if nothing triggers the fault, which is an armed one.
	// Such a run is judged to its end, but still cannot pass.
	Optional bool `yaml:"optional,omitempty"`

	// Confirm waits until the named fault, which is a deferred one, has taken effect.
	Confirm string `yaml:"confirm,omitempty"`

	// Lift undoes the named fault.
	Lift string `yaml:"lift,omitempty"`

	// Hold names an interval to let pass, or to end early on Until.
	Hold  string  `yaml:"hold,omitempty"`
	Until Trigger `yaml:"until,omitempty"`

	// Await waits until That is true of its target. If it never is, the run is inconclusive.
	Await Role `yaml:"await,omitempty"`

	// Expect names an invariant that is judged over the interval Within. Of says what it is about.
	Expect Invariant `yaml:"expect,omitempty"`
	Of     Role      `yaml:"of,omitempty"`
	Within string    `yaml:"within,omitempty"`
	// Mentions makes Visible ask for a condition on Of itself that has these words.
	Mentions string `yaml:"mentions,omitempty"`
	// Counts is what SameState asks for: how many there are of KIND, finalized/KIND and inventory/KIND,
	// and in "total".
	Counts map[string]int `yaml:"counts,omitempty"`

	// That is a CEL expression over the list `objects`, for Await, Eventually and Always.
	That string `yaml:"that,omitempty"`

	// Selector narrows a target by label.
	Selector Selector `yaml:"selector,omitempty"`
	// In says which cluster holds the target. By default it is the management cluster.
	In Place `yaml:"in,omitempty"`
	// Namespace says which one holds the target. By default it is the scenario's or, in a workload cluster, any.
	Namespace string `yaml:"namespace,omitempty"`
}

// An Invariant is a guarantee that a run is judged on.
type Invariant string

// The invariants. A step can expect the first seven. Terminates, NoCollateral and the rest are judged in every run.
const (
	Terminates   Invariant = "terminates"
	Recovers     Invariant = "recovers"
	Visible      Invariant = "visible"
	NoCollateral Invariant = "no-collateral"
	SameState    Invariant = "same-state"
	Eventually   Invariant = "eventually"
	Always       Invariant = "always"
	NoLeak       Invariant = "no-leak"
	Order        Invariant = "order"
	SameEndpoint Invariant = "same-endpoint"
	AtMostOne    Invariant = "at-most-one"
	NoCrash      Invariant = "no-crash"
	Settles      Invariant = "settles"
	Moves        Invariant = "moves"
	SameMachines Invariant = "same-machines"
)
