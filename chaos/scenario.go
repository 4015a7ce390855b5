package chaos

// A Scenario is a cluster shape and the steps to take with it. After the last
// step the runner lifts every fault, deletes what is left and judges the teardown.
type Scenario struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description,omitempty"`
	Cluster     Shape  `yaml:"cluster,omitempty"`
	Steps       []Step `yaml:"steps"`
}

// A Shape says what to create. The zero value is one cluster from the default
// template, with one control plane machine and one worker.
type Shape struct {
	Flavor               string `yaml:"flavor,omitempty"`
	Count                int    `yaml:"count,omitempty"`
	ControlPlaneMachines *int   `yaml:"controlPlaneMachines,omitempty"`
	WorkerMachines       *int   `yaml:"workerMachines,omitempty"`
}

// A Step waits for When, if that is set, and then takes at most one action:
// Create, Delete, Inject, Confirm, Lift, Hold or Expect.
type Step struct {
	When Trigger `yaml:"when,omitempty"`
	// Before makes the run inconclusive if this had happened by the end of the action.
	Before Trigger `yaml:"before,omitempty"`

	// Create applies the template. Its one value is Manifest.
	Create Role `yaml:"create,omitempty"`

	Delete Role `yaml:"delete,omitempty"`
	// Foreground makes Delete cascade in the foreground.
	Foreground bool `yaml:"foreground,omitempty"`

	// Inject names a fault, and With holds its parameters.
	Inject string            `yaml:"inject,omitempty"`
	With   map[string]string `yaml:"with,omitempty"`

	// Confirm waits until the named fault, which is a deferred one, has taken effect.
	Confirm string `yaml:"confirm,omitempty"`

	// Lift undoes the named fault.
	Lift string `yaml:"lift,omitempty"`

	// Hold names an interval to let pass, or to end early on Until.
	Hold  string  `yaml:"hold,omitempty"`
	Until Trigger `yaml:"until,omitempty"`

	// Expect names an invariant that is judged over the interval Within.
	// Of says what must recover or be visible.
	Expect Invariant `yaml:"expect,omitempty"`
	Of     Role      `yaml:"of,omitempty"`
	Within string    `yaml:"within,omitempty"`
	// Mentions makes Visible ask for a condition on Of itself that has these words.
	Mentions string `yaml:"mentions,omitempty"`
	// Counts is what SameState asks for: how many there are of KIND, finalized/KIND and inventory/KIND,
	// and in "total".
	Counts map[string]int `yaml:"counts,omitempty"`
}

// An Invariant is a guarantee that a run is judged on.
type Invariant string

// The invariants. A step can expect the first five; all but SameState,
// Recovers and Visible are also judged in every run.
const (
	Terminates   Invariant = "terminates"
	Recovers     Invariant = "recovers"
	Visible      Invariant = "visible"
	NoCollateral Invariant = "no-collateral"
	SameState    Invariant = "same-state"
	NoLeak       Invariant = "no-leak"
	Order        Invariant = "order"
	SameEndpoint Invariant = "same-endpoint"
	AtMostOne    Invariant = "at-most-one"
	NoCrash      Invariant = "no-crash"
	Settles      Invariant = "settles"
)
