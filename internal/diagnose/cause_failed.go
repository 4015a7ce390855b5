package diagnose

// failed is an object that its provider has given up on.
func failed() cause {
	return cause{reason: "Failed", appliesTo: situation.isNextToGrow, detect: detectFailure, fallback: true}
}

func detectFailure(a *analysis, o *object) []finding {
	if o.Failure == "" {
		return nil
	}
	return blame(o, "its provider has given up on it: "+o.Failure, a.investigate(o)...)
}
