package timeline

// A Value is what the expression of the step in hand has come to.
type Value struct {
	True bool `json:"true,omitempty"`
	// Vacuous means that it is true only because there is no object.
	Vacuous bool `json:"vacuous,omitempty"`
	// Error says why it could not be evaluated, and Unseen why the objects could not be read.
	Error  string `json:"error,omitempty"`
	Unseen string `json:"unseen,omitempty"`
	// Saw describes the objects, and the fields that the expression reads.
	Saw string `json:"saw,omitempty"`
}

// Shown holds for an expression that has been seen to be true.
func (v *Value) Shown() bool { return v != nil && v.True && !v.Vacuous }

// Refuted holds for one that has been seen to be false, or to err.
func (v *Value) Refuted() bool { return v != nil && !v.True && v.Unseen == "" }

// String says why an expression is not shown.
func (v *Value) String() string {
	switch {
	case v == nil:
		return "its target was never read"
	case v.Unseen != "":
		return "its target could not be read: " + v.Unseen
	case v.Vacuous:
		return "its target matched nothing, which shows nothing; if that will do, say so with size(objects) == 0"
	case v.Error != "":
		return "it erred (" + v.Error + ") on " + v.Saw
	}
	return "it saw " + v.Saw
}
